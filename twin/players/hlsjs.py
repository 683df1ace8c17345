"""A variant as the configuration of hls.js 1.7."""

from simulator.retries import HLSJS_MOST_DELAY_S, HLSJS_TIMEOUT_RETRIES
from simulator.units import DAY_S
from twin.experiment.world.setup import Setup
from twin.players.player import RETRY_KEYS, RealPlayer, Settings, changes_retries, opening_bps


def others(setup: Setup, ladder_kbps: list[float]) -> Settings:
    player, live = setup.scenario.player, setup.scenario.live
    settings: Settings = {
        "abrEwmaDefaultEstimate": opening_bps(setup, ladder_kbps),
        "maxMaxBufferLength": player.most_buffer_s,
    }
    if changes_retries(setup):  # a policy is replaced whole
        timeouts_s = {"maxTimeToFirstByteMs": player.first_byte_timeout_s, "maxLoadTimeMs": player.timeout_s}
        settings["fragLoadPolicy.default"] = {
            **{name: round(1000 * (time_s or DAY_S)) for name, time_s in timeouts_s.items()},
            "timeoutRetry": {"maxNumRetry": HLSJS_TIMEOUT_RETRIES, "retryDelayMs": 0, "maxRetryDelayMs": 0},
            "errorRetry": {
                "maxNumRetry": player.retries,
                "retryDelayMs": round(1000 * (player.retry_delay_s or 0)),
                "maxRetryDelayMs": round(1000 * HLSJS_MOST_DELAY_S),
            },
        }
    if live:
        settings |= {"abrEwmaFastLive": player.fast_half_life_s, "abrEwmaSlowLive": player.slow_half_life_s}
        settings["liveSyncDuration"] = live.target_latency_s
        settings["liveMaxLatencyDuration"] = (live.target_latency_s or 0) + (live.max_drift_s or 0)
    return settings


PLAYER = RealPlayer(
    "hls.js",
    rules=["hlsjs"],
    keys={
        "buffer_s": ("maxBufferLength", 1),
        "buffer_bytes": ("maxBufferSize", 1),
        "fast_half_life_s": ("abrEwmaFastVoD", 1),
        "slow_half_life_s": ("abrEwmaSlowVoD", 1),
    },
    parameters={
        "safety": ("abrBandWidthFactor", 1),
        "up_safety": ("abrBandWidthUpFactor", 1),
        "most_stall_s": ("maxStarvationDelay", 1),
    },
    others=others,
    in_others=["most_buffer_s", *RETRY_KEYS],
    usage="Pass them to `new Hls(settings)`.",
    script_usage="Load it, and then call `new Hls(StreamTwinRule.config(Hls))`.",
)

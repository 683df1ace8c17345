"""A variant as the settings of dash.js 5.3."""

from twin.experiment.world.setup import Setup
from twin.players.player import RealPlayer, Settings, opening_kbps

ACTIVE_RULES = {
    "dashjs": ("throughputRule", "bolaRule", "insufficientBufferRule", "switchHistoryRule"),
    "dashjs-throughput": ("throughputRule",),
    "dashjs-bola": ("bolaRule",),
    "dashjs-dynamic": ("throughputRule", "bolaRule"),
    "dashjs-l2a": ("l2ARule",),
    "dashjs-lolp": ("loLPRule",),
}
# Turning one rule on leaves the others as they were, so each is set.
ALL_RULES = (*ACTIVE_RULES["dashjs"], "l2ARule", "loLPRule", "droppedFramesRule")

# Our key: dash.js's, and the factor between their units
PLAYER_KEYS = {
    "buffer_s": ("buffer.bufferTimeDefault", 1),
    "top_buffer_s": ("buffer.bufferTimeAtTopQuality", 1),
    "long_top_buffer_s": ("buffer.bufferTimeAtTopQualityLongForm", 1),
    "poll_s": ("scheduling.defaultTimeout", 1000),
    "fast_half_life_s": ("abr.throughput.ewma.throughputFastHalfLifeSeconds", 1.5),
    "slow_half_life_s": ("abr.throughput.ewma.throughputSlowHalfLifeSeconds", 1.5),
}
RULE_KEYS = {
    "safety": ("abr.throughput.bandwidthSafetyFactor", 1),
    "threshold_s": ("abr.hybridSwitchBufferTime", 1),
    "buffer_safety": ("abr.rules.insufficientBufferRule.parameters.throughputSafetyFactor", 1),
    "drop_share": ("abr.rules.switchHistoryRule.parameters.switchPercentageThreshold", 1),
    "abandon_after": ("abr.rules.abandonRequestsRule.parameters.abandonDurationMultiplier", 1),
    "hold_s": ("abandonLoadTimeout", 1000),
}


def others(setup: Setup, ladder_kbps: list[float]) -> Settings:
    player, live = setup.scenario.player, setup.scenario.live
    dotted: Settings = {
        **{f"abr.rules.{rule}.active": rule in ACTIVE_RULES.get(setup.rule.name, ()) for rule in ALL_RULES},
        "abr.rules.abandonRequestsRule.active": player.abandonment,
        "abr.initialBitrate.video": max(opening_kbps(setup, ladder_kbps), ladder_kbps[0]),
        "lastBitrateCachingInfo.enabled": False,  # or the last playback would choose the opening rung
        "buffer.fastSwitchEnabled": setup.rule.parameters.get("fast_switching", False) and not live,
    }
    if live:
        dotted["delay.liveDelay"] = live.target_latency_s
        dotted["liveCatchup"] = {
            "enabled": True,  # even with no change of rate, it jumps once it has drifted
            "mode": "liveCatchupModeLoLP" if live.catch_up == "lolp" else "liveCatchupModeDefault",
            "maxDrift": live.max_drift_s,
            "playbackRate": {
                side: sign * live.max_rate_change * (live.catch_up != "none")
                for side, sign in (("min", -1), ("max", 1))
            },
        }
    return {f"streaming.{key}": value for key, value in dotted.items()}


PLAYER = RealPlayer(
    "dash.js",
    rules=ACTIVE_RULES,
    keys={ours: (f"streaming.{theirs}", factor) for ours, (theirs, factor) in PLAYER_KEYS.items()},
    parameters={ours: (f"streaming.{theirs}", factor) for ours, (theirs, factor) in RULE_KEYS.items()},
    retry_keys={
        "retries": ("streaming.retryAttempts.MediaSegment", 1),
        "retry_delay_s": ("streaming.retryIntervals.MediaSegment", 1000),
        "timeout_s": ("streaming.fragmentRequestTimeout", 1000),
    },
    others=others,
    in_others=["abandonment", "fast_switching", "catch_up"],
    usage="Pass them to `player.updateSettings(settings)`.",
    script_usage="Load it, and call `StreamTwinRule.attach(player)` before `player.initialize()`.",
)

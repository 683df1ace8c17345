"""A variant as the configuration of Shaka Player 5.3."""

from twin.experiment.world.setup import Setup
from twin.players.player import LEARNED, RealPlayer, Settings, changes_retries, opening_bps

UPGRADE_TARGET = 0.85  # it changes no choice, unless it is above the downgrade target


def others(setup: Setup, ladder_kbps: list[float]) -> Settings:
    safety, live = setup.rule.parameters.get("safety", 1.0), setup.scenario.live
    settings: Settings = {
        "abr.defaultBandwidthEstimate": opening_bps(setup, ladder_kbps, safety),
        "abr.useNetworkInformation": False,  # or Chrome's own figure would choose the opening rung
        "abr.bandwidthUpgradeTarget": min(UPGRADE_TARGET, safety),
    }
    if setup.rule.name == LEARNED:  # its script selects the tracks, and would lose any that was fetched ahead
        settings |= {"abr.enabled": False, "abr.bandwidthDowngradeTarget": safety, "streaming.segmentPrefetchLimit": 0}
    if changes_retries(setup):
        settings["streaming.retryParameters.maxAttempts"] = (setup.scenario.player.retries or 0) + 1
    if live:
        settings["manifest.defaultPresentationDelay"] = live.target_latency_s
        settings["manifest.dash.ignoreSuggestedPresentationDelay"] = True
    return settings


PLAYER = RealPlayer(
    "Shaka Player",
    rules=["shaka"],
    keys={
        "buffer_s": ("streaming.bufferingGoal", 1),
        "start_buffer_s": ("streaming.rebufferingGoal", 1),
        "poll_s": ("streaming.updateIntervalSeconds", 2),
        "fast_half_life_s": ("abr.advanced.fastHalfLife", 1),
        "slow_half_life_s": ("abr.advanced.slowHalfLife", 1),
    },
    parameters={
        "safety": ("abr.bandwidthDowngradeTarget", 1),
        "interval_s": ("abr.switchInterval", 1),
        "least_bytes": ("abr.advanced.minTotalBytes", 1),
    },
    retry_keys={
        "retry_delay_s": ("streaming.retryParameters.baseDelay", 1000),
        "first_byte_timeout_s": ("streaming.retryParameters.connectionTimeout", 1000),
        "timeout_s": ("streaming.retryParameters.timeout", 1000),
    },
    others=others,
    in_others=["retries"],
    usage="Pass them to `player.configure(settings)`.",
    script_usage="Load it, and call `StreamTwinRule.attach(player)` before `player.load()`.",
)

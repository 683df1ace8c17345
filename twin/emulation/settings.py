"""A variant as dash.js settings, or the reason why it has none."""

from typing import Any

from twin.experiment.scenario.profiles import PROFILES
from twin.experiment.scenario.sweep import assign
from twin.experiment.world.setup import Setup
from twin.section import KeyedError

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
# No setting of dash.js changes these. The profile's other keys either map to one or only describe its timing.
BUILT_IN_KEYS = (
    "room_for_segment",
    "start_buffer_s",
    "empty_s",
    "rtt_moves_trace",
    "payload_share",
    "estimator",
    "sample_includes_rtt",
)
ALWAYS = {
    "lastBitrateCachingInfo.enabled": False,
    "lastMediaSettingsCachingInfo.enabled": False,
    # The server shares the page's clock, and dash.js's own time source is an outside host.
    "utcSynchronization": {"enabled": False, "defaultTimingSource": {"scheme": "", "value": ""}},
    # As in the simulator, a request waits out any outage.
    "fragmentRequestTimeout": 0,
    "manifestRequestTimeout": 0,
}


def obstacle(setup: Setup) -> KeyedError | None:
    """Why this variant cannot be played for real, if it cannot."""
    scenario, rule = setup.scenario, setup.rule
    if setup.catalogue.audio_kbps:
        return KeyedError("video.audio_kbps", "The emulator plays video without audio. Set this to 0.")
    absent = {
        "cdn": (scenario.cdn, "a CDN"),
        "demand": (scenario.demand, "views on a clock"),
        "network.players_per_link": (scenario.network.players_per_link > 1, "a shared link"),
        "network.slow_start": (scenario.network.slow_start, "slow start"),
        "viewers.seeks_per_minute": (scenario.viewers.seeks_per_minute, "seeks"),
    }
    for key, (wanted, what) in absent.items():
        if wanted:
            return KeyedError(key, f"The emulator plays one video on a link of its own, without {what}. Remove this.")
    if rule.name not in ACTIVE_RULES:
        own = f"dashjs-{rule.name}"
        fix = f"Its own version is `{own}`." if own in ACTIVE_RULES else f"Use one of: {', '.join(ACTIVE_RULES)}."
        return KeyedError("player.abr", f"dash.js lacks the rule `{rule.name}`. {fix}")
    if scenario.player.profile != "dashjs":
        return KeyedError("player.profile", "The real player is dash.js. Set this to `dashjs`.")
    fixed = [key for key in BUILT_IN_KEYS if getattr(scenario.player, key) != PROFILES["dashjs"][key]]
    fixed += [
        f"abr.{name}"
        for name, value in rule.parameters.items()
        if name not in (*RULE_KEYS, "fast_switching") and value != rule.rule.parameters[name].default
    ]
    return KeyedError(f"player.{fixed[0]}", "dash.js has no setting for this. Leave it out.") if fixed else None


def dashjs_settings(setup: Setup, ladder_kbps: list[float]) -> dict[str, Any]:
    player, live, parameters = setup.scenario.player, setup.scenario.live, setup.rule.parameters
    first_rung = min(player.first_rung or 0, len(ladder_kbps) - 1)
    dotted: dict[str, Any] = {
        **ALWAYS,
        **{f"abr.rules.{rule}.active": rule in ACTIVE_RULES[setup.rule.name] for rule in ALL_RULES},
        **{theirs: getattr(player, ours) * factor for ours, (theirs, factor) in PLAYER_KEYS.items()},
        **{theirs: parameters[ours] * factor for ours, (theirs, factor) in RULE_KEYS.items() if ours in parameters},
        "abr.rules.abandonRequestsRule.active": player.abandonment,
        "abr.initialBitrate.video": max(player.first_kbps or 0, ladder_kbps[first_rung]),
        "buffer.fastSwitchEnabled": parameters.get("fast_switching", False) and not live,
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
    settings: dict[str, Any] = {}
    for key, value in dotted.items():
        assign(settings, f"streaming.{key}", value)
    return settings

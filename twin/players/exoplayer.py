"""A variant as the arguments of the builders of ExoPlayer, in Media3 1.6."""

from twin.experiment.world.setup import Setup
from twin.players.player import RETRY_KEYS, RealPlayer, Settings, changes_retries, opening_bps
from twin.section import KeyedError

DISCARDED_SIZE = (1279, 719)
KOTLIN = """val loadControl = DefaultLoadControl.Builder()
    .setBufferDurationsMs(
        /* minBufferMs = */ {minBufferMs},
        /* maxBufferMs = */ {maxBufferMs},
        /* bufferForPlaybackMs = */ {bufferForPlaybackMs},
        /* bufferForPlaybackAfterRebufferMs = */ {bufferForPlaybackAfterRebufferMs},
    )
    .build()
val trackSelection = AdaptiveTrackSelection.Factory(
    /* minDurationForQualityIncreaseMs = */ {minDurationForQualityIncreaseMs},
    /* maxDurationForQualityDecreaseMs = */ {maxDurationForQualityDecreaseMs},
    /* minDurationToRetainAfterDiscardMs = */ {minDurationToRetainAfterDiscardMs},
    /* maxWidthToDiscard = */ {maxWidthToDiscard},
    /* maxHeightToDiscard = */ {maxHeightToDiscard},
    /* bandwidthFraction = */ {bandwidthFraction}f,
)
val bandwidthMeter = DefaultBandwidthMeter.Builder(context)
    .setInitialBitrateEstimate(/* initialBitrateEstimate = */ {initialBitrateEstimate}L)
    .build()
val player = ExoPlayer.Builder(context)
    .setLoadControl(loadControl)
    .setTrackSelector(DefaultTrackSelector(context, trackSelection))
    .setBandwidthMeter(bandwidthMeter)
    .build()
"""
KOTLIN_LIVE = """val liveConfiguration = MediaItem.LiveConfiguration.Builder()  // for each MediaItem
    .setTargetOffsetMs(/* targetOffsetMs = */ {targetOffsetMs}L)
    .setMinPlaybackSpeed(1f)
    .setMaxPlaybackSpeed(1f)
    .build()
"""


def others(setup: Setup, ladder_kbps: list[float]) -> Settings:
    player, rule, live = setup.scenario.player, setup.rule.parameters, setup.scenario.live
    seconds = {
        "minBufferMs": player.refill_buffer_s or player.buffer_s,
        "maxBufferMs": player.buffer_s,
        "bufferForPlaybackMs": player.start_buffer_s,
        "bufferForPlaybackAfterRebufferMs": player.resume_buffer_s,
        "minDurationForQualityIncreaseMs": rule["up_buffer_s"],
        "maxDurationForQualityDecreaseMs": rule["down_buffer_s"],
        "minDurationToRetainAfterDiscardMs": max(rule["keep_s"], rule["up_buffer_s"]),
        **({"targetOffsetMs": live.target_latency_s} if live else {}),
    }
    width, height = DISCARDED_SIZE if rule["discard_below_kbps"] else (0, 0)
    return {name: round(1000 * value) for name, value in seconds.items()} | {
        "maxWidthToDiscard": width,
        "maxHeightToDiscard": height,
        "initialBitrateEstimate": opening_bps(setup, ladder_kbps, rule["safety"]),
    }


def own_obstacle(setup: Setup) -> KeyedError | None:
    player, rule = setup.scenario.player, setup.rule
    key = "refill_buffer_s" if player.refill_buffer_s else "buffer_s"
    if getattr(player, key) < (least_s := max(player.start_buffer_s or 0, player.resume_buffer_s or 0)):
        return KeyedError(f"player.{key}", f"ExoPlayer refuses less than it needs to play. Raise it to {least_s:g}.")
    if rule.parameters["discard_below_kbps"] not in (0, rule.rule.parameters["discard_below_kbps"].default):
        return KeyedError("player.abr.discard_below_kbps", "ExoPlayer discards by height. Leave this out, or give 0.")
    if changes_retries(setup):
        return KeyedError("player", "ExoPlayer's retries and timeouts are code of your own. Export it without them.")
    return None


def as_kotlin(settings: Settings) -> str:
    return (KOTLIN + KOTLIN_LIVE if "targetOffsetMs" in settings else KOTLIN).format(**settings)


PLAYER = RealPlayer(
    "ExoPlayer",
    rules=["exoplayer"],
    keys={},
    parameters={"safety": ("bandwidthFraction", 1)},
    others=others,
    in_others=[
        *("buffer_s", "refill_buffer_s", "start_buffer_s", "resume_buffer_s"),
        *("up_buffer_s", "down_buffer_s", "keep_s", "discard_below_kbps"),
        *RETRY_KEYS,
    ],
    usage="They go to the builders of its load control, track selection and bandwidth meter.",
    as_code=as_kotlin,
    own_obstacle=own_obstacle,
)

"""The AdaptiveTrackSelection of ExoPlayer, in Media3 1.6. It never cancels a download."""

from simulator.abr.ladder import fit
from simulator.abr.rule import Player, Rule, Video
from simulator.arrays import Record
from simulator.jit import compiled
from simulator.parameters import Parameter

LIVE_SHARE = 0.75  # of what could be buffered behind the live edge, which is enough to go up


@compiled
def choose(player: Player, video: Video, own: Record) -> int:
    if player.samples == 0:
        return player.rung
    rung = fit(player, video, own.safety * player.throughput_kbps / player.playback_rate)
    if rung < player.rung:
        return player.rung if player.buffer_s >= own.down_buffer_s else rung
    up_buffer_s = own.up_buffer_s
    if player.live:
        up_buffer_s = min(up_buffer_s, LIVE_SHARE * (player.latency_s - video.segment_s))
    if rung == player.rung or player.buffer_s < up_buffer_s:
        return player.rung
    if video.picture_kbps[player.rung] < own.discard_below_kbps:
        own.discard_s = max(own.keep_s, own.up_buffer_s)
    return rung


RULE = Rule(
    choose,
    about="ExoPlayer (Media3 1.6), from its source and not measured: by the estimate, where the buffer allows a switch",
    parameters={
        "safety": Parameter(0.7, "share of the estimate to use", 0.01, 10),
        "up_buffer_s": Parameter(10.0, "buffer that it needs to go up", 0),
        "down_buffer_s": Parameter(25.0, "buffer with which it will not go down", 0),
        "keep_s": Parameter(25.0, "buffer that it keeps when it goes up; it fetches the rest again", 0.1),
        "discard_below_kbps": Parameter(
            2000.0, "buffered video with a poorer picture may be fetched again; it stands for 720p", 0
        ),
    },
    ignores=("empty",),
)

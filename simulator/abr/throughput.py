"""The highest rung that the estimate sustains and the buffer can wait for."""

from simulator.abr import too_slow
from simulator.abr.ladder import fit, sustainable_kbps
from simulator.abr.rule import Player, Rule, Video
from simulator.arrays import Record
from simulator.jit import compiled
from simulator.parameters import Parameter

BUFFER_SHARE_DECAY = 0.9
LEAST_BUFFER_SHARE = 0.5


@compiled
def choose(player: Player, video: Video, own: Record) -> int:
    if player.samples == 0:
        return player.rung
    steady_kbps = sustainable_kbps(player, video, own.safety * player.throughput_kbps)
    in_time_kbps = own.buffer_share * (player.buffer_s - player.rtt_s) * player.throughput_kbps / video.segment_s
    own.buffer_share = max(LEAST_BUFFER_SHARE, BUFFER_SHARE_DECAY * own.buffer_share)
    return fit(player, video, min(steady_kbps, in_time_kbps))


RULE = Rule(
    choose,
    about="The highest rung that the throughput estimate sustains, as Sabre runs it",
    parameters={"safety": Parameter(0.9, "share of the estimate to use", 0.01, 10)},
    state={"buffer_share": 0.9},
    abandon=too_slow.abandon,
    ignores=("empty",),
)

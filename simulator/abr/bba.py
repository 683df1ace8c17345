"""Buffer-based adaptation (Huang et al.), in the form that Pensieve uses as its baseline."""

from simulator.abr import too_slow
from simulator.abr.rule import Player, Rule, Video
from simulator.arrays import Record
from simulator.jit import compiled
from simulator.parameters import Parameter


@compiled
def choose(player: Player, video: Video, own: Record) -> int:
    if player.samples == 0:
        return player.rung
    top = len(video.ladder_kbps) - 1
    return min(max(int(top * (player.buffer_s - own.reservoir_s) / own.cushion_s), 0), top)


RULE = Rule(
    choose,
    about="The rung rises in step with the buffer",
    parameters={
        "reservoir_s": Parameter(5.0, "buffer below which it takes the lowest rung", 0),
        "cushion_s": Parameter(10.0, "further buffer at which it reaches the top rung", 0.001),
    },
    abandon=too_slow.abandon,
    ignores=("estimate", "empty"),
)

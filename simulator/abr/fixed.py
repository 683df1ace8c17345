"""No adaptation."""

from simulator.abr.rule import Player, Rule, Video
from simulator.arrays import Record
from simulator.encoding import MAX_RUNGS
from simulator.jit import compiled
from simulator.parameters import Parameter


@compiled
def choose(player: Player, video: Video, own: Record) -> int:
    rung: int = min(own.rung, len(video.ladder_kbps) - 1)  # a device may cap the ladder
    return rung


RULE = Rule(
    choose,
    about="Always the same rung",
    parameters={"rung": Parameter(0, "counted from 0, the lowest", 0, MAX_RUNGS - 1, is_rung=True)},
    ignores=("estimate", "empty", "opening"),
)

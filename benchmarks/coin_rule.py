"""A rule that is as good whatever its `coins`, and yet plays each session differently."""

import math

import twin
from simulator.abr.rule import Player, Video
from simulator.arrays import Record


@twin.rule(parameters={"coins": 0})
def choose(player: Player, video: Video, own: Record) -> int:
    return int(2 * (math.sin((player.time_s + 1) * 1e4 * (own.coins + math.pi)) * 1e4 % 1)) if player.samples else 0

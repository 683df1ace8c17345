"""The built-in `throughput` rule as a user would write it, to time the two against each other."""

import twin
from simulator.abr.rule import Player, Video
from simulator.arrays import Record


@twin.rule(parameters={"safety": 0.9}, state={"buffer_share": 0.9})
def choose(player: Player, video: Video, own: Record) -> int:
    if player.samples == 0:
        return player.rung
    steady_kbps = own.safety * player.throughput_kbps * (1 - player.rtt_s / video.segment_s)
    in_time_kbps = own.buffer_share * (player.buffer_s - player.rtt_s) * player.throughput_kbps / video.segment_s
    own.buffer_share = max(0.5, 0.9 * own.buffer_share)
    rung = 0
    for index, kbps in enumerate(video.ladder_kbps):
        if kbps <= min(steady_kbps, in_time_kbps):
            rung = index
    return rung

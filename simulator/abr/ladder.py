"""Searches of the ladder that rules share.

They climb from the current rung. It seldom changes, so the processor guesses it and runs ahead.
"""

from simulator.abr.rule import Player, Video
from simulator.jit import compiled

# A rate worked out from a measurement may miss an equal rung by rounding.
SLACK = 1 + 1e-12


@compiled
def fit(player: Player, video: Video, kbps: float) -> int:
    """The highest rung of at most this bitrate, or rung 0."""
    ladder, rung = video.ladder_kbps, player.rung
    while rung + 1 < len(ladder) and ladder[rung + 1] <= kbps * SLACK:
        rung += 1
    while rung > 0 and ladder[rung] > kbps * SLACK:
        rung -= 1
    return rung


@compiled
def sustainable_kbps(player: Player, video: Video, throughput_kbps: float) -> float:
    """The bitrate whose segments arrive, RTT included, as fast as they play."""
    return throughput_kbps * (1 - player.rtt_s / video.segment_s)


@compiled
def beats_next_lower(video: Video, rung: int, weight_s: float, offset_s: float) -> bool:
    lower, upper = weight_s * video.utility[rung - 1] + offset_s, weight_s * video.utility[rung] + offset_s
    beats: bool = upper * video.ladder_kbps[rung - 1] > lower * video.ladder_kbps[rung]
    return beats


@compiled
def best_score(player: Player, video: Video, weight_s: float, offset_s: float) -> int:
    """The rung that maximises BOLA's (weight x utility + offset) / bitrate, a score with a single peak."""
    rung = player.rung
    while rung + 1 < len(video.ladder_kbps) and beats_next_lower(video, rung + 1, weight_s, offset_s):
        rung += 1
    while rung > 0 and not beats_next_lower(video, rung, weight_s, offset_s):
        rung -= 1
    return rung

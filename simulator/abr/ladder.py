"""Searches of the ladder that rules share. They count rather than branch, which is faster on so few rungs."""

from simulator.abr.rule import Player, Video
from simulator.jit import compiled

# A rate worked out from a measurement may miss an equal rung by rounding.
SLACK = 1 + 1e-12


@compiled
def fit(video: Video, kbps: float) -> int:
    """The highest rung of at most this bitrate, or rung 0."""
    rung = 0
    for index in range(1, len(video.ladder_kbps)):
        rung += video.ladder_kbps[index] <= kbps * SLACK
    return rung


@compiled
def sustainable_kbps(player: Player, video: Video, throughput_kbps: float) -> float:
    """The bitrate whose segments arrive, RTT included, as fast as they play."""
    return throughput_kbps * (1 - player.rtt_s / video.segment_s)


@compiled
def best_score(video: Video, weight_s: float, offset_s: float) -> int:
    """The rung that maximises BOLA's (weight x utility + offset) / bitrate, a score with a single peak."""
    kbps, utility = video.ladder_kbps, video.utility
    rung = 0
    for index in range(1, len(kbps)):
        lower, upper = weight_s * utility[index - 1] + offset_s, weight_s * utility[index] + offset_s
        rung += upper * kbps[index - 1] > lower * kbps[index]
    return rung

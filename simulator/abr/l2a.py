"""Learn2Adapt (Karagkioules et al.), as its authors put it into dash.js."""

import math
from dataclasses import replace

import numpy as np

from simulator.abr import dashjs_abandon
from simulator.abr.ladder import fit
from simulator.abr.rule import Player, Rule, Video
from simulator.arrays import Floats, Record
from simulator.encoding import MAX_RUNGS
from simulator.jit import compiled
from simulator.parameters import Parameter

# On a link slower than every rung the multiplier doubles without end, and would swamp the projection.
MAX_MULTIPLIER = 1e12


@compiled
def simplex_shift(values: Floats, count: int) -> float:
    """What to take from every value so that those left positive sum to 1 (Michelot's projection)."""
    shift, kept = -math.inf, -1
    while True:
        total, above = 0.0, 0
        for index in range(count):
            total += values[index] if values[index] > shift else 0.0
            above += values[index] > shift
        if above == kept or above == 0:
            return shift
        shift, kept = max((total - 1) / above, shift), above


@compiled
def learn(player: Player, video: Video, own: Record, sample_kbps: float) -> float:
    """One gradient step on the rungs' weights and the Lagrange multiplier. Returns their mean bitrate."""
    kbps, rungs = video.ladder_kbps, len(video.ladder_kbps)
    load = video.segment_s * player.playback_rate / sample_kbps
    step = (own.multiplier + own.caution) * load / (2 * own.alpha)
    for rung in range(rungs):
        sign = 1.0 if player.playback_rate * kbps[rung] <= sample_kbps else -1.0
        own.stepped[rung] = own.weights[rung] + sign * step * kbps[rung]
    shift = simplex_shift(own.stepped, rungs)
    before_kbps, mean_kbps = 0.0, 0.0
    for rung in range(rungs):
        before_kbps += own.weights[rung] * kbps[rung]
        own.weights[rung] = max(own.stepped[rung] - shift, 0.0)
        mean_kbps += own.weights[rung] * kbps[rung]
    overdraft_s = own.unit_slip * load * (2 * mean_kbps - before_kbps) - video.segment_s
    own.multiplier = max(own.multiplier + overdraft_s, 0.0)
    return mean_kbps


@compiled
def propose(player: Player, video: Video, own: Record) -> int:
    kbps = video.ladder_kbps
    if not own.steady:
        rung = fit(player, video, own.safety * player.throughput_kbps)
        if player.buffer_s >= own.steady_buffer_s:
            for index in range(len(kbps)):
                own.weights[index] = index == rung
            own.multiplier = own.caution = own.horizon**0.99
            own.alpha = own.caution * math.sqrt(own.horizon)
            own.steady = True
        return rung
    sample_kbps = max(player.sample_kbps, 1.0)
    mean_kbps = learn(player, video, own, sample_kbps)
    rung = 0
    for index in range(1, len(kbps)):  # the nearest, and the lower of two as near
        rung += kbps[index] - mean_kbps < mean_kbps - kbps[index - 1]
    if rung > player.rung and own.unit_slip * kbps[player.rung + 1] <= sample_kbps:
        rung = player.rung + 1
    if kbps[rung] >= sample_kbps:
        own.multiplier = min(own.reaction * max(own.caution, own.multiplier), MAX_MULTIPLIER)
    return rung


@compiled
def choose(player: Player, video: Video, own: Record) -> int:
    if player.samples == 0:
        return player.rung
    return dashjs_abandon.hold_down(player, own, propose(player, video, own))


@compiled
def seeked(player: Player, video: Video, own: Record) -> None:
    own.steady = False


RULE = Rule(
    choose,
    about="Learn2Adapt: online convex optimisation, as in dash.js with consistent units",
    parameters={
        "safety": Parameter(0.9, "share of the estimate to use at start-up", 0.01, 10),
        "steady_buffer_s": Parameter(1.5, "buffer at which learning starts", 0),
        "horizon": Parameter(4.0, "segments over which it optimises", 1, 10_000),
        "reaction": Parameter(2.0, "growth of the multiplier when a choice exceeds the throughput", 1, 100),
        **dashjs_abandon.PARAMETERS,
    },
    state={
        "unit_slip": 1.0,
        "steady": False,
        "caution": 0.0,
        "alpha": 0.0,
        "multiplier": 0.0,
        "weights": np.zeros(MAX_RUNGS),
        "stepped": np.zeros(MAX_RUNGS),
        **dashjs_abandon.STATE,
    },
    seeked=seeked,
    abandon=dashjs_abandon.abandon,
)
DASHJS_RULE = replace(
    RULE,
    about="l2a as dash.js 5.3 runs it, comparing bit/s with kbit/s in two steps",
    state={**RULE.state, "unit_slip": 1000.0},
)

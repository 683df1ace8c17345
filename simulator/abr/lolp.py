"""LoL+ (Bentaleb et al.), as its authors put it into dash.js: a self-organising map with a neuron a rung."""

import math
from dataclasses import replace

import numpy as np

from simulator.abr import dashjs_abandon
from simulator.abr.rule import Player, Rule, Video
from simulator.arrays import Record, record_type
from simulator.encoding import MAX_RUNGS
from simulator.jit import compiled
from simulator.parameters import Parameter

# A neuron's rebuffer coordinate starts at zero and is only ever trained towards zero, so it is left out.
NEURON = record_type(throughput=np.float64, latency=np.float64, switch=np.float64)
LATENCY_SCALE_S = 100.0
HEADROOM_KBPS = 10.0
# The search over 625 weight vectors always ends on these, whatever units its score is in:
# the score ignores the throughput and switch weights, and rises with the other two.
LOW_WEIGHT, LATENCY_WEIGHT = 0.2, 1.0
UNSAFE_WEIGHT = 100.0


@compiled
def train(own: Record, rungs: int, centre: int, throughput: float, latency: float, switch: float) -> None:
    """Pull every neuron towards the target, by its nearness to the centre one. In place, in rung order."""
    pivot = own.neurons[centre]
    sharpness = -1 / (2 * own.radius**2)
    for rung in range(rungs):
        neuron = own.neurons[rung]
        distance = (
            (neuron.throughput - pivot.throughput) ** 2
            + (neuron.latency - pivot.latency) ** 2
            + (neuron.switch - pivot.switch) ** 2
        )
        pull = own.learning_rate * math.exp(sharpness * distance)
        neuron.throughput += pull * (throughput - neuron.throughput)
        neuron.latency += pull * (latency - neuron.latency)
        neuron.switch += pull * (switch - neuron.switch)


@compiled
def nearest_neuron(player: Player, video: Video, own: Record, safe_kbps: float, throughput: float) -> int:
    winner, least = 0, math.inf
    for rung in range(len(video.ladder_kbps)):
        kbps, neuron = video.ladder_kbps[rung], own.neurons[rung]
        takes_s = kbps * video.segment_s / safe_kbps
        buffer_s = player.buffer_s + (-video.segment_s if takes_s > video.segment_s else video.segment_s - takes_s)
        unsafe = rung > 0 and (kbps > safe_kbps - HEADROOM_KBPS or buffer_s < own.min_buffer_s)
        distance = (
            (UNSAFE_WEIGHT if unsafe else LOW_WEIGHT) * (neuron.throughput - throughput) ** 2
            + LATENCY_WEIGHT * neuron.latency**2
            + LOW_WEIGHT * neuron.switch**2
        )
        if distance < least:
            winner, least = rung, distance
    return winner


@compiled
def choose(player: Player, video: Video, own: Record) -> int:
    kbps, rungs = video.ladder_kbps, len(video.ladder_kbps)
    if player.samples == 0 or dashjs_abandon.on_hold(player, own):
        return player.rung
    if own.norm_kbps == 0:
        for rung in range(rungs):
            own.norm_kbps = math.hypot(own.norm_kbps, kbps[rung])
        for rung in range(rungs):
            own.neurons[rung].throughput = kbps[rung] / own.norm_kbps

    safe_kbps = own.safety * player.throughput_kbps
    if player.buffer_s - kbps[player.rung] * video.segment_s / safe_kbps < own.min_buffer_s:
        for rung in range(player.rung - 1, -1, -1):
            if kbps[rung] < safe_kbps:
                return rung
        return player.rung

    throughput = safe_kbps / own.norm_kbps
    if throughput > 1:
        throughput = 0.0
        for rung in range(rungs):
            throughput = max(throughput, own.neurons[rung].throughput)
    winner = nearest_neuron(player, video, own, safe_kbps, throughput)
    switch = abs(kbps[player.rung] - kbps[winner]) / own.norm_kbps
    train(own, rungs, player.rung, throughput, player.latency_s / LATENCY_SCALE_S, switch)
    train(own, rungs, winner, throughput, 0.0, switch)
    return winner


RULE = Rule(
    choose,
    about="LoL+: a self-organising map over throughput, latency and switches, as in dash.js",
    parameters={
        "safety": Parameter(0.9, "share of the estimate to use", 0.01, 10),
        "min_buffer_s": Parameter(0.3, "buffer that a download must leave", 0),
        "learning_rate": Parameter(0.01, "how far a neuron moves in a step", 0, 1),
        "radius": Parameter(0.1, "width of a neuron's neighbourhood", 0.001),
        **dashjs_abandon.PARAMETERS,
    },
    state={"norm_kbps": 0.0, "neurons": np.zeros(MAX_RUNGS, NEURON), **dashjs_abandon.STATE},
    abandon=dashjs_abandon.abandon,
)
DASHJS_RULE = replace(RULE, about="lolp as dash.js 5.3 runs it; its unit slip changes no decision")

"""The actor of Pensieve (Mao, Netravali and Alizadeh) and of its successors, taking its likeliest rung."""

import numpy as np

from simulator import jit
from simulator.abr import too_slow
from simulator.abr.rule import Player, Rule, Video
from simulator.arrays import Floats, Record, record_type
from simulator.jit import compiled
from simulator.parameters import Parameter

RUNGS, HISTORY, WIDTH, MOST_LEFT = 6, 8, 128, 48
GROUPS = {"last_rate": 1, "buffer": 1, "throughput": HISTORY, "delay": HISTORY, "sizes": RUNGS, "left": 1}
# The inputs and outputs of each layer. Each group of inputs has one, and `hidden` takes all their outputs.
LAYERS = {name: (size, WIDTH) for name, size in GROUPS.items()} | {
    "hidden": (len(GROUPS) * WIDTH, WIDTH),
    "out": (WIDTH, RUNGS),
}
WEIGHTS = record_type(
    **{f"{name}_w": (np.float32, shape) for name, shape in LAYERS.items()},
    **{f"{name}_b": (np.float32, shape[1]) for name, shape in LAYERS.items()},
    is_original=np.bool_,
)


@compiled
def downloaded(player: Player, video: Video, own: Record) -> None:
    for at in range(HISTORY - 1):
        own.throughput[at], own.delay[at] = own.throughput[at + 1], own.delay[at + 1]
    took_s = max(player.download.elapsed_s, 1e-6)
    own.throughput[-1], own.delay[-1] = player.download.bytes / 1e6 / took_s, took_s / 10
    own.last_rate[0] = video.ladder_kbps[player.rung] / video.ladder_kbps[-1]
    own.earlier_size = own.sizes[0]


@compiled
def dense(inputs: Floats, weights: Floats, biases: Floats, outputs: Floats) -> None:
    for unit in range(len(biases)):
        outputs[unit] = biases[unit]
    for row in range(len(inputs)):
        value = inputs[row]
        if value > 0:  # this rectifies the layer before, and no observation is negative
            for unit in range(len(biases)):
                outputs[unit] += value * weights[row][unit]


@compiled
def choose(player: Player, video: Video, own: Record) -> int:
    if player.samples == 0:
        return player.rung
    net, top = jit.record_at(own.shared_address, WEIGHTS), len(video.ladder_kbps) - 1
    own.buffer[0] = player.buffer_s / 10
    for rung in range(RUNGS):  # a device may lack the highest ones
        own.sizes[rung] = video.segment_bytes[player.segment, min(rung, top)] / 1e6
    own.left[0] = min(video.segments - player.segment, MOST_LEFT) / MOST_LEFT
    if net.is_original or own.original:  # its code wires this input to the wrong cell of its state
        own.left[0] = own.earlier_size
    dense(own.last_rate, net.last_rate_w, net.last_rate_b, own.groups[:WIDTH])
    dense(own.buffer, net.buffer_w, net.buffer_b, own.groups[WIDTH:])
    dense(own.throughput, net.throughput_w, net.throughput_b, own.groups[2 * WIDTH :])
    dense(own.delay, net.delay_w, net.delay_b, own.groups[3 * WIDTH :])
    dense(own.sizes, net.sizes_w, net.sizes_b, own.groups[4 * WIDTH :])
    dense(own.left, net.left_w, net.left_b, own.groups[5 * WIDTH :])
    dense(own.groups, net.hidden_w, net.hidden_b, own.hidden)
    dense(own.hidden, net.out_w, net.out_b, own.logits)
    best = 0
    for rung in range(top + 1):
        best = rung if own.logits[rung] > own.logits[best] else best
    return best


RULE = Rule(
    choose,
    about="A published network of the Pensieve family, for six rungs. `weights` names its .npz file",
    parameters={
        "original": Parameter(False, "trained by the first Pensieve's code, which never shows the segments left")
    },
    state={
        name: np.zeros(size, np.float32)
        for name, size in (GROUPS | {"groups": len(GROUPS) * WIDTH, "hidden": WIDTH, "logits": RUNGS}).items()
    }
    | {"earlier_size": 0.0, "shared_address": 0},
    downloaded=downloaded,
    abandon=too_slow.abandon,
    weights_key="weights",
    rungs=RUNGS,
    ignores=("estimate", "empty"),
    cost=30,
)

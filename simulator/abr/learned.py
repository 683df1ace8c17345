"""The rule that `twin train` learns: a small network scores each rung, and the best one is taken.

Its inputs are ratios and seconds, so one set of weights plays any ladder and segment length. It reads only what a
real player knows before a request. `twin/players/scripts/learned.js` is the same rule in JavaScript.
"""

import math

import numpy as np

from simulator import jit
from simulator.abr import too_slow
from simulator.abr.rule import Player, Rule, Video
from simulator.arrays import Record, record_type
from simulator.encoding import BYTES_PER_KBIT
from simulator.jit import compiled

OF_SESSION, OF_RUNG, UNITS = 11, 6, 16  # inputs, and hidden units
WEIGHTS = record_type(
    session=(np.float64, (OF_SESSION, UNITS)),
    rung=(np.float64, (OF_RUNG, UNITS)),
    output=(np.float64, UNITS),
    direct=(np.float64, OF_RUNG),  # from a rung's inputs straight to its score
)
OF_TIME_LEFT = slice(3, 5)  # among the session's inputs
MOST_BUFFER_S, MOST_LEFT_S = 60.0, 150.0  # more makes no difference


@compiled
def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@compiled
def downloaded(player: Player, video: Video, own: Record) -> None:
    """Follow the logarithm of the throughput, with the wait for the first byte included."""
    download = player.download
    whole_kbps = download.bytes / BYTES_PER_KBIT / max(download.elapsed_s, 1e-3)
    kbps = player.sample_kbps if player.chunked else whole_kbps  # only the player can time chunks
    sample = math.log(max(kbps, 1.0))
    if own.samples == 0:
        own.last = own.fast = own.slow = sample
    own.samples += 1
    own.spread += (abs(sample - own.last) - own.spread) * max(0.2, 1 / own.samples)
    own.before, own.last, own.rung = own.last, sample, player.rung
    own.fast += (sample - own.fast) * 0.5
    own.slow += (sample - own.slow) * max(0.15, 1 / own.samples)


@compiled
def session_inputs(player: Player, video: Video, own: Record, top_kbps: float) -> tuple[float, ...]:
    """Each is scaled to lie mostly between -1 and 1."""
    buffer_s = min(player.buffer_s, MOST_BUFFER_S)
    left_s = math.inf if player.live else video.duration_s - player.segment * video.segment_s
    return (
        1.0,
        math.sqrt(buffer_s / 10) - 1,
        buffer_s / 20 - 0.7,
        min(left_s, MOST_LEFT_S) / 75 - 1,
        2 * min(player.buffer_s / left_s, 2.0) - 0.5,
        2 * clip(own.last - own.fast, -1.0, 1.0),
        2 * clip(own.slow - own.fast, -1.0, 1.0),
        2 * clip(own.before - own.fast, -1.0, 1.0),
        4 * min(own.spread, 1.0) - 1,
        clip(own.fast - math.log(top_kbps) + 1, -2.0, 2.0),
        2 / own.samples,
    )


@compiled
def rung_inputs(quality: float, change: float, load: float, drain: float) -> tuple[float, ...]:
    """From the bitrate and its change, over the top one; and the download's time, over its length and the buffer."""
    return 3 * quality - 1, 3 * change, 3 * abs(change), 3 - 6 / (load + 1), 2 * min(drain, 3.0), min(load, 4.0) - 1


@compiled
def choose(player: Player, video: Video, own: Record) -> int:
    if own.samples == 0:
        return player.rung
    weights, ladder_kbps = jit.record_at(own.shared_address, WEIGHTS), video.ladder_kbps
    top_kbps = ladder_kbps[len(ladder_kbps) - 1] + video.audio_kbps
    shared = session_inputs(player, video, own, top_kbps)
    for unit in range(UNITS):
        level = 0.0
        for at in range(OF_SESSION):
            level += shared[at] * weights.session[at, unit]
        own.levels[unit] = level

    own.reported_kbps = math.exp(own.fast)
    per_top, per_rate, per_buffer = 1 / top_kbps, 1 / own.reported_kbps, video.segment_s / (player.buffer_s + 0.5)
    best, best_score = 0, -math.inf
    for rung in range(len(ladder_kbps)):
        kbps, change_kbps = ladder_kbps[rung] + video.audio_kbps, ladder_kbps[rung] - ladder_kbps[own.rung]
        inputs = rung_inputs(kbps * per_top, change_kbps * per_top, kbps * per_rate, kbps * per_rate * per_buffer)
        score = _score(weights, own, inputs)
        best, best_score = (rung, score) if score > best_score else (best, best_score)
    return best


@compiled
def _score(weights: Record, own: Record, inputs: tuple[float, ...]) -> float:
    for unit in range(UNITS):
        level = own.levels[unit]
        for at in range(OF_RUNG):
            level += inputs[at] * weights.rung[at, unit]
        own.outputs[unit] = max(level, 0.0) * weights.output[unit]
    score = 0.0
    for at in range(OF_RUNG):
        score += inputs[at] * weights.direct[at]
    for unit in range(0, UNITS, 4):  # in fours, so that the additions need not wait for each other
        score += (own.outputs[unit] + own.outputs[unit + 1]) + (own.outputs[unit + 2] + own.outputs[unit + 3])
    return score


RULE = Rule(
    choose,
    about="A rule from `twin train`. `model` names its folder",
    state={
        **dict.fromkeys(("samples", "last", "before", "fast", "slow", "spread"), 0.0),
        **dict.fromkeys(("levels", "outputs"), np.zeros(UNITS)),
        **dict.fromkeys(("rung", "shared_address"), 0),
    },
    downloaded=downloaded,
    abandon=too_slow.abandon,
    weights_key="model",
    ignores=("estimate", "empty"),
    cost=2,
)

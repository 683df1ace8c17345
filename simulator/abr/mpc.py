"""Model predictive control (Yin et al.): the first step of the best plan for the next few segments.

The search is exact. It skips a branch only when a bound shows that nothing in it can win.
"""

import math
from dataclasses import replace

import numpy as np

from simulator.abr import too_slow
from simulator.abr.rule import Player, Rule, Video
from simulator.arrays import Record, new_record, record_type
from simulator.encoding import BYTES_PER_KBIT, MAX_RUNGS
from simulator.estimators import MAX_WINDOW, WINDOW, harmonic_mean, push
from simulator.jit import compiled
from simulator.parameters import Parameter
from simulator.qoe import REWARD_S, SWITCH_PENALTY

MAX_HORIZON = 8
PRICES = 3
TIE = 1e-9

# The search's stack: the state before each step of the plan that is being tried.
STEP = record_type(rung=np.int64, kbps=np.float64, buffer_s=np.float64, stall_s=np.float64, reward=np.float64)


@compiled
def downloaded(player: Player, video: Video, own: Record) -> None:
    download = player.download
    sample_kbps = player.sample_kbps if player.live else download.bytes / BYTES_PER_KBIT / max(download.elapsed_s, 1e-6)
    error = abs(own.estimate_kbps - sample_kbps) / sample_kbps if own.rates.count else 0.0
    own.estimate_kbps = harmonic_mean(own.rates, own.window, sample_kbps)
    worst = 0.0
    for index in range(push(own.errors, own.window, error)):
        worst = max(worst, own.errors.values[index])
    own.forecast_kbps = own.estimate_kbps / (1 + own.caution * worst)


@compiled
def gain(video: Video, own: Record, before_kbps: float, kbps: float) -> float:
    """A segment's reward without its stall, in kbit/s of picture so that equal plans tie exactly."""
    reward: float = kbps * (video.segment_s / REWARD_S) - own.switch_penalty * abs(kbps - before_kbps)
    return reward


@compiled
def fill_bounds(video: Video, own: Record, steps: int) -> None:
    """Stalls are at least the download time less the time in hand, so pricing download time bounds them.

    bounds[price, step, rung] is the most that the later steps can gain after this rung, less that price.
    """
    kbps = video.picture_kbps
    own.prices[2] = 1000 * own.stall_penalty
    own.prices[1] = min(own.forecast_kbps / REWARD_S, own.prices[2])  # where bits and time are worth the same
    for price in range(PRICES):
        for before in range(len(kbps)):
            own.bounds[price, steps - 1, before] = 0.0
        for step in range(steps - 1, 0, -1):
            for before in range(len(kbps)):
                best = -math.inf
                for rung in range(len(kbps)):
                    later = own.bounds[price, step, rung] - own.prices[price] * own.takes_s[step, rung]
                    best = max(best, later + gain(video, own, kbps[before], kbps[rung]))
                own.bounds[price, step - 1, before] = best


@compiled
def best_first_rung(player: Player, video: Video, own: Record, steps: int) -> int:
    """Depth first from the top rung down, so that of equal plans the highest wins."""
    rungs = len(video.ladder_kbps)
    best, choice = -math.inf, 0
    root = own.stack[0]
    root.rung, root.kbps, root.buffer_s = rungs, video.picture_kbps[player.rung], player.buffer_s
    step = 0
    while step >= 0:
        here = own.stack[step]
        here.rung -= 1
        if here.rung < 0:
            step -= 1
            continue
        kbps, takes_s = video.picture_kbps[here.rung], own.takes_s[step, here.rung]
        stall_s = here.stall_s + max(takes_s - here.buffer_s, 0.0)
        buffer_s = max(here.buffer_s - takes_s, 0.0) + video.segment_s
        reward = here.reward + gain(video, own, here.kbps, kbps)
        score = reward - 1000 * own.stall_penalty * stall_s
        if step == steps - 1:
            if score > best + TIE:
                best, choice = score, root.rung
            continue
        in_hand_s = buffer_s + (steps - step - 2) * video.segment_s
        ceiling = math.inf
        for price in range(PRICES):
            ceiling = min(ceiling, own.bounds[price, step, here.rung] + own.prices[price] * in_hand_s)
        if score + ceiling > best:
            step += 1
            deeper = own.stack[step]
            deeper.rung, deeper.kbps, deeper.buffer_s = rungs, kbps, buffer_s
            deeper.stall_s, deeper.reward = stall_s, reward
    return choice


@compiled
def choose(player: Player, video: Video, own: Record) -> int:
    if player.samples == 0:
        return player.rung
    steps = min(own.horizon, video.segments - player.segment)
    for step in range(steps):
        for rung in range(len(video.ladder_kbps)):
            # A live segment's size is not known until it is encoded.
            nominal_kbit = video.ladder_kbps[rung] * video.segment_s
            kbit = nominal_kbit if player.live else video.segment_bytes[player.segment + step, rung] / BYTES_PER_KBIT
            own.takes_s[step, rung] = kbit / own.forecast_kbps
    fill_bounds(video, own, steps)
    return best_first_rung(player, video, own, steps)


RULE = Rule(
    choose,
    about="Plans the next segments for the best qoe_lin, on the harmonic mean of recent throughput",
    parameters={
        "horizon": Parameter(5, "segments planned", 1, MAX_HORIZON),
        "window": Parameter(5, "samples in the forecast", 1, MAX_WINDOW),
        "stall_penalty": Parameter(
            0.0, "cost of a second stalled; by default `qoe.stall_penalty`", 0, follows_qoe=True
        ),
        "switch_penalty": Parameter(
            SWITCH_PENALTY, "cost of a change of 1 Mbit/s; by default `qoe.switch_penalty`", 0, follows_qoe=True
        ),
    },
    state={
        "caution": 0.0,
        "estimate_kbps": 0.0,
        "forecast_kbps": 0.0,
        "rates": new_record(WINDOW),
        "errors": new_record(WINDOW),
        "prices": np.zeros(PRICES),
        "takes_s": np.zeros((MAX_HORIZON, MAX_RUNGS)),
        "bounds": np.zeros((PRICES, MAX_HORIZON, MAX_RUNGS)),
        "stack": np.zeros(MAX_HORIZON, STEP),
    },
    downloaded=downloaded,
    abandon=too_slow.abandon,
    ignores=("estimate", "empty"),
    cost=20,
)
ROBUST_RULE = replace(
    RULE,
    about="mpc, with the forecast discounted by its worst recent error",
    state={**RULE.state, "caution": 1.0},
)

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
from simulator.jit import compiled, either
from simulator.parameters import Parameter
from simulator.qoe import REWARD_S, SWITCH_PENALTY

MAX_HORIZON = 8
PRICES = 3
TIE, ROUNDING = 1e-9, 1e-7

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
    kbps, rungs = video.picture_kbps, len(video.picture_kbps)
    own.prices[2] = 1000 * own.stall_penalty
    own.prices[1] = min(own.forecast_kbps / REWARD_S, own.prices[2])  # where bits and time are worth the same
    for price in range(PRICES):
        bounds = own.bounds[price]
        for rung in range(rungs):
            bounds[steps - 1, rung] = 0.0
        for step in range(steps - 1, 0, -1):
            # A switch costs its distance, so one pass up the ladder and one down find each rung's best next one.
            from_below = from_above = -math.inf
            for rung in range(rungs):
                later = bounds[step, rung] - own.prices[price] * own.takes_s[step, rung]
                from_below = max(
                    from_below, later + gain(video, own, kbps[rung], kbps[rung]) + own.switch_penalty * kbps[rung]
                )
                bounds[step - 1, rung] = from_below - own.switch_penalty * kbps[rung]
            for rung in range(rungs - 1, -1, -1):
                from_above = max(from_above, bounds[step - 1, rung] - own.switch_penalty * kbps[rung])
                bounds[step - 1, rung] = from_above + own.switch_penalty * kbps[rung]


@compiled
def try_rung(video: Video, own: Record, step: int, rung: int, steps: int) -> float:
    """Add a rung to the plan. Returns the most that such a plan can score, which at its last step is its score."""
    here, after, takes_s = own.stack[step], own.stack[step + 1], own.takes_s[step, rung]
    after.rung, after.kbps = len(video.ladder_kbps), video.picture_kbps[rung]
    after.stall_s = here.stall_s + max(takes_s - here.buffer_s, 0.0)
    after.buffer_s = max(here.buffer_s - takes_s, 0.0) + video.segment_s
    after.reward = here.reward + gain(video, own, here.kbps, after.kbps)
    in_hand_s = after.buffer_s + (steps - step - 2) * video.segment_s
    ceiling = math.inf
    for price in range(PRICES):
        ceiling = min(ceiling, own.bounds[price, step, rung] + own.prices[price] * in_hand_s)
    score: float = after.reward - 1000 * own.stall_penalty * after.stall_s
    return score if step == steps - 1 else score + ceiling


@compiled
def greedy_score(video: Video, own: Record, steps: int) -> float:
    """The score of a good plan, which takes the most promising rung at each step."""
    best = -math.inf
    for step in range(steps):
        best, choice = -math.inf, 0
        for rung in range(len(video.ladder_kbps)):
            promise = try_rung(video, own, step, rung, steps)
            best, choice = max(best, promise), either(promise > best, rung, choice)
        try_rung(video, own, step, choice, steps)
    return best


@compiled
def best_first_rung(player: Player, video: Video, own: Record, steps: int) -> int:
    """Depth first from the top rung down, so that of equal plans the highest wins."""
    root = own.stack[0]
    root.rung, root.kbps, root.buffer_s = len(video.ladder_kbps), video.picture_kbps[player.rung], player.buffer_s
    good = greedy_score(video, own, steps)
    best, choice, step = good - ROUNDING * (1 + abs(good)), 0, 0
    while step >= 0:
        here = own.stack[step]
        here.rung -= 1
        if here.rung < 0:
            step -= 1
            continue
        promise = try_rung(video, own, step, here.rung, steps)
        if promise > best + TIE and step == steps - 1:
            best, choice = promise, root.rung
        elif promise > best + TIE:
            step += 1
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
        "stack": np.zeros(MAX_HORIZON + 1, STEP),
    },
    downloaded=downloaded,
    abandon=too_slow.abandon,
    ignores=("estimate", "empty"),
    cost=10,
)
ROBUST_RULE = replace(
    RULE,
    about="mpc, with the forecast discounted by its worst recent error",
    state={**RULE.state, "caution": 1.0},
)

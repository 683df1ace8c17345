"""The learning itself: steps along the slope of the objective, less a price on each constraint."""

import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from simulator.abr import learned
from simulator.arrays import Floats
from twin.experiment.judging.metrics import METRICS, QOE
from twin.experiment.running.workers import Workers
from twin.training.rollouts import Rollout, Task, roll_out
from twin.tuning.goal import Goal, Reading
from twin.tuning.journal import Journal

UNTUNED_JOB, LEARNED_JOB, FIRST_STRANGER = range(3)
FEWEST_TASKS = 4  # in a round. Up to as many workers give the same rule in the same number of rounds.
SPREAD, LAST_SPREAD, STEP, MOMENTUM = 0.15, 0.045, 0.07, 0.9
# Traces are scaled at random, so that the rule cannot learn them by heart; for strangers, far more.
RATE_SPREAD, STRANGE_RATE_SPREAD = 0.3, 1.0
STRANGE_SHARE = 0.15  # their pull on each step, against the scenario's own
OPENING = (1.0, 0.0, -0.5, 0.5, -1.5, -0.3)  # direct weights that take the best rung which the buffer can afford
# A constraint's price is multiplied by up to exp(PRICE_STEP) a round, and for that round by up to exp(PRICE_LEAN).
PRICE_STEP, PRICE_LEAN, MOST_LOG_PRICE = 0.03, 1.0, 5.0
NEAR = 0.02  # the share of a limit beyond which its price moves as fast as it can
SAVES, POINTS = 100, 200  # in a whole training: to the journal, and on the learning curve


class Budget(NamedTuple):
    cpu_s: float
    rounds: int | None  # in its place


@dataclass
class State:
    """All that learning needs to go on after a kill."""

    cpu_s: float  # that it may take
    weights: list[float]
    velocity: list[float]
    log_prices: list[float]
    best: list[float]  # weights
    best_rank: list[float] = field(default_factory=lambda: [-math.inf, -math.inf])  # less the excess, and the gain
    rounds: int = 0
    spent_s: float = 0.0
    curve: list[dict[str, float]] = field(default_factory=list)

    def done(self, budget: Budget) -> float:
        return self.rounds / budget.rounds if budget.rounds else self.spent_s / self.cpu_s


def first_weights(seed: int) -> Floats:
    weights = np.random.default_rng(seed).normal(0, 0.3, learned.WEIGHTS.itemsize // 8)
    (parts,) = weights.view(learned.WEIGHTS)
    parts["output"], parts["direct"] = parts["output"] / 3, OPENING
    return weights


def _learnable(aim: Goal) -> Floats:
    """1 for each weight that may be other than 0.

    Only QoE scores the picture to the end. With any other objective, a rule that knew the time left would learn to
    save bytes on the viewers who stay longest, since by then they have little left to lose.
    """
    learnable = np.ones(learned.WEIGHTS.itemsize // 8)
    learnable.view(learned.WEIGHTS)["session"][0, learned.OF_TIME_LEFT] = aim.objectives[0] in QOE
    return learnable


def learn(
    aim: Goal,
    workers: Workers,
    strangers: int,
    seed: int,
    budget: Budget,
    journal: Journal,
    progress: Callable[[float], None],
) -> State:
    """The best weights are those that did best on a fixed set of sessions, with room to spare within the limits."""
    learnable = _learnable(aim)
    weights = (learnable * first_weights(seed)).tolist()
    fresh = State(budget.cpu_s, weights, [0.0] * len(weights), [-1.0] * len(aim.limits), weights)
    state = State(**journal.earlier["learning"]) if "learning" in journal.earlier else fresh
    (untuned,) = workers.map(roll_out, [(UNTUNED_JOB, Task(aim.metrics, None))])
    tasks = max(workers.threads, FEWEST_TASKS)
    while True:
        before_s, done, weights = time.process_time(), min(state.done(budget), 1.0), np.array(state.weights)
        explorations = _explorations(
            aim, weights, done, range(state.rounds * tasks, (state.rounds + 1) * tasks), strangers
        )
        check, *found = workers.map(roll_out, [(LEARNED_JOB, Task(aim.metrics, weights)), *explorations])
        reading = _reading(aim, check, untuned)
        excesses = np.array([limit.excess(reading, caution=1) for limit in aim.limits])
        _remember(state, aim, reading, excesses, done)
        if not found:
            return state
        slopes, is_strange = (
            learnable * np.array([each.details for each in found]),
            np.array([job for job, _ in explorations]) != LEARNED_JOB,
        )
        own, strange = (_directions(slopes[part].sum(axis=0)) for part in (~is_strange, is_strange))
        _step(state, aim, excesses, _directions(own + STRANGE_SHARE * strange), STEP * (1 - done))
        state.spent_s += time.process_time() - before_s + workers.are_remote * sum(each.cpu_s for each in found)
        if int(SAVES * state.done(budget)) > int(SAVES * done):
            journal.keep({"learning": asdict(state)})
        progress(min(state.done(budget), 1.0))


def _explorations(aim: Goal, weights: Floats, done: float, numbers: range, strangers: int) -> list[tuple[int, Task]]:
    """A round's tasks, each with its job. One in FEWEST_TASKS plays a stranger."""
    spread, tasks = SPREAD * (LAST_SPREAD / SPREAD) ** done, []
    for number in numbers if done < 1 else ():
        turn, place = divmod(number, FEWEST_TASKS)
        job = FIRST_STRANGER + turn % strangers if strangers and not place else LEARNED_JOB
        rate_spread = RATE_SPREAD if job == LEARNED_JOB else STRANGE_RATE_SPREAD
        tasks.append((job, Task(aim.metrics, weights, spread, number, rate_spread)))
    return tasks


def _directions(slopes: Floats) -> Floats:
    """Slopes count by their direction alone, so that neither shares nor prices depend on a metric's size."""
    directions: Floats = slopes / np.maximum(np.linalg.norm(slopes, axis=-1, keepdims=True), 1e-300)
    return directions


def _reading(aim: Goal, check: Rollout, untuned: Rollout) -> Reading:
    """With 95 % intervals that take each trace as one draw."""
    own: dict[str, Any] = {}
    against = {}
    margins, paired = (1.96 * np.linalg.norm(each, axis=1) for each in (check.details, check.details - untuned.details))
    for at, name in enumerate(aim.metrics):
        value, difference = check.values[at], check.values[at] - untuned.values[at]
        own |= {name: value, f"{name}_low": value - margins[at], f"{name}_high": value + margins[at]}
        against[name] = {"difference": difference, "low": difference - paired[at], "high": difference + paired[at]}
    return Reading(own, dict(zip(aim.metrics, untuned.values, strict=True)), against)


def _remember(state: State, aim: Goal, reading: Reading, excesses: Floats, done: float) -> None:
    # Without limits the last weights are best, as picking among the checks would only pick their luck.
    rank = [-float(excesses.clip(0).sum()), float(aim.gains(reading)[0]) if aim.limits else done]
    if rank > state.best_rank:
        state.best, state.best_rank = state.weights, rank
    if len(state.curve) <= POINTS * done:
        values = {name: float(reading.own[name]) for name in aim.metrics}
        untuned = {f"untuned_{name}": float(value) for name, value in reading.untuned.items()}
        state.curve.append({"round": state.rounds, "cpu_s": state.spent_s} | values | untuned)


def _step(state: State, aim: Goal, excesses: Floats, slopes: Floats, size: float) -> None:
    directions = dict(zip(aim.metrics, slopes, strict=True))
    pressures = (excesses / NEAR).clip(-1, 1)
    state.log_prices = (state.log_prices + PRICE_STEP * pressures).clip(-MOST_LOG_PRICE, MOST_LOG_PRICE).tolist()
    way = METRICS[aim.objectives[0]].better * directions[aim.objectives[0]]
    for limit, price in zip(aim.limits, np.exp(state.log_prices + PRICE_LEAN * pressures), strict=True):
        way = way + (-price if limit.word.startswith("max") else price) * directions[limit.metric]
    way = math.sqrt(len(way)) * _directions(way)
    velocity = MOMENTUM * np.array(state.velocity) + (1 - MOMENTUM) * way
    state.weights, state.velocity = (state.weights + size * velocity).tolist(), velocity.tolist()
    state.rounds += 1

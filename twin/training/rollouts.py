"""What a worker does for training: it plays variations of the rule's weights on the same sessions."""

import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simulator import engine
from simulator.arrays import Floats, Records
from simulator.journal import with_journal
from simulator.session import World
from twin.experiment.judging.metrics import METRICS
from twin.experiment.running.scoring import session_sums
from twin.experiment.running.workers import Job
from twin.experiment.world.plans import draw_plans
from twin.experiment.world.setup import Setup
from twin.experiment.world.simulate import Played

SEGMENTS_A_TASK = 200_000
SESSIONS_A_PAIR, FEWEST_PAIRS, MOST_PAIRS = 8, 32, 512
FEWEST_SESSIONS = 200
CHECKED, EXPLORED = range(1, 3)  # as replications, so that the sessions differ from each other's and from a run's


class Task(NamedTuple):
    metrics: list[str]
    weights: Floats | None  # None plays the job's own rule
    spread: float = 0.0  # of the variations; 0 plays the weights as they are, on the sessions that check progress
    number: int = 0
    rate_spread: float = 0.0  # of the logarithm of a factor on each pair's traces


class Rollout(NamedTuple):
    values: Floats  # of each metric
    # Of a check, [metric, trace]: how far the trace's sessions move the metric. Otherwise, [metric, weight]: its slope.
    details: Floats
    cpu_s: float


def roll_out(job: Job, task: Task) -> Rollout:
    before_s = time.thread_time()
    values, details = _explore(job, task) if task.spread else _check(job, task)
    return Rollout(values, details, time.thread_time() - before_s)


def _check(job: Job, task: Task) -> tuple[Floats, Floats]:
    setup, audience = job
    pairs, sessions = _sizes(setup)
    plans = draw_plans(setup, audience.activity, CHECKED, 0, 2 * pairs * sessions)
    world = setup.world(audience.behaviour, audience.sensitivities)
    if task.weights is not None:
        world = _with_variations(world, setup, task.weights[None], np.ones(1))
    values, influences = _play(setup, world, plans, task.metrics)
    traces = len(setup.networks.names)
    return values, np.array([np.bincount(plans["network"], each, traces) for each in influences]) / len(plans)


def _explore(job: Job, task: Task) -> tuple[Floats, Floats]:
    """Evolution strategies (Salimans et al.): each variation and its mirror image meet the same few sessions."""
    setup, audience = job
    assert task.weights is not None
    (pairs, sessions), rng = _sizes(setup), np.random.default_rng([setup.scenario.seed, task.number])
    noise = rng.standard_normal((pairs, len(task.weights)))
    variations = task.weights + task.spread * np.concatenate([noise, -noise])
    usual = setup.world(audience.behaviour, audience.sensitivities)
    world = _with_variations(usual, setup, variations, np.tile(rng.lognormal(0, task.rate_spread, pairs), 2))
    count = pairs * sessions
    plans = draw_plans(setup, audience.activity, EXPLORED, task.number * count, count).take(
        np.arange(2 * count) % count
    )
    plans["player"] += len(usual.settings) * (np.arange(2 * count) // sessions)
    values, influences = _play(setup, world, plans, task.metrics)
    forward, backward = influences.reshape(-1, 2, pairs, sessions).mean(axis=3).swapaxes(0, 1)
    return values, np.einsum("mp,pw->mw", forward - backward, noise) / (2 * task.spread * pairs)


def _sizes(setup: Setup) -> tuple[int, int]:
    """The pairs of variations in a task, and the sessions that each plays."""
    group = setup.scenario.network.players_per_link
    sessions = -(-SESSIONS_A_PAIR // group) * group
    segments = 2 * sessions * setup.played_per_session
    return int(np.clip(SEGMENTS_A_TASK / segments, FEWEST_PAIRS, MOST_PAIRS)), sessions


def _with_variations(world: World, setup: Setup, variations: Floats, rate_factors: Floats) -> World:
    """A world with each of its players once for each variation, which the caller must keep alive."""
    players = len(world.settings)
    rows = np.arange(players * len(variations)) % players
    settings, memory = world.settings.take(rows), world.blank_memory[rows]
    settings["payload_share"] *= rate_factors.repeat(players)
    addresses = variations.ctypes.data + variations.strides[0] * np.arange(len(variations))
    memory.view(setup.rule.new_own().dtype)["shared_address"][:, 0] = addresses.repeat(players)
    return world._replace(settings=settings, blank_memory=memory)


def _play(setup: Setup, world: World, plans: Records, metrics: list[str]) -> tuple[Floats, Floats]:
    """Each metric, and each session's influence on it. A ratio of sums moves as the mean influence does."""
    plans["logged"] = False
    group = setup.scenario.network.players_per_link
    outcomes, _ = with_journal(lambda journal: engine.play(world, plans, journal, group), 0, 0)
    sums, values, influences = session_sums(setup, Played(plans, outcomes)), [], []
    for metric in (METRICS[name] for name in metrics):
        above, below = metric.scale * sums[metric.numerator], sums[metric.denominator]
        values.append(above.mean() / (mean := max(below.mean(), 1e-300)))
        influences.append((above - values[-1] * below) / mean)
    return np.array(values), np.array(influences)


def for_training(setup: Setup, segments: float) -> Setup:
    """The variant as independent sessions that start anywhere in their traces, and have about so many segments."""
    sessions = max(round(segments / setup.segments_per_session), FEWEST_SESSIONS)
    changes = {"demand": None, "cdn": None, "sessions": sessions, "replications": 1, "record": "summary"}
    variant = replace(setup.variant, scenario=setup.scenario.model_copy(update=changes))
    devices = tuple(for_training(each, segments) for each in setup.devices)
    return replace(setup, variant=variant, demand=None, providers=(), devices=devices)

"""A Hawkes process's daily counts from now on, with the offspring of past and future events."""

import math

import numpy as np

from simulator.arrays import Floats
from simulator.hawkes import Background, Hawkes, exponential_kernel
from simulator.units import DAY_S

MOST_EVENTS_A_PATH = 2000


def expected_counts(background: Floats, branching: float, decay: float, excitation: float) -> Floats:
    """Expected uploads on each day.

    `background` is a rate for each day, along its last axis. `excitation` is the rate that the past adds now.
    """
    settling = decay * (1 - branching)
    counts = np.empty_like(background)
    excited = np.full(background.shape[:-1], excitation)
    for day in range(background.shape[-1]):
        settled = background[..., day] * branching / (1 - branching)
        counts[..., day] = background[..., day] + settled - (excited - settled) * math.expm1(-settling) / settling
        excited = settled + (excited - settled) * math.exp(-settling)
    return np.maximum(counts, 0)


def sampled_counts(
    background: Floats, branching: float, decay: float, excitation: float, rng: np.random.Generator
) -> Floats:
    """Random uploads on each day, [path, day], from a row of `background` rates for each path."""
    expected = expected_counts(background, branching, decay, excitation)
    paths, days = background.shape
    # A busy process is a sum of equal quiet ones, so one of those gives its mean and variance at less cost.
    parts = max(expected.sum() / paths / MOST_EVENTS_A_PATH, 1.0)
    kernel = exponential_kernel(branching, DAY_S / decay)
    sampler = Hawkes(np.zeros(paths), np.zeros(paths), kernel, Background(), rng)
    sampler.excitation[:] = excitation / parts / DAY_S
    counts = np.empty_like(background)
    for day in range(days):
        sampler.change_rates(background[:, day] / parts / DAY_S, day * DAY_S)
        counts[:, day] = np.bincount(sampler.sample((day + 1) * DAY_S)[1], minlength=paths)
    return np.maximum(np.rint(expected + math.sqrt(parts) * (counts - expected / parts)), 0)

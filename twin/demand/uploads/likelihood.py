"""Maximum likelihood for one Hawkes process, by Newton's method. Time is in days.

intensity(t) = background * shape(t) + branching * decay * sum of exp(-decay * (t - earlier event))
"""

import math
from typing import NamedTuple

import numpy as np

from simulator.arrays import Floats
from simulator.jit import entry

MAX_BRANCHING = 0.99
FEWEST_EVENTS = 10  # with fewer, the process is taken to be Poisson
SCOUTED_EVENTS = 10_000  # the starting decays are tried on this many
LEAST_GAIN = 3.0  # over Poisson's log-likelihood, a test at 5 %. A slow kernel can fit chance with any branching.
STARTS = 5
NEGLIGIBLE_GAIN = 1e-4  # in log-likelihood: a hundredth of a standard error


class Events(NamedTuple):
    days: Floats  # in order, from 0
    length: float
    shape: Floats  # the background's, at each event; its mean over time is 1


class Estimate(NamedTuple):
    values: Floats  # background a day, branching, decay a day
    errors: Floats  # standard; NaN at a bound, or where the data say nothing
    log_likelihood: float


def fit_hawkes(events: Events, shortest_delay: float, longest_delay: float) -> Estimate:
    count, rate = len(events.days), len(events.days) / events.length
    errors = np.array([math.sqrt(count) / events.length, np.nan, np.nan])
    poisson = Estimate(np.array([rate, 0.0, 1.0]), errors, float(np.log(rate * events.shape).sum() - count))
    if count < FEWEST_EVENTS:
        return poisson
    low = np.array([1e-6 * rate, 0.0, -math.log(max(longest_delay, shortest_delay))])
    high = np.array([2 * rate, MAX_BRANCHING, -math.log(shortest_delay)])
    scouted = events
    if count > 2 * SCOUTED_EVENTS:
        days, shape = events.days[-SCOUTED_EVENTS:], events.shape[-SCOUTED_EVENTS:]
        scouted = Events(days - days[0], events.length - days[0], shape)
    log_decays = np.linspace(low[2], np.clip(math.log(30 * rate), low[2], high[2]), STARTS)
    climbs = [_climb(scouted, np.array([rate / 2, 0.5, log_decay]), low, high) for log_decay in log_decays]
    point, value, curvature = max(climbs, key=lambda climb: climb[1])
    if scouted is not events:
        point[0] = rate * (1 - point[1])
        point, value, curvature = _climb(events, point, low, high)
    if value < poisson.log_likelihood + LEAST_GAIN:
        return poisson

    free = (point > low) & (point < high) & [True, True, point[1] > 0]
    variances = np.full(3, np.nan)
    variances[free] = np.diag(np.linalg.pinv(curvature[np.ix_(free, free)], rtol=0.0))
    decay = math.exp(point[2])
    errors = np.sqrt(np.where(variances > 0, variances, np.nan)) * [1, 1, decay]
    return Estimate(np.array([point[0], point[1], decay]), errors, value)


def _climb(events: Events, point: Floats, low: Floats, high: Floats) -> tuple[Floats, float, Floats]:
    """Newton's method over background, branching and log decay: the best point, its log likelihood and curvature.

    A parameter that presses on its bound is held there.
    """
    value, slope, curvature = log_likelihood(events, point)
    for _ in range(100):
        free = ~(((point <= low) & (slope <= 0)) | ((point >= high) & (slope >= 0))) & [True, True, point[1] > 0]
        scale = 1 / np.sqrt(np.abs(np.diag(curvature)[free]) + 1e-300)
        sizes, directions = np.linalg.eigh(curvature[np.ix_(free, free)] * scale * scale[:, None])
        step = np.zeros(3)
        # Away from the top the surface may curve upwards; the sizes alone still give a way up.
        step[free] = scale * (directions @ (directions.T @ (scale * slope[free]) / (np.abs(sizes) + 1e-9)))
        if step @ slope < NEGLIGIBLE_GAIN:
            break
        step /= max(1.0, abs(step[2]) / 1.5, -step[0] / (0.9 * point[0]))
        for halvings in range(20):
            trial = np.clip(point + step / 2**halvings, low, high)
            found = log_likelihood(events, trial)
            if found[0] > value:
                point, (value, slope, curvature) = trial, found
                break
        else:
            break
    return point, value, curvature


@entry(allocates=True)
def log_likelihood(events: Events, point: Floats) -> tuple[float, Floats, Floats]:
    """The log likelihood, with its gradient and negated Hessian in (background, branching, log decay), in one pass."""
    background, branching, decay = point[0], point[1], math.exp(point[2])
    slope, curvature = np.zeros(3), np.zeros((3, 3))
    # Sums over earlier events of exp(-age), age * exp(-age) and age ** 2 * exp(-age), with age in units of 1 / decay
    plain = first = second = before = value = 0.0
    product, count = 1.0, len(events.days)
    for index in range(count + 1):
        now = events.days[index] if index < count else events.length
        age = decay * (now - before)
        kept = math.exp(-age)
        second = kept * (second + age * (2 * first + age * plain))
        first = kept * (first + age * plain)
        plain *= kept
        if index == count:
            break
        intensity = background * events.shape[index] + branching * decay * plain
        product *= intensity  # one logarithm serves many events
        if not 1e-200 < product < 1e200:
            value, product = value + math.log(product), 1.0
        inverse = 1 / intensity
        mixed = decay * (plain - first) * inverse
        by = (events.shape[index] * inverse, decay * plain * inverse, branching * mixed)
        for row in range(3):
            slope[row] += by[row]
            for column in range(row + 1):
                curvature[row, column] += by[row] * by[column]
        curvature[2, 1] -= mixed
        curvature[2, 2] -= branching * decay * (plain - 3 * first + second) * inverse
        plain, before = plain + 1, now
    value += math.log(product) - background * events.length - branching * (count - plain)
    slope[0] -= events.length
    slope[1] -= count - plain
    slope[2] -= branching * first
    curvature[2, 1] += first
    curvature[2, 2] += branching * (first - second)
    curvature[0, 1], curvature[0, 2], curvature[1, 2] = curvature[1, 0], curvature[2, 0], curvature[2, 1]
    return value, slope, curvature


@entry(allocates=True)
def echoes(days: Floats, decay: float) -> Floats:
    """At each event, the sum of exp(-decay * age) over those before it."""
    sums = np.zeros(len(days))
    for index in range(1, len(days)):
        sums[index] = (sums[index - 1] + 1) * math.exp(-decay * (days[index] - days[index - 1]))
    return sums

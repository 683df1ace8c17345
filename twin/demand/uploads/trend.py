"""How daily counts move: a level that wanders, a slope and a weekly pattern.

The sizes of these and of the noise are unknown, so a grid of them is averaged, each by how well it explains the counts.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from simulator.arrays import Floats, Ints

# Prior standard deviations, as shares of the mean count
SLOPES = (0.0, 0.01, 0.03)  # a day
STEPS = (0.0, 0.01, 0.02, 0.04)  # of the level, a day
WEEKLY = (0.0, 0.15)
DISPERSIONS = 2.0 ** np.arange(0, 12, 0.5)  # a count's variance over its mean
DAMPING_DAYS = 30.0  # a slope adds at most this many days of itself
POOLING_ROUNDS = 10
BURST_SDS, SMALLEST_BURST = 2.0, 3.0
SD_PER_MEDIAN_DEVIATION = 1.48
SHARE_SLOPE_COST = 1.5  # in log odds: a genre's share seldom keeps moving, so its slope needs clear evidence
FLOOR = 0.02
WIDEST_LOG_SD = 1.0


class Trend(NamedTuple):
    """A row a series, each relative to its own mean, as of the last day."""

    level: Floats
    slope: Floats
    weekly: Floats  # by days since 1970, modulo 7
    level_sd: Floats
    slope_sd: Floats
    step_sd: Floats

    @property
    def growth(self) -> float:
        """Of the first series, as a share of its level, a day."""
        return float(self.slope[0] / self.level[0])

    def ahead(self, last_day: int, days: Ints) -> Floats:
        growth = (self.slope / self.level)[:, None] * _damped(days - last_day)
        trend = np.where(growth > 0, 1 + growth, np.exp(np.minimum(growth, 0)))
        weekly = np.maximum(1 + self.weekly[:, days % 7] / np.maximum(self.level, 1)[:, None], FLOOR)
        factors: Floats = self.level[:, None] * trend * weekly
        return factors

    def doubt(self, last_day: int, days: Ints, paths: int, rng: np.random.Generator) -> Floats:
        """Random factors with a mean of 1 that stand for the trend's uncertainty: [path, series, day]."""
        ahead = np.maximum(days - last_day, 1)
        # The forecast lets the slope fade, but it may as well stop at once, or steepen.
        course_sd = np.hypot(self.slope_sd[:, None] * _damped(ahead), self.slope[:, None] * ahead)
        line_sd = np.hypot(self.level_sd[:, None], course_sd) / self.level[:, None]
        step_sd = (self.step_sd / self.level)[:, None]
        steps = rng.normal(size=(paths, *line_sd.shape)) * np.sqrt(np.diff(ahead, prepend=0))
        logs = line_sd * rng.normal(size=(paths, len(line_sd), 1)) + step_sd * steps.cumsum(axis=2)
        sd = np.sqrt(line_sd**2 + step_sd**2 * ahead)
        narrowing = WIDEST_LOG_SD / np.maximum(sd, WIDEST_LOG_SD)
        factors: Floats = np.exp(narrowing * logs - (narrowing * sd) ** 2 / 2)
        return factors


class Smoothed(NamedTuple):
    trend: Trend
    past: Floats  # series, day: the factor on the exposure
    parameters: Floats  # the effective number, for each series


class Movement(NamedTuple):
    service: Trend
    shares: Trend  # each genre's, of the service
    past: Floats  # genre, day: the product of the two
    parameters: Floats


def follow(counts: Floats, last_day: int) -> tuple[Movement, Floats]:
    """The counts' trends, and the counts with bursts cut off. The trends ignore bursts, which seldom last."""
    movement = _move(counts, last_day)
    for _ in range(10):
        usual = movement.past * (counts.sum(axis=1) / movement.past.sum(axis=1))[:, None] + 1e-9
        spread = SD_PER_MEDIAN_DEVIATION * np.median(np.abs(counts - usual) / np.sqrt(usual), axis=1, keepdims=True)
        ceiling = np.maximum(usual + BURST_SDS * np.maximum(spread, 1) * np.sqrt(usual), SMALLEST_BURST)
        before, counts = counts.sum(), np.minimum(counts, ceiling)
        movement = _move(counts, last_day)
        if counts.sum() >= 0.9 * before:  # otherwise a huge burst had lifted the ceiling itself
            break
    return movement, counts


def _move(counts: Floats, last_day: int) -> Movement:
    service = smooth(counts.sum(axis=0, keepdims=True), np.ones(counts.shape[1]), last_day)
    if len(counts) == 1:
        steady = Trend(np.ones(1), np.zeros(1), np.zeros((1, 7)), np.zeros(1), np.zeros(1), np.zeros(1))
        return Movement(service.trend, steady, service.past, service.parameters)
    shares = smooth(counts, service.past[0], last_day, SHARE_SLOPE_COST)
    parameters = shares.parameters + (service.parameters - 1) / len(counts)
    return Movement(service.trend, shares.trend, service.past * shares.past, parameters)


def _damped(days: Ints) -> Floats:
    return -DAMPING_DAYS * np.expm1(-np.maximum(days, 0) / DAMPING_DAYS)


def _weights(evidence: Floats) -> Floats:
    """The posterior weights, by grid point, dispersion and series.

    Series learn from each other which points are common (EM).
    """
    prior = np.zeros((len(evidence), 1, 1))
    for _ in range(POOLING_ROUNDS):
        weights: Floats = softmax(evidence + prior, axis=(0, 1))
        prior = np.log(weights.sum(axis=(1, 2), keepdims=True) + 1 / len(evidence))
    return weights


def smooth(counts: Floats, exposure: Floats, last_day: int, slope_cost: float = 0.0) -> Smoothed:
    """Fit a trend to each row of `counts`, taken as a multiple of `exposure` times a factor that moves."""
    ages = np.arange(len(exposure))[::-1]
    terms = np.column_stack([np.ones(len(ages)), -ages, np.eye(7)[(last_day - ages) % 7] - 1 / 7])
    means = np.maximum(counts.sum(axis=1), 1e-9) / exposure.sum()
    root = np.sqrt(exposure)
    residuals = (counts / (means[:, None] * exposure) - 1) * root
    noise = DISPERSIONS[:, None, None] / means[:, None]
    evidence, answers = [], []
    for slope_sd, step_sd, weekly_sd in product(SLOPES, STEPS, WEEKLY):
        prior = np.array([1.0, slope_sd, *[weekly_sd] * 7]) ** 2
        covariance = (terms * prior) @ terms.T + step_sd**2 * np.minimum.outer(ages, ages)
        sizes, axes = np.linalg.eigh(covariance * root * root[:, None])
        sizes = np.maximum(sizes, 0)
        turned, loadings = residuals @ axes, axes.T @ (terms * root[:, None]) * prior
        precision = 1 / (sizes + noise)  # dispersion, series, axis
        evidence.append((np.log(precision) - turned**2 * precision).sum(axis=2) / 2 - slope_cost * bool(slope_sd))
        effects = (turned * precision) @ loadings
        squares = (prior - precision @ loadings**2 + effects**2)[..., :2]
        step_variance = np.full((*effects.shape[:2], 1), step_sd**2)
        used = (sizes * precision).sum(axis=2, keepdims=True)
        past = (turned * precision * sizes) @ axes.T / root
        answers.append(np.concatenate([effects, squares, step_variance, used, past], axis=2))
    mean = np.einsum("gds,gdsk->sk", _weights(np.array(evidence)), np.array(answers))
    effects, squares, step_variance, used, past = np.split(mean, [9, 11, 12, 13], axis=1)
    level_sd, slope_sds = np.sqrt(np.maximum(squares - effects[:, :2] ** 2, 0)).T
    level = np.maximum(1 + effects[:, 0], FLOOR)
    trend = Trend(level, effects[:, 1], effects[:, 2:], level_sd, slope_sds, np.sqrt(step_variance[:, 0]))
    return Smoothed(trend, np.maximum(1 + past, FLOOR), used[:, 0])

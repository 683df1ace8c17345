"""How views follow a video's age: the paper's log-normal curve, and the fit of any curve to it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.signal import fftconvolve, lfilter, unit_impulse
from scipy.special import ndtr

from simulator.arrays import Floats
from simulator.hawkes import Background, exposure_s
from simulator.units import DAY_S
from twin.demand.views.panel import Panel

FEWEST_BIRTHS = 10
FEWEST_AGES = 4
SLICES = 16  # of a step, to follow a launch within it
# The scenario's defaults. Counts cannot tell the kernel's shape, so the other keys are fitted to go with it.
VIEW_KERNEL = {"view_branching": 0.6, "view_delay_hours": 0.5, "view_tail": 0.8}


class Life(NamedTuple):
    """The typical video's views at each age, in steps, as shares that sum to 1."""

    shares: Floats
    weights: Floats  # how much data each age has
    step_days: float
    videos: int
    births_seen: bool  # otherwise, age counts from the panel's first step


class LogNormal(NamedTuple):
    median_days: float  # the age by which half of the wave's views have come
    sigma: float
    floor: float  # steady views a day, as a share of the whole wave
    fitted: Floats  # like `Life.shares`
    explained: float  # share of the variance of their square roots


def mean_life(panel: Panel) -> Life | None:
    """The mean life of the videos that appear during the panel; if hardly any do, from all.

    None if too few ages have views.
    """
    seen = np.isfinite(panel.views)
    born, viewed = seen.argmax(axis=1), np.nansum(panel.views, axis=1) > 0
    births_seen = bool((viewed & (born > 0)).sum() >= FEWEST_BIRTHS)
    rows = np.flatnonzero(viewed & (born > 0) if births_seen else viewed)
    if not len(rows):
        return None
    by_age = np.full((len(rows), panel.steps - born[rows].min()), np.nan)
    for index, row in enumerate(rows):
        by_age[index, : panel.steps - born[row]] = panel.views[row, born[row] :]
    totals = np.nansum(by_age, axis=1, keepdims=True)
    seen, normalised = np.isfinite(by_age), np.nan_to_num(by_age) / (totals + np.median(totals))
    # Videos are seen at different ages, so each one's size and the common shape are found in turn.
    of_videos, of_ages, shape = normalised.sum(axis=1), normalised.sum(axis=0), np.ones(by_age.shape[1])
    for _ in range(30):
        weights = (of_videos / (seen @ shape)) @ seen
        shape = of_ages / np.maximum(weights, 1e-300)
    if np.count_nonzero(shape) < FEWEST_AGES:
        return None
    return Life(shape / shape.sum(), weights / weights.max(), panel.step_days, len(rows), births_seen)


def fit_log_normal(life: Life) -> LogNormal:
    """A log-normal wave on a steady floor, which stands for the paper's shift of its data."""

    def viewed_by(age_days: Floats, point: Floats) -> Floats:
        share: Floats = ndtr((np.log(np.maximum(age_days, 1e-300)) - point[0]) / point[1]) + point[2] * age_days
        return share

    point, fitted = fit_shape(life, viewed_by, (1.0, 1.5, 0.001), ((-7, 0.05, 0), (12, 10, 10)))
    roots = np.sqrt(life.shares)
    variance = np.average((roots - np.average(roots, weights=life.weights)) ** 2, weights=life.weights)
    missed = np.average((roots - np.sqrt(fitted)) ** 2, weights=life.weights)
    explained = max(1 - missed / max(variance, 1e-12), 0.0)
    return LogNormal(float(np.exp(point[0])), float(point[1]), float(point[2]), fitted, explained)


def fit_shape(
    life: Life,
    viewed_by: Callable[[Floats, Floats], Floats],
    start: tuple[float, ...],
    bounds: tuple[tuple[float, ...], tuple[float, ...]],
    branching: float = 0.0,
) -> tuple[Floats, Floats]:
    """The parameters of a cumulative curve that best match a life, and the shares that they give.

    With `branching`, the curve is of first views, and those that they set off are added.
    """
    # On a common clock, a video is born at any moment of its first step.
    missed = np.arange(1, SLICES, 2) if life.births_seen else np.zeros(1, int)
    edges = np.maximum(SLICES * np.arange(len(life.shares) + 1)[:, None] - missed, 0)
    ages_days = np.arange(edges.max() + 1) * life.step_days / SLICES
    one_view = unit_impulse(len(ages_days))
    feedback = one_view - branching * offspring_shares(len(ages_days), life.step_days / SLICES)
    cascade = lfilter([1.0], np.trim_zeros(feedback, "b"), one_view)

    def shares(point: Floats) -> Floats:
        viewed = fftconvolve(viewed_by(ages_days, point), cascade) if branching else viewed_by(ages_days, point)
        shape = np.maximum(np.diff(viewed[edges].mean(axis=1)), 1e-300)
        scaled: Floats = shape * (life.weights @ life.shares) / (life.weights @ shape)
        return scaled

    def residuals(point: Floats) -> Floats:
        return np.sqrt(life.weights * shares(point)) - np.sqrt(life.weights * life.shares)

    point = least_squares(residuals, start, bounds=bounds).x
    return point, shares(point)


def offspring_shares(steps: int, step_days: float) -> Floats:
    """The shares of the views that one view sets off that come in its own step, in the next, and so on."""
    delay_days, tail = VIEW_KERNEL["view_delay_hours"] / 24, VIEW_KERNEL["view_tail"]
    # The share still to come at a lag has the form of a fading background.
    waited_days = exposure_s(Background(delay_days * DAY_S, tail), step_days * DAY_S * np.arange(steps + 1.0)) / DAY_S
    return -np.diff(np.diff(waited_days) / step_days, prepend=1.0)

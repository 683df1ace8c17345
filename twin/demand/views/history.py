"""What every model reads from a panel with young videos and gaps in it."""

import numpy as np
from numpy.typing import NDArray

from simulator.arrays import Floats
from twin.demand.views.panel import WEEK_DAYS, Forecast, Panel

MOST_GROWTH = 3  # no point forecast exceeds this many times the video's peak
SPREAD_STEPS = 14
USUAL_CHANGE = 0.3  # in log views a step, where a video has shown none yet


def period(panel: Panel) -> int:
    """The main cycle, in steps: a day for hourly data, and otherwise a week."""
    return panel.steps_in(1 if panel.step_days < 1 else WEEK_DAYS)


def latest_known(views: Floats) -> NDArray[np.intp]:
    """[video, step]: the latest step so far with a value, or before there is one, the first that will have."""
    known = ~np.isnan(views)
    return np.maximum.accumulate(np.where(known, np.arange(views.shape[1]), known.argmax(axis=1)[:, None]), axis=1)


def filled(views: Floats) -> Floats:
    """Gaps repeat the value before them, and a video's first value stands for earlier steps. No value at all is 0."""
    return np.nan_to_num(np.take_along_axis(views, latest_known(views), axis=1))


def lives(views: Floats, most_steps: int) -> list[Floats]:
    """Each video's last steps, gaps filled, and none from before its first value."""
    starts = np.maximum(np.isnan(views).argmin(axis=1), views.shape[1] - most_steps)
    return [row[start:] for row, start in zip(filled(views), starts, strict=True)]


def bounded(points: Floats, views: Floats) -> Floats:
    peaks = np.fmax.reduce(views, axis=1, initial=0.0, keepdims=True)
    return np.clip(np.nan_to_num(points), 0, MOST_GROWTH * peaks)


def with_rough_interval(points: Floats, views: Floats) -> Forecast:
    """An interval for a model that has none: the video's recent changes, widened by the fourth root of the lead."""
    points = bounded(points, views)
    changes = np.abs(np.diff(np.log1p(views[:, -SPREAD_STEPS - 1 :]), axis=1))
    typical = (np.nansum(changes, axis=1) + USUAL_CHANGE) / (np.isfinite(changes).sum(axis=1) + 1)
    width = np.minimum(1.3 * typical[:, None] * np.arange(1, points.shape[1] + 1) ** 0.25, 3)
    return Forecast(points, np.maximum(np.expm1(np.log1p(points) - width), 0), np.expm1(np.log1p(points) + width))

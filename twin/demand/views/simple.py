"""Models that learn nothing ahead of time: each reads the history that it is asked to continue."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from simulator.arrays import Floats
from twin.demand.arima import forecast_arima
from twin.demand.model import State
from twin.demand.views.history import filled, lives, period, with_rough_interval
from twin.demand.views.panel import Forecast, Panel

FEWEST_CHANGES, STEADY = 6, 0.7  # in a trend, the net change is this share of all movement


@dataclass
class Direct(ABC):
    """A model that needs no fitting. Its fields are its settings, and all that is saved."""

    @abstractmethod
    def points(self, panel: Panel, steps: int) -> Floats: ...

    def fit(self, panel: Panel) -> Self:
        return self

    def predict(self, panel: Panel, steps: int) -> Forecast:
        points = self.points(panel, steps) if panel.views.size else np.zeros((len(panel.videos), steps))
        return with_rough_interval(points, panel.views)

    def state(self) -> State:
        return State(asdict(self))

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls(**state.values)


class LastValue(Direct):
    def points(self, panel: Panel, steps: int) -> Floats:
        return np.repeat(filled(panel.views)[:, -1:], steps, axis=1)


class SeasonalNaive(Direct):
    """The last cycle again. A video younger than a cycle keeps its last value."""

    def points(self, panel: Panel, steps: int) -> Floats:
        cycle = period(panel)
        return np.array(
            [np.resize(life if len(life) == cycle else life[-1:], steps) for life in lives(panel.views, cycle)]
        )


class RecentMedian(Direct):
    """The median of the last cycle, or of the last quarter of a young video's life, which leaves out its launch."""

    def points(self, panel: Panel, steps: int) -> Floats:
        levels = [np.median(life[3 * len(life) // 4 :]) for life in lives(panel.views, 4 * period(panel))]
        return np.repeat(np.array(levels)[:, None], steps, axis=1)


class RecentLevel(Direct):
    """The recent median; or the last value of a video that rises or falls so steadily that a median lags it."""

    def points(self, panel: Panel, steps: int) -> Floats:
        changes = [np.diff(life) for life in lives(panel.views, 2 * period(panel))]
        trends = [len(each) >= FEWEST_CHANGES and abs(each.sum()) > STEADY * np.abs(each).sum() for each in changes]
        return np.where(
            np.array(trends)[:, None], LastValue().points(panel, steps), RecentMedian().points(panel, steps)
        )


@dataclass
class Arima(Direct):
    """ARIMA on log views. A video with too short a life to choose an order from keeps its last value."""

    fewest_steps: int = 21
    most_steps: int = 168

    def points(self, panel: Panel, steps: int) -> Floats:
        points = LastValue().points(panel, steps)
        for video, life in enumerate(lives(panel.views, self.most_steps)):
            if len(life) >= self.fewest_steps:
                points[video] = np.expm1(forecast_arima(np.log1p(life), steps))
        return points

"""Models of daily counts. They are cheap, so they keep nothing and start afresh from each history."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import xlogy

from simulator.arrays import Floats
from twin.demand.arima import forecast_arima
from twin.demand.model import State
from twin.demand.uploads.history import History, Horizon, Outlook

SHORTEST_PIECE_DAYS = 3


class DailyModel(ABC):
    @abstractmethod
    def extend(self, counts: Floats, days: int) -> Floats:
        """One genre's expected counts on the next days."""

    def fit(self, history: History) -> Self:
        return self

    def predict(self, history: History, future: Horizon) -> Outlook:
        """Paths are negative binomial, as dispersed as the daily changes were, about a level known from one week."""
        expected = np.maximum([self.extend(counts, future.days) for counts in history.counts], 0)
        variance = (np.diff(history.counts) ** 2).mean(axis=1) / 2
        excess = np.maximum(variance / np.maximum(history.counts.mean(axis=1), 1e-9) - 1, 1e-6)[:, None]
        rng = np.random.default_rng(0)
        evidence = (history.counts[:, -7:].sum(axis=1, keepdims=True) + 1) / (1 + excess)
        level = rng.gamma(evidence, 1 / evidence, (future.paths, *evidence.shape))
        rates = level * rng.gamma(expected / excess, excess, (future.paths, *expected.shape))
        return Outlook(expected, rng.poisson(rates).astype(float))

    def state(self) -> State:
        return State()

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls()


class Poisson(DailyModel):
    def extend(self, counts: Floats, days: int) -> Floats:
        return np.full(days, counts.mean())


class LastWeek(DailyModel):
    def extend(self, counts: Floats, days: int) -> Floats:
        return np.resize(counts[-7:], days)


class StraightLine(DailyModel):
    def extend(self, counts: Floats, days: int) -> Floats:
        return np.polyval(np.polyfit(np.arange(-len(counts), 0), counts, 1), np.arange(float(days)))


class PiecewisePoisson(DailyModel):
    """Equal pieces, as many as the AIC prefers. The last one's rate goes on."""

    def extend(self, counts: Floats, days: int) -> Floats:
        def aic(pieces: list[Floats]) -> float:
            return float(2 * sum(1 - xlogy(piece.sum(), piece.mean()) for piece in pieces))

        most = max(len(counts) // SHORTEST_PIECE_DAYS, 1)
        return np.full(days, min((np.array_split(counts, n) for n in range(1, most + 1)), key=aic)[-1].mean())


class DriftingPoisson(DailyModel):
    """A rate that is linear in time, by maximum likelihood."""

    def extend(self, counts: Floats, days: int) -> Floats:
        place = 2 * (np.arange(len(counts) + days) + 0.5) / len(counts) - 1  # -1 to 1 over the history
        best = minimize_scalar(lambda tilt: -counts @ np.log1p(tilt * place[: len(counts)]), bounds=(-1, 1))
        rates: Floats = counts.mean() * (1 + best.x * place[len(counts) :])
        return rates


class Arima(DailyModel):
    def extend(self, counts: Floats, days: int) -> Floats:
        return forecast_arima(counts, days)

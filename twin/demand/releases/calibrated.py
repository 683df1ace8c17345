"""What the models share: scores become chances, apart for sequels and the rest, and only then are merged."""

from abc import ABC, abstractmethod
from dataclasses import asdict
from typing import Self

import numpy as np
import polars as pl
from scipy.optimize import minimize
from scipy.special import expit

from simulator.arrays import Floats
from twin.demand.model import State
from twin.demand.releases.columns import kinds_of
from twin.demand.releases.features import Encoder, Inputs, Mask
from twin.demand.releases.standing import HOT_SHARE, ranked

HELD_OUT = 0.25
FEWEST_TITLES = 10
RECORD = ("title", "release", "series", "views")


class Calibrated(ABC):
    def __init__(self, *, kinds: dict[str, str] | None = None) -> None:
        """`kinds` names the columns to use; by default, all."""
        self.kinds = kinds
        self.lines = [[1.0, 0.0], [1.0, 0.0]]  # slope and intercept: for titles that stand alone, then for sequels
        self.threshold = 0.5  # the chance from which a title is called hot

    @abstractmethod
    def _learn(self, inputs: Inputs, outcomes: pl.DataFrame) -> None: ...

    @abstractmethod
    def _log_odds(self, inputs: Inputs) -> Floats: ...

    @abstractmethod
    def _learned(self) -> State: ...

    @abstractmethod
    def _recall(self, state: State) -> None: ...

    def fit(self, history: pl.DataFrame) -> Self:
        self.record = history.select(RECORD)
        if len(history) < FEWEST_TITLES:
            return self
        self.encoder = Encoder.fit(history, self.kinds or kinds_of(history))
        inputs, outcomes = self.encoder.encode(history, history), ranked(history)
        late = np.zeros(len(inputs), bool)
        late[np.argsort(inputs.day, kind="stable")[-int(HELD_OUT * len(inputs)) :]] = True
        self._learn(inputs.take(~late), outcomes.filter(~late))
        self._calibrate(self._log_odds(inputs.take(late)), inputs.sequel[late], outcomes["hot"].to_numpy()[late])
        self._learn(inputs, outcomes)
        return self

    def predict(self, history: pl.DataFrame, future: pl.DataFrame) -> Floats:
        """The chance that each title is hot. Earlier works are sought in `history` and among the fitted titles."""
        if len(self.record) < FEWEST_TITLES or future.is_empty():
            return np.full(len(future), HOT_SHARE)
        inputs = self.encoder.encode(self.known(history), future)
        return self._chances(self._log_odds(inputs), inputs.sequel)

    def known(self, history: pl.DataFrame) -> pl.DataFrame:
        later = history.select(RECORD).cast(self.record.schema, strict=False)
        return pl.concat([self.record.join(later, on=["title", "release"], how="anti"), later])

    def state(self) -> State:
        own = self._learned()
        values = {"encoder": asdict(self.encoder), "lines": self.lines, "threshold": self.threshold}
        return State(values | own.values, {"titles": self.record} | own.tables, own.trees)

    @classmethod
    def restore(cls, state: State) -> Self:
        model = cls()
        model.encoder, model.record = Encoder(**state.values["encoder"]), state.tables["titles"].select(RECORD)
        model.lines, model.threshold = state.values["lines"], state.values["threshold"]
        model._recall(state)
        return model

    def _calibrate(self, log_odds: Floats, sequel: Mask, hot: Mask) -> None:
        self.lines = [platt_line(log_odds[group], hot[group]) for group in (~sequel, sequel)]
        # The cut with the best F1 if the chances are right. The observed F1 is too jagged to choose by.
        chances = np.sort(self._chances(log_odds, sequel))[::-1]
        expected_f1 = 2 * chances.cumsum() / (np.arange(1, len(chances) + 1) + chances.sum())
        self.threshold = max(float(expected_f1.max()) / 2, HOT_SHARE)

    def _chances(self, log_odds: Floats, sequel: Mask) -> Floats:
        slope, intercept = np.array(self.lines)[sequel.astype(int)].T
        return np.asarray(expit(slope * log_odds + intercept))


def platt_line(log_odds: Floats, hot: Mask) -> list[float]:
    """A logistic fit, drawn towards leaving the scores as they are, so that few titles do no harm."""
    design, unchanged = np.column_stack([log_odds, np.ones(len(hot))]), np.array([1.0, 0.0])

    def loss(line: Floats) -> tuple[float, Floats]:
        margin, change = design @ line, line - unchanged
        value = np.sum(np.logaddexp(0, margin) - hot * margin) + change @ change
        return value, design.T @ (expit(margin) - hot) + 2 * change

    return list(map(float, minimize(loss, unchanged, jac=True, bounds=[(0.01, None), (None, None)]).x))

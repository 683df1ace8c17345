"""A model that predicts a title's standing, which says more than hot or cold."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
import xgboost
from scipy import sparse
from scipy.sparse.linalg import lsqr
from scipy.special import ndtri

from simulator.arrays import Floats
from twin.demand.model import State
from twin.demand.releases.calibrated import Calibrated
from twin.demand.releases.features import Inputs
from twin.demand.releases.standing import HOT_SHARE

BOOSTING = {
    "max_depth": 4,
    "eta": 0.07,
    "subsample": 0.8,
    "colsample_bytree": 0.5,
    "min_child_weight": 3,
    "max_bin": 32,
    "base_score": 0,
    "nthread": 1,
}
ROUNDS = 150
PENALTY = 5.0
TOKEN_POWER = 0.25
HALF_LIFE = 0.5  # as a share of the titles, from the newest back
CROSS_FOLDS = 3
PRIOR_TITLES = 2.0  # the weight of leaving a sequel's standing as it is, and of a spread of 1
LOGISTIC_PER_NORMAL = 1.7


@dataclass(frozen=True)
class General:
    """The mean of a ridge regression and XGBoost, on every column."""

    slopes: Floats
    trees: xgboost.Booster

    @classmethod
    def fit(cls, inputs: Inputs, standing: Floats, weights: Floats) -> Self:
        root = np.sqrt(weights)
        slopes = lsqr(sparse.diags(root) @ inputs.matrix(TOKEN_POWER), root * standing, damp=PENALTY**0.5)[0]
        rows = xgboost.DMatrix(inputs.matrix(), standing, weight=weights, nthread=1)
        return cls(slopes, xgboost.train(BOOSTING, rows, ROUNDS))

    def standing(self, inputs: Inputs) -> Floats:
        return np.asarray((inputs.matrix(TOKEN_POWER) @ self.slopes + self.trees.inplace_predict(inputs.matrix())) / 2)


class Blend(Calibrated):
    def _learn(self, inputs: Inputs, outcomes: pl.DataFrame) -> None:
        standing, sequel = outcomes["standing"].to_numpy(), inputs.sequel
        weights = 0.5 ** ((1 - pl.Series(inputs.day).rank("max").to_numpy() / len(inputs)) / HALF_LIFE)
        self.general = General.fit(inputs, standing, weights)
        # Among many columns an earlier work counts for too little, so sequels get a correction of their own.
        # It learns from guesses at titles that the guesser has not seen.
        guess = np.zeros(len(inputs))
        for fold in range(CROSS_FOLDS):
            out = np.arange(len(inputs)) % CROSS_FOLDS == fold
            guess[out] = General.fit(inputs.take(~out), standing[~out], weights[~out]).standing(inputs.take(out))
        design, miss = _sequel_design(inputs, guess), standing - guess
        weighted = design.T * weights
        self.correction = np.linalg.solve(weighted @ design + PRIOR_TITLES * np.eye(len(weighted)), weighted @ miss)
        squares = (miss - design @ self.correction) ** 2
        self.spreads = [
            float(np.sqrt((squares[group].sum() + PRIOR_TITLES) / (group.sum() + PRIOR_TITLES)))
            for group in (~sequel, sequel)
        ]

    def _log_odds(self, inputs: Inputs) -> Floats:
        guess = self.general.standing(inputs)
        above = guess + _sequel_design(inputs, guess) @ self.correction - ndtri(1 - HOT_SHARE)
        return np.asarray(LOGISTIC_PER_NORMAL * above / np.take(self.spreads, inputs.sequel.astype(int)))

    def _learned(self) -> State:
        values = {
            "slopes": self.general.slopes.tolist(),
            "correction": self.correction.tolist(),
            "spreads": self.spreads,
        }
        return State(values, trees={"standing": self.general.trees})

    def _recall(self, state: State) -> None:
        self.general = General(np.array(state.values["slopes"]), state.trees["standing"])
        self.correction, self.spreads = np.array(state.values["correction"]), state.values["spreads"]


def _sequel_design(inputs: Inputs, guess: Floats) -> Floats:
    """The inputs of the correction for sequels: 1, the guess and the earlier work's views. Other titles get zeros."""
    return np.asarray(np.column_stack([np.ones(len(inputs)), guess, inputs.earlier]) * inputs.sequel[:, None])

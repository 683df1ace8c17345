"""The default model: a ridge regression and XGBoost, both on a title's standing, which says more than hot or cold."""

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
LOG_ODDS_PER_SD = 3.0  # before calibration


class Blend(Calibrated):
    def _learn(self, inputs: Inputs, outcomes: pl.DataFrame) -> None:
        standing = outcomes["standing"].to_numpy()
        weights = 0.5 ** ((1 - pl.Series(inputs.day).rank("max").to_numpy() / len(inputs)) / HALF_LIFE)
        root = np.sqrt(weights)
        design = sparse.diags(root) @ inputs.matrix(TOKEN_POWER)
        self.slopes = lsqr(design, root * standing, damp=PENALTY**0.5)[0]
        self.trees = xgboost.train(
            BOOSTING, xgboost.DMatrix(inputs.matrix(), standing, weight=weights, nthread=1), ROUNDS
        )

    def _log_odds(self, inputs: Inputs) -> Floats:
        standing = (inputs.matrix(TOKEN_POWER) @ self.slopes + self.trees.inplace_predict(inputs.matrix())) / 2
        return np.asarray(LOG_ODDS_PER_SD * (standing - ndtri(1 - HOT_SHARE)))

    def _learned(self) -> State:
        return State({"slopes": self.slopes.tolist()}, trees={"standing": bytes(self.trees.save_raw())})

    def _recall(self, state: State) -> None:
        self.slopes = np.array(state.values["slopes"])
        self.trees = xgboost.Booster(model_file=bytearray(state.trees["standing"]))

"""The default model: one XGBoost classifier on every column."""

import numpy as np
import polars as pl
import xgboost
from scipy.special import expit

from simulator.arrays import Floats
from twin.demand.model import State
from twin.demand.releases.calibrated import Calibrated, platt_line
from twin.demand.releases.features import Inputs, Mask
from twin.demand.releases.standing import HOT_SHARE

ROUNDS = 300
BOOSTING = {
    "objective": "binary:logistic",
    "max_depth": 4,
    "learning_rate": 0.05,
    "subsample": 0.8,
    "colsample_bytree": 0.8,
    "scale_pos_weight": (1 - HOT_SHARE) / HOT_SHARE,  # hot and cold titles weigh the same in all
    "n_jobs": 1,
}


class Plain(Calibrated):
    def _learn(self, inputs: Inputs, outcomes: pl.DataFrame) -> None:
        rows = xgboost.DMatrix(inputs.matrix(), outcomes["hot"].to_numpy(), nthread=1)
        self.trees = xgboost.train(BOOSTING, rows, ROUNDS)

    def _log_odds(self, inputs: Inputs) -> Floats:
        return np.asarray(self.trees.inplace_predict(inputs.matrix(), predict_type="margin"), float)

    def _calibrate(self, log_odds: Floats, sequel: Mask, hot: Mask) -> None:
        """One line for all titles, so that their order and the trees' own calls stand."""
        self.lines = [platt_line(log_odds, hot)] * 2
        self.threshold = float(expit(self.lines[0][1]))

    def _learned(self) -> State:
        return State(trees={"hot": self.trees})

    def _recall(self, state: State) -> None:
        self.trees = state.trees["hot"]

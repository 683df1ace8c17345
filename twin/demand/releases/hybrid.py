"""The paper's model: XGBoost for titles with earlier works, and the network for the rest."""

import numpy as np
import polars as pl
import xgboost

from simulator.arrays import Floats
from twin.demand.model import State
from twin.demand.releases.calibrated import Calibrated
from twin.demand.releases.features import Inputs, Mask
from twin.demand.releases.network import Network

BOOSTING = {
    "objective": "binary:logistic",
    "max_depth": 4,
    "eta": 0.05,
    "subsample": 0.8,
    "colsample_bytree": 0.8,
    "base_score": 0.5,
    "nthread": 1,
}
ROUNDS = 300
PAPER_WINDOWS_DAYS = (10.0, 20.0)
ENOUGH_TITLES = 1000


class Hybrid(Calibrated):
    def __init__(
        self,
        *,
        kinds: dict[str, str] | None = None,
        windows_days: tuple[float, float] | None = None,
        embeddings: bool = True,
        optimiser: str = "ftrl",
    ) -> None:
        """`windows_days` are for sequels, then the rest. By default the paper's are widened to hold enough titles."""
        super().__init__(kinds=kinds)
        self.windows_days, self.optimiser, self.network = windows_days, optimiser, Network(embeddings)

    def _learn(self, inputs: Inputs, outcomes: pl.DataFrame) -> None:
        hot = outcomes["hot"].to_numpy()
        fewest = 1 if self.windows_days else ENOUGH_TITLES
        sequels, rest = (
            recent(inputs.day, group, days, fewest)
            for group, days in zip(
                (inputs.sequel, ~inputs.sequel), self.windows_days or PAPER_WINDOWS_DAYS, strict=True
            )
        )
        rows = xgboost.DMatrix(inputs.take(sequels).matrix(), hot[sequels], nthread=1)
        self.trees = xgboost.train(BOOSTING, rows, ROUNDS)
        self.network.fit(inputs.take(rest), hot[rest], self.optimiser)

    def _log_odds(self, inputs: Inputs) -> Floats:
        boosted = self.trees.inplace_predict(inputs.matrix(), predict_type="margin")
        return np.where(inputs.sequel, boosted, self.network.log_odds(inputs))

    def _learned(self) -> State:
        weights = {name: values.tolist() for name, values in self.network.weights.items()}
        values = {"embeddings": self.network.embeddings, "weights": weights}
        return State(values, trees={"sequels": self.trees})

    def _recall(self, state: State) -> None:
        weights = {name: np.array(values) for name, values in state.values["weights"].items()}
        self.network = Network(state.values["embeddings"], weights)
        self.trees = state.trees["sequels"]


def recent(day: Floats, group: Mask, days: float, fewest: int = 1) -> Mask:
    """The group's titles of the last `days`, or its latest `fewest` if those are more. An empty group borrows all."""
    group = group if group.any() else ~group
    return np.asarray(group & ((day > day.max() - days) | (day >= np.sort(day[group])[-fewest:][0])))

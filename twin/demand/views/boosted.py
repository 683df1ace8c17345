"""The default: one XGBoost across all videos, for any lead, with small ones beside it for the interval's ends."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import xgboost
from numpy.typing import NDArray
from scipy.special import gammaln, xlogy

from simulator.arrays import Floats
from simulator.errors import TwinError
from twin.demand.model import State
from twin.demand.views.features import Features, Indices
from twin.demand.views.history import bounded
from twin.demand.views.panel import Forecast, Panel
from twin.demand.views.simple import RecentLevel
from twin.notes import note
from twin.options import option

FEWEST_VIDEOS, FEWEST_VALUES = 12, 300
FEWEST_ROWS, MOST_ROWS = 12_000, 450_000
LEADS_A_CASE = 2
MOST_HELD_OUT = 800  # videos
ROWS_AT_ONCE = 200_000
ENDS = (0.1, 0.9)
TREES = {"nthread": 1, "max_bin": 64, "base_score": 0.0, "seed": 0, "disable_default_eval_metric": True}
MIDDLE = {"max_depth": 8, "eta": 0.1, "min_child_weight": 600, "lambda": 100, "colsample_bynode": 0.5}
EDGE = {"objective": "reg:quantileerror", "quantile_alpha": ENDS, "max_depth": 4, "eta": 0.2, "min_child_weight": 300}


@dataclass(frozen=True)
class Rows:
    features: NDArray[np.float32]
    levels: Floats
    targets: Floats  # log views above the level


@dataclass
class Boosted:
    horizon_days: float = 28  # the longest lead to learn
    longest_lead: int = field(default=0, init=False)  # in steps; 0 if there was too little to learn from
    driven: bool = field(default=False, init=False)
    gives_rates: bool = field(default=True, init=False)  # a model of format 1 gives the mean in logs
    boosters: dict[str, xgboost.Booster] = field(default_factory=dict, init=False)

    def fit(self, panel: Panel) -> Self:
        known = ~np.isnan(panel.views)
        usable = np.flatnonzero(known.sum(axis=1) >= 2)
        self.longest_lead, self.driven, self.boosters = 0, panel.driver is not None, {}
        if len(usable) < FEWEST_VIDEOS or known[usable].sum() < FEWEST_VALUES:
            return self
        self.longest_lead = min(panel.steps_in(self.horizon_days), max(1, 2 * panel.steps // 3))
        random, features = np.random.default_rng(0), Features(panel, driven=self.driven)
        # The interval is learnt from errors on videos that the main model never saw.
        held, taught = np.split(random.permutation(usable), [min(len(usable) // 4, MOST_HELD_OUT)])
        count = int(np.clip(0.6 * known.sum(), FEWEST_ROWS, MOST_ROWS))
        rows = self._draw(panel, features, taught, count, random)
        middle = _fit_middle(rows, rounds=int(np.clip(np.sqrt(count) / 3, 30, 200)))
        rows = self._draw(panel, features, held, max(count // 8, FEWEST_ROWS // 2), random)
        errors = rows.targets - middle.inplace_predict(rows.features)
        errors *= 1.03 + 1.5 / np.sqrt(len(held))  # a new period, and few videos' errors, both understate doubt
        ends = xgboost.train(TREES | EDGE, xgboost.DMatrix(rows.features, errors, nthread=1), 30)
        self.boosters = {"middle": middle, "ends": ends}
        return self

    def _draw(self, panel: Panel, features: Features, videos: Indices, count: int, random: np.random.Generator) -> Rows:
        """Random origins, the later the likelier, each with random leads whose outcome is known."""
        known = ~np.isnan(panel.views[videos])
        followed = np.logical_or.accumulate(known[:, ::-1], axis=1)[:, ::-1]
        places, seen = np.nonzero(known[:, :-1] & followed[:, 1:])
        chances = (seen + 1.0) ** 2 * np.minimum(panel.steps - 1 - seen, self.longest_lead)
        cases = random.choice(len(seen), count // LEADS_A_CASE, p=chances / chances.sum())
        videos, origins = videos[places[cases]], seen[cases] + 1
        room = np.minimum(panel.steps - origins, self.longest_lead)
        leads = random.integers(1, room[:, None] + 1, (len(cases), LEADS_A_CASE))
        table, levels = features.at(videos, origins, leads)
        levels = np.repeat(levels, LEADS_A_CASE)
        targets = np.log1p(panel.views[videos[:, None], origins[:, None] + leads - 1]).ravel() - levels
        kept = ~np.isnan(targets)
        return Rows(table[kept], levels[kept], targets[kept])

    def predict(self, panel: Panel, steps: int) -> Forecast:
        if not self.boosters or not panel.views.size:
            return RecentLevel().predict(panel, steps)
        if self.driven and panel.driver is None:
            raise TwinError(f"This model was fitted with a driver series. Name its column with {option('driver')}.")
        features, count = Features(panel, driven=self.driven), len(panel.videos)
        pieces = []
        for videos in np.array_split(np.arange(count), min(count, 1 + count * steps // ROWS_AT_ONCE)):
            leads = np.tile(np.arange(1, steps + 1), (len(videos), 1))
            table, levels = features.at(videos, np.full(len(videos), panel.steps), leads)
            middle = self.boosters["middle"].inplace_predict(table) + np.repeat(levels, steps)
            pieces.append(np.column_stack([middle, self.boosters["ends"].inplace_predict(table)]))
        middle, below, above = np.concatenate(pieces).T.reshape(3, count, steps)
        points = bounded(np.expm1(middle), panel.views)
        # Trees are flat beyond the leads that they saw, but doubt keeps growing.
        widening = np.clip(np.arange(1, steps + 1) / self.longest_lead, 1, 9) ** 0.5
        low, high = (np.expm1(np.log1p(points) + widening * end) for end in (below, above))
        points = bounded(_poisson_rates(points), panel.views) if self.gives_rates else points
        return Forecast(points, np.clip(low, 0, points), np.maximum(high, points))

    def note_limits(self, steps: int) -> None:
        """Tell the user if it learnt nothing, or not as far ahead as `steps`."""
        if not self.longest_lead:
            note("There is too little data to train xgboost, so it gives each video's recent level.")
        elif steps > self.longest_lead:
            note(f"The model has learnt to see {self.longest_lead:,} steps ahead. Later ones are less certain.")

    def state(self) -> State:
        values = {"horizon_days": self.horizon_days, "longest_lead": self.longest_lead, "driven": self.driven}
        return State(values | {"gives_rates": self.gives_rates}, trees=self.boosters)

    @classmethod
    def restore(cls, state: State) -> Self:
        model = cls(state.values["horizon_days"])
        model.longest_lead, model.driven = state.values["longest_lead"], state.values["driven"]
        model.gives_rates = state.values.get("gives_rates", False)
        model.boosters = {name: state.trees[name] for name in ("middle", "ends") if model.longest_lead}
        return model


def _poisson_rates(in_logs: Floats) -> Floats:
    """The rates whose counts have these means in logs. A long tail's are up to 44 % higher, and only they add up."""
    rates, counts = np.append(0, np.geomspace(0.01, 50, 100)), np.arange(120)
    chances = np.exp(xlogy(counts, rates[:, None]) - rates[:, None] - gammaln(counts + 1))
    means = np.expm1(chances @ np.log1p(counts))
    raised: Floats = in_logs + np.interp(in_logs, means, rates - means)
    return raised


def _fit_middle(rows: Rows, rounds: int) -> xgboost.Booster:
    """Absolute error, by reweighted least squares. It turns to squared error within a small count's own noise."""
    softness = (0.05**2 + np.exp(-rows.levels)).astype(np.float32)
    importance = np.exp(0.2 * (rows.levels - rows.levels.mean())).astype(np.float32)  # hits carry the traffic
    targets = rows.targets.astype(np.float32)

    def objective(predicted: NDArray[np.float32], _: Any) -> tuple[Any, Any]:
        errors = predicted - targets
        weights = importance / np.sqrt(errors**2 + softness)
        return errors * weights, weights

    table = xgboost.QuantileDMatrix(rows.features, targets, max_bin=int(TREES["max_bin"]), nthread=1)
    return xgboost.train(TREES | MIDDLE, table, rounds, obj=objective)

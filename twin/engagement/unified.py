"""The unified model: a monotone XGBoost hazard. It is additive by construction, and so a set of tables."""

from typing import Any, NamedTuple

import numpy as np
import xgboost

from simulator import viewer
from simulator.arrays import Floats, Ints, Record, Records
from twin.engagement.blocks import BLOCKS
from twin.engagement.heights import refit_heights

RECENT_STALL_S, PAST_STALL_S, PAST_QUALITY_S, SWITCHING_S = 12.0, 120.0, 40.0, 20.0
# More stalling or switching never keeps a viewer, and more bitrate never loses one.
DIRECTIONS = dict.fromkeys(BLOCKS["stalls"] + BLOCKS["switches"], 1) | dict.fromkeys(BLOCKS["quality"], -1)
BOOSTING = {
    "objective": "count:poisson",
    "max_delta_step": 0.3,
    "max_depth": 2,
    "eta": 0.35,
    "max_bin": viewer.BINS + 1,
    "base_score": 1.0,
    "nthread": 1,
}
FREE_ROUNDS, ROUNDS = 30, 60
LEAF_QUITS = 5.0  # expected, at least
LEAST_GAIN = 3.0  # of a split; without it, noise adds up in a monotone table


class Unified(NamedTuple):
    behaviour: Record
    boosters: dict[str, xgboost.Booster]


def blank_behaviour() -> Record:
    return viewer.new_behaviour(RECENT_STALL_S, PAST_STALL_S, PAST_QUALITY_S, SWITCHING_S)


def fit_unified(slices: Records, offset: Floats, share: float = 1.0) -> Unified:
    """`offset` is what is already known of each slice's log hazard, and `share` how much of the data this is."""
    behaviour, starting = blank_behaviour(), slices["starting"]
    watching = slices[~starting]
    # Being stalled at all is a column of its own, free to go either way.
    columns = np.column_stack([watching["bins"], watching["bins"][:, viewer.STALLED] > 0])
    directions = [DIRECTIONS.get(feature, 0) for feature in range(columns.shape[1])]
    watching_model, level, tables = _fit_tables(columns, directions, watching, offset[~starting], share)
    tables[viewer.STALLED, 1:] += tables[-1, 1]
    # Blocks are measured from flawless playback at the usual bitrate.
    zero = np.zeros(len(tables))
    for feature in BLOCKS["quality"]:
        zero[feature] = np.average(tables[feature, columns[:, feature]], weights=watching["quit"] + 1e-9)
    behaviour.watching = (tables - zero[:, None])[:-1]
    behaviour.watching[viewer.LENGTH] += level + zero.sum()

    waits, boosters = slices[starting], {"watching": watching_model}
    behaviour.start_level = viewer.NEVER
    if len(waits):
        fitted = _fit_tables(waits["bins"][:, [viewer.STALLED]], [1], waits, offset[starting], share)
        boosters["starting"], behaviour.start_level, (behaviour.starting,) = fitted
    return Unified(behaviour, boosters)


def _fit_tables(
    columns: Ints, directions: list[int], slices: Records, offset: Floats, share: float
) -> tuple[xgboost.Booster, float, Floats]:
    """The model, its log hazard with every column in bin 0, and what each bin of each column adds."""
    # A Poisson model needs only the sums of like slices, and most slices have their like.
    count = len(directions)
    _, first, cell = np.unique(columns @ viewer.BINS ** np.arange(count), return_index=True, return_inverse=True)
    quits = np.bincount(cell, slices["quit"]).astype(float)
    exposure_s = np.bincount(cell, slices["exposure_s"] * np.exp(offset))
    level = float(np.log(max(quits.sum(), 0.5) / exposure_s.sum()))
    # Shown only each column's distinct values, XGBoost finds the same cuts far sooner.
    distinct = np.column_stack([np.resize(np.flatnonzero(np.bincount(column)), viewer.BINS) for column in columns.T])
    binning: dict[str, Any] = {"max_bin": viewer.BINS + 1, "nthread": 1}
    cuts = xgboost.QuantileDMatrix(distinct, **binning)
    settings: dict[str, Any] = BOOSTING | {
        "min_child_weight": LEAF_QUITS * share,
        "lambda": LEAF_QUITS * share / 4,
        "monotone_constraints": tuple(directions),
        "interaction_constraints": str([[column] for column in range(count)]),
    }

    def rows(cells: Ints) -> xgboost.DMatrix:
        matrix = xgboost.QuantileDMatrix(cells, ref=cuts, **binning)
        matrix.set_info(label=quits, base_margin=np.log(exposure_s) + level)  # given above, they would wake every core
        return matrix

    # The free columns go first, or a monotone one that stands in for them would leave them too few steps.
    model = xgboost.train(settings, rows(columns[first] * (np.array(directions) == 0)), FREE_ROUNDS)
    model = xgboost.train(settings | {"gamma": LEAST_GAIN * share}, rows(columns[first]), ROUNDS, xgb_model=model)
    grid = np.einsum("fg,b->fbg", np.eye(count), np.arange(viewer.BINS)).reshape(-1, count)
    margins = model.inplace_predict(grid, predict_type="margin").astype(np.float64).reshape(count, -1)
    margins[1:] -= margins[0, 0]
    tables = refit_heights(margins, directions, columns[first], quits, exposure_s * np.exp(level), share)
    return model, level + tables[0, 0], tables - tables[:, :1]

"""The unified model: a monotone XGBoost hazard, additive by construction, so that it is exactly a set of tables."""

from typing import Any

import numpy as np
import xgboost

from simulator import viewer
from simulator.arrays import Floats, Record, Records

# More stalling or switching never keeps a viewer, and more bitrate never loses one.
DIRECTIONS = {"stalled": 1, "recent_stall": 1, "past_stall": 1, "quality": -1, "switching": 1}
BOOSTING = {
    "objective": "count:poisson",
    "max_delta_step": 0.3,
    "max_depth": 2,
    "eta": 0.35,
    "min_child_weight": 40,
    "lambda": 10,
    "max_bin": viewer.BINS,
    "base_score": 1.0,
}
ROUNDS = 120


def fit_unified(slices: Records, offset: Floats, behaviour: Record) -> dict[str, xgboost.Booster]:
    """Write the tables of `behaviour`. `offset` is what is already known of each slice's log hazard."""
    starting = slices["starting"]
    watching_model, level, tables = _fit_tables(slices[~starting], offset[~starting], list(range(len(viewer.FEATURES))))
    # The blocks that viewers scale are measured from flawless playback at the usual bitrate.
    reference = np.zeros(len(tables), int)
    reference[viewer.QUALITY] = np.median(slices["bins"][~starting, viewer.QUALITY])
    zero = tables[np.arange(len(tables)), reference]
    behaviour.watching = tables - zero[:, None]
    behaviour.watching[viewer.LENGTH] += level + zero.sum()

    starting_model, behaviour.start_level, tables = _fit_tables(slices[starting], offset[starting], [viewer.STALLED])
    behaviour.starting = tables[0]
    return {"watching": watching_model, "starting": starting_model}


def _fit_tables(slices: Records, offset: Floats, features: list[int]) -> tuple[xgboost.Booster, float, Floats]:
    """The model, its log hazard with every feature in bin 0, and what each bin of each feature adds."""
    exposure = np.log(slices["exposure_s"]) + offset
    level = float(np.log(max(slices["quit"].sum(), 0.5) / np.exp(exposure).sum()))
    rows = xgboost.QuantileDMatrix(
        slices["bins"][:, features], slices["quit"], base_margin=exposure + level, max_bin=viewer.BINS
    )
    constraints: dict[str, Any] = {
        "monotone_constraints": tuple(DIRECTIONS.get(viewer.FEATURES[feature], 0) for feature in features),
        "interaction_constraints": str([[column] for column in range(len(features))]),
    }
    model = xgboost.train(BOOSTING | constraints, rows, ROUNDS)
    grid = np.einsum("fg,b->fbg", np.eye(len(features)), np.arange(viewer.BINS)).reshape(-1, len(features))
    margins = model.inplace_predict(grid, predict_type="margin").astype(np.float64).reshape(len(features), -1)
    return model, level + margins[0, 0], margins - margins[0, 0]

"""The watch-share model: shared trees, each viewer's signed terms on what those miss, and trees over both."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import xgboost

from simulator.errors import TwinError
from twin.engagement.share_inputs import FOLDS, Inputs, Matrix, fit_inputs, viewer_folds
from twin.engagement.share_viewers import Indices, fit_terms, recent_means
from twin.saved.folders import add_to_model
from twin.saved.opening import opening

BOOSTING = {"max_depth": 5, "eta": 0.05, "min_child_weight": 20, "subsample": 0.8, "max_bin": 64, "nthread": 1}
ROUNDS = 150
STACKING = {"colsample_bynode": 0.5, "min_child_weight": 60}
FEWEST_LEAVES = 10  # a small table may be cut this finely, whatever `min_child_weight` says
MOST_TREE_ROWS = 200_000  # trees this small learn no more from more; statistics and viewers' terms use every view
MOST_SLOPES = 8
MOST_DEVIATIONS = 3
HISTORY = ("views", "mean_share", "recent_share", "recent_offset")


@dataclass(frozen=True)
class ShareModel:
    inputs: Inputs
    shared: xgboost.Booster
    stacked: xgboost.Booster
    scales: dict[str, list[float]]  # for each slope: the input's column, mean and standard deviation
    # `viewer`, `views`, `offset`, `slope_<input>` (watch share for one standard deviation), and the rest of HISTORY
    viewers: pl.DataFrame

    def predict(self, views: pl.DataFrame) -> Matrix:
        """The mean watch share of each view. A viewer who was not in the fit gets the population's."""
        matrix = self.inputs.matrix(views)
        shared = self.shared.inplace_predict(matrix)
        own = views.select("viewer").join(self.viewers, on="viewer", how="left", maintain_order="left")
        terms = own.select(_term_names(self.scales)).fill_null(0).to_numpy()
        rows = _stack(matrix, shared, _design(matrix, self.scales), terms, own.select(HISTORY).to_numpy())
        return _as_shares(np.where(own["views"].is_null().to_numpy(), shared, self.stacked.inplace_predict(rows)))

    def predict_without_viewers(self, views: pl.DataFrame) -> Matrix:
        return _as_shares(self.shared.inplace_predict(self.inputs.matrix(views)))

    def files(self) -> dict[str, Any]:
        return {
            "shares.json": {
                "numbers": self.inputs.numbers,
                "categories": self.inputs.categories,
                "scales": self.scales,
            },
            "shares-shared.ubj": self.shared,
            "shares-stacked.ubj": self.stacked,
            "shares-levels.parquet": self.inputs.levels,
            "shares-viewers.parquet": self.viewers,
        }

    def save(self, folder: str | Path) -> None:
        add_to_model(folder, self.files())


def load_shares(folder: str | Path) -> ShareModel:
    with opening(Path(folder), "model", "fit engagement") as files:
        about, viewers = files["shares.json"], files["shares-viewers.parquet"].collect()
        inputs = Inputs(about["numbers"], about["categories"], files["shares-levels.parquet"].collect())
        return ShareModel(inputs, files["shares-shared.ubj"], files["shares-stacked.ubj"], about["scales"], viewers)


def fit_shares(views: pl.DataFrame, features: Sequence[str] = ()) -> ShareModel:
    """Fit the model to a player log's views. Those that name no viewer count as one viewer's, who is not kept."""
    if views.is_empty():
        raise TwinError("There are no views to fit a watch-share model to.")
    views = in_order(views)
    inputs, matrix = fit_inputs(views, features)
    share = views["watch_share"].to_numpy()
    shared = _fit_trees(matrix, share)
    expected = _out_of_fold(matrix, share, viewer_folds(views))
    residual = share - expected

    # The stacked trees must meet terms as they will be in use: fitted on another stretch of the viewer's time.
    viewer = views["viewer"].rle_id().to_numpy().astype(np.int64)
    counts = np.bincount(viewer)
    first = np.cumsum(counts) - counts
    block = (np.arange(len(viewer)) - first[viewer]) * FOLDS // counts[viewer]
    scales = _choose_slopes(inputs, matrix, shared)
    design = _design(matrix, scales)
    terms, held_out_terms = fit_terms(viewer, block, design, residual)
    cell = viewer * FOLDS + block
    other_views = counts[viewer] - np.bincount(cell)[cell]
    totals = np.bincount(viewer, share)
    other_share = (totals[viewer] - np.bincount(cell, share)[cell]) / np.where(other_views, other_views, np.nan)
    recent, earlier = zip(*(recent_means(viewer, block, values) for values in (share, residual)), strict=True)

    kept = _sample(len(views))
    history = np.column_stack([column[kept] for column in (other_views, other_share, *earlier)])
    rows = _stack(matrix[kept], expected[kept], design[kept], held_out_terms[kept], history)
    stacked = _fit_trees(rows, share[kept], **STACKING)
    viewers = pl.DataFrame(
        {"viewer": views["viewer"].gather(first), "views": counts}
        | dict(zip(_term_names(scales), terms.T, strict=True))
        | dict(zip(HISTORY, (counts, totals / counts, *recent), strict=True))
    )
    return ShareModel(inputs, shared, stacked, scales, viewers.drop_nulls("viewer"))


def in_order(views: pl.DataFrame) -> pl.DataFrame:
    """The views sorted by viewer, then in time; in the file's order where the time does not say."""
    return views.sort("viewer", "time", "view", nulls_last=True)


def predict_with_random_vectors(train: pl.DataFrame, test: pl.DataFrame, features: Sequence[str]) -> Matrix:
    """A control: the shared trees, with numbers that label a viewer and say nothing else about them."""
    train = in_order(train)
    inputs, matrix = fit_inputs(train, features)
    viewer = pl.concat([train["viewer"], test["viewer"]]).rank("dense").fill_null(0).to_numpy()
    vectors = np.random.default_rng(0).random((viewer.max() + 1, matrix.shape[1]), np.float32)[viewer]
    trees = _fit_trees(np.hstack([matrix, vectors[: len(train)]]), train["watch_share"].to_numpy())
    return _as_shares(trees.inplace_predict(np.hstack([inputs.matrix(test), vectors[len(train) :]])))


def _fit_trees(matrix: Matrix, target: Matrix, **settings: float) -> xgboost.Booster:
    kept = _sample(len(matrix))
    rows = xgboost.QuantileDMatrix(matrix[kept], target[kept], max_bin=int(BOOSTING["max_bin"]), nthread=1)
    settings = BOOSTING | settings
    settings["min_child_weight"] = min(settings["min_child_weight"], len(kept) / FEWEST_LEAVES)
    return xgboost.train(settings, rows, ROUNDS)


def _sample(count: int) -> Indices:
    return np.sort(np.random.default_rng(0).choice(count, min(count, MOST_TREE_ROWS), replace=False))


def _out_of_fold(matrix: Matrix, share: Matrix, folds: Indices) -> Matrix:
    expected = np.full(len(share), share.mean())
    for fold in np.unique(folds) if len(share) > 1 else ():
        held = folds == fold
        expected[held] = _fit_trees(matrix[~held], share[~held]).inplace_predict(matrix[held])
    return expected


def _choose_slopes(inputs: Inputs, matrix: Matrix, shared: xgboost.Booster) -> dict[str, list[float]]:
    """The inputs on which each viewer gets a slope, with their scales: those that matter most to the shared trees."""
    gains = shared.get_score(importance_type="total_gain")
    columns = [int(name[1:]) for name in sorted(gains, key=gains.__getitem__, reverse=True)]
    scales = {}
    for column in columns:
        values = matrix[:, column].astype(float)
        if (deviation := float(np.nanstd(values))) > 0:
            scales[inputs.names[column]] = [column, float(np.nanmean(values)), deviation]
    return dict(list(scales.items())[:MOST_SLOPES])


def _term_names(scales: dict[str, list[float]]) -> list[str]:
    return ["offset", *(f"slope_{name}" for name in scales)]


def _design(matrix: Matrix, scales: dict[str, list[float]]) -> Matrix:
    design = np.ones((len(matrix), 1 + len(scales)), np.float32)
    for index, (column, mean, deviation) in enumerate(scales.values(), 1):
        standard = (matrix[:, int(column)].astype(float) - mean) / deviation
        design[:, index] = np.nan_to_num(standard).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)
    return design


def _stack(matrix: Matrix, shared: Matrix, design: Matrix, terms: Matrix, history: Matrix) -> Matrix:
    """The inputs of the stacked trees."""
    own = np.einsum("va,va->v", design, terms)
    columns = (matrix, shared[:, None], own[:, None], (shared + own)[:, None], terms, history)
    return np.hstack(columns, dtype=np.float32)


def _as_shares(predicted: Matrix) -> Matrix:
    return np.clip(predicted.astype(np.float64), 0, 1)

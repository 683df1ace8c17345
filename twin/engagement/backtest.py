"""Splitting a log's views in two, and scoring models of watch share on the second part."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from simulator.errors import TwinError
from twin.engagement.share_inputs import Matrix
from twin.engagement.shares import fit_shares, in_order, predict_with_random_vectors
from twin.options import option

DEFAULT, WITHOUT_VIEWERS = "watch-share", "no-viewers"
TRAIN_PERCENT = 80
RESAMPLES = 1000
FEWEST_TO_RESAMPLE = 5  # viewers
SCORES = {
    "model": pl.String,
    "default": pl.Boolean,
    "mae": pl.Float64,
    "rmse": pl.Float64,
    "test_rows": pl.Int64,
    "gain": pl.Float64,  # the share of the MAE without viewers that the model removes
    "gain_low": pl.Float64,
    "gain_high": pl.Float64,
}


@dataclass(frozen=True)
class Split:
    """Both parts are sorted by `view`."""

    train: pl.DataFrame
    test: pl.DataFrame
    left_out: dict[str, int]


def split_views(views: pl.DataFrame, min_views: int = 1, column: str | None = None) -> Split:
    """Split views into training and test: by time within each viewer, unless a column says `train` or `test`."""
    ended = views.filter(pl.col("ending") != "lost")
    kept = in_order(ended.filter(pl.len().over("viewer") >= min_views))
    left_out = {
        "views that ended in an error or broke off": len(views) - len(ended),
        f"views of viewers with fewer than {min_views:,}": len(ended) - len(kept),
    }
    left_out = {rule: count for rule, count in left_out.items() if count}
    if column is None:
        trains = kept.select((pl.int_range(pl.len()) < pl.len() * TRAIN_PERCENT // 100).over("viewer")).to_series()
        fix = (
            "A viewer needs two views or more; "
            f"or mark rows `train` and `test` in a column, and name it with {option('split')}."
        )
    else:
        trains = _marked_train(kept[column])
        fix = f"Mark some rows `train` and some `test` in `{column}`."
    train, test = kept.filter(trains).sort("view"), kept.filter(~trains).sort("view")
    if train.is_empty() or test.is_empty():
        losses = "".join(f" Left out: {count:,} {rule}." for rule, count in left_out.items())
        fix = f"Lower {option('min_views')}." if len(ended) and kept.is_empty() else fix
        raise TwinError(f"{len(train):,} views are left to train on and {len(test):,} to test on.{losses} {fix}")
    return Split(train, test, left_out)


def _marked_train(marks: pl.Series) -> pl.Series:
    words = marks.cast(pl.String).fill_null("").str.strip_chars().str.to_lowercase()
    if len(others := words.filter(~words.is_in(["train", "test"]))):
        raise TwinError(
            f"`{marks.name}` must be `train` or `test` on every row, but is not on {len(others):,} "
            f"(such as {others[0][:40]!r}). Mark those rows, or remove them."
        )
    return words == "train"


def predict_test(split: Split, features: Sequence[str], progress: Callable[[int, int], None]) -> dict[str, Matrix]:
    """Each model's predictions, aligned with the test views."""
    progress(0, 3)
    model = fit_shares(split.train, features)
    progress(2, 3)
    return {
        "median": np.full(len(split.test), split.train["watch_share"].median()),
        WITHOUT_VIEWERS: model.predict_without_viewers(split.test),
        "random-vector": predict_with_random_vectors(split.train, split.test, features),
        DEFAULT: model.predict(split.test),
    }


def score(test: pl.DataFrame, predictions: dict[str, Matrix]) -> pl.DataFrame:
    """A row a model. If some leave views out (as NaN), the rest are scored again on what those kept, as MODEL@THAT."""
    whole = {name: values for name, values in predictions.items() if not np.isnan(values).any()}
    rows = _rows(test, whole)
    if partial := [name for name in predictions if name not in whole]:
        kept = ~np.isnan(np.sum([predictions[name] for name in partial], axis=0))
        for row in _rows(test.filter(kept), {name: values[kept] for name, values in predictions.items()}):
            name = f"{row['model']}@{partial[0]}" if row["model"] in whole else row["model"]
            rows.append(row | {"model": name, "default": False})
    return pl.DataFrame(rows, SCORES)


def _rows(test: pl.DataFrame, predictions: dict[str, Matrix]) -> list[dict[str, Any]]:
    errors = np.abs(np.array(list(predictions.values())) - test["watch_share"].to_numpy())
    viewer = test["viewer"].rank("dense").fill_null(0).to_numpy()
    sums = np.column_stack([np.bincount(viewer, error) for error in errors])[np.unique(viewer)]
    gains = _gains(sums, list(predictions).index(WITHOUT_VIEWERS))
    return [
        dict(
            zip(SCORES, (name, name == DEFAULT, error.mean(), np.mean(error**2) ** 0.5, len(test), *gain), strict=True)
        )
        for name, error, gain in zip(predictions, errors, gains, strict=True)
    ]


def _gains(sums: Matrix, reference: int) -> list[list[float | None]]:
    """Each model's gain and its 95 % interval, from errors summed by viewer: one viewer's are not independent."""
    rng, count = np.random.default_rng(0), len(sums)
    resampled = (np.bincount(rng.integers(count, size=count), minlength=count) @ sums for _ in range(RESAMPLES))
    totals = np.array([sums.sum(axis=0), *resampled])
    gains = 1 - totals / np.where(totals[:, [reference]] > 0, totals[:, [reference]], np.nan)
    interval = np.quantile(gains[1:] if count >= FEWEST_TO_RESAMPLE else gains * np.nan, [0.025, 0.975], axis=0)
    return [[None if np.isnan(value) else value for value in row] for row in zip(gains[0], *interval, strict=True)]

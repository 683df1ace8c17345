"""What is known of a view before it starts, apart from who watches: the inputs of the watch-share model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from simulator.errors import TwinError
from simulator.units import HOUR_S

Matrix = NDArray[np.floating[Any]]
FOLDS = 5
PSEUDO_VIEWS = 10  # pull a level's mean towards the overall mean
# One view barely moves the mean of a level this common, and a mean for each fold would tell the trees the fold.
COMMON_VIEWS = 100
UNSEEN_SHARE = 0.15  # of training views are shown as of a new video, so that the trees learn what to do with one
OUTCOMES = ("watch_share", "played_s", "ending")
LEVELS = {"column": pl.String, "level": pl.String, "views": pl.Float64, "excess": pl.Float64}
LARGEST = 1e30  # XGBoost works in single precision, and refuses infinities


@dataclass(frozen=True)
class Inputs:
    """Numbers pass through. A video or category becomes its views and its mean watch share, less the overall mean."""

    numbers: list[str]
    categories: list[str]
    levels: pl.DataFrame

    @property
    def names(self) -> list[str]:
        encoded = (f"{column}_{statistic}" for column in self.categories for statistic in ("mean", "popularity"))
        return ["log_duration", "hour_utc", *self.numbers, *encoded]

    def matrix(self, views: pl.DataFrame) -> Matrix:
        for name in (*self.numbers, *self.categories):
            if name not in views:
                raise TwinError(f"The watch-share model was fitted with the column `{name}`. Add it to these views.")
        known = (
            views.select(level=pl.col(column).cast(pl.String)).join(
                self.levels.filter(column=column), on="level", how="left", maintain_order="left"
            )
            for column in self.categories
        )
        return _matrix(views, self.numbers, list(known))


def fit_inputs(views: pl.DataFrame, features: Sequence[str]) -> tuple[Inputs, Matrix]:
    """The inputs, and their values for these views, in which the statistics of rare levels are out of fold."""
    for name in features:
        if name in OUTCOMES:
            raise TwinError(f"`{name}` is the outcome of a view, so it cannot be a feature. Leave it out.")
        if name not in views:
            raise TwinError(f"There is no column `{name}` to use as a feature. There are: {', '.join(views.columns)}.")
    named = [name for name in dict.fromkeys(["video", "device", *features]) if name != "viewer"]
    named = [name for name in named if views[name].count()]
    numbers = [name for name in named if views[name].dtype.is_numeric()]
    categories = [name for name in named if name not in numbers]
    if "video" in features and views["video"].cast(pl.Float64, strict=False).count():
        numbers.append("video")  # named as a feature, an episode's or lecture's number counts too
    rows = views.select(excess=pl.col("watch_share") - pl.col("watch_share").mean(), fold=viewer_folds(views))
    levels, out_of_fold = [pl.DataFrame(schema=LEVELS)], []
    for column in categories:
        cells = rows.with_columns(level=views[column].cast(pl.String), views=pl.col("excess").is_not_null() * 1.0)
        sums = pl.col("views", "excess").sum()
        totals = cells.drop_nulls("level").group_by("level", maintain_order=True).agg(sums)
        levels.append(totals.with_columns(column=pl.lit(column)).select(*LEVELS))
        others = (sums.over("level") - sums.over("level", "fold")) * FOLDS / (FOLDS - 1)
        others = pl.when(pl.len().over("level") >= COMMON_VIEWS).then(sums.over("level")).otherwise(others)
        shown = pl.col("level").is_not_null()
        if column == "video":
            shown &= pl.Series(np.random.default_rng(0).random(len(views)) >= UNSEEN_SHARE)
        out_of_fold.append(cells.select(others * shown))
    return Inputs(numbers, categories, pl.concat(levels)), _matrix(views, numbers, out_of_fold)


def viewer_folds(views: pl.DataFrame) -> NDArray[np.int64]:
    """Each view's fold. A viewer's views share one, unless viewers are too few to fill the folds."""
    viewer = views["viewer"].rle_id().to_numpy()
    return (viewer if viewer[-1] + 1 >= FOLDS else np.arange(len(views))).astype(np.int64) % FOLDS


def _matrix(views: pl.DataFrame, numbers: list[str], levels: list[pl.DataFrame]) -> Matrix:
    columns = [views["duration_s"].log1p(), views["time"] // HOUR_S % 24, *(views[name] for name in numbers)]
    for level in levels:
        count = level["views"].fill_null(0)
        columns += [level["excess"].fill_null(0) / (count + PSEUDO_VIEWS), count.log1p()]
    matrix = np.empty((len(views), len(columns)), np.float32)
    for index, column in enumerate(columns):
        matrix[:, index] = column.cast(pl.Float64, strict=False).clip(-LARGEST, LARGEST).to_numpy()
    return matrix

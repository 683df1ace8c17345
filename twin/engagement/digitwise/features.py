"""Engineered features, and what they need to remember of the training views."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from simulator.errors import TwinError
from simulator.units import HOUR_S
from twin.engagement.digitwise.aggregates import aggregate
from twin.inputs.logs.log import Batch
from twin.options import option

SCREEN_SIZES = {"phone": 1, "tablet": 2, "desktop": 3, "console": 4, "tv": 4}
# Of a log without events. Its `played_s` is left out, being the watch share in another unit.
VIEW_TOTALS = ("startup_s", "stall_s", "stall_count", "mean_bitrate_kbps")
MOST_CATEGORIES = 20


@dataclass(frozen=True)
class Features:
    from_events: bool
    first_s: float | None
    popularity: dict[str, int]  # training views, by video
    numbers: list[str]  # the user's columns
    categories: dict[str, list[str]]  # the commonest values of the user's text columns
    medians: dict[str, float]  # of each feature that varied in training; they stand in for unknown values

    def table(self, batch: Batch) -> pl.DataFrame:
        """The features, with a row a view and no nulls."""
        return self._engineer(batch).select(pl.col(name).fill_null(median) for name, median in self.medians.items())

    def _engineer(self, batch: Batch) -> pl.DataFrame:
        views = batch.views
        if not self.from_events:
            session = views.select(VIEW_TOTALS)
        elif batch.events is None:
            raise TwinError("This digitwise model was fitted to player events, so it needs a log that has them.")
        else:
            session = aggregate(views, batch.events, self.first_s)
        context = views.select(
            "duration_s",
            hour=pl.col("time") // HOUR_S % 24,
            popularity=pl.col("video").replace_strict(self.popularity, default=None, return_dtype=pl.Float64),
            screen_size=pl.col("device").replace_strict(SCREEN_SIZES, default=None),
        )
        table = context.hstack(session).hstack(self._named(views)).cast(pl.Float64)
        return table.select(pl.when(pl.all().cast(pl.Float32).is_finite()).then(pl.all()))

    def _named(self, views: pl.DataFrame) -> list[pl.Series]:
        """The features from the user's columns. A prefix keeps a user's `hour` apart from ours."""
        unknown = pl.repeat(None, views.height, dtype=pl.String, eager=True)
        return [views.get_column(name, default=unknown).alias(f"column:{name}") for name in self.numbers] + [
            (views.get_column(name, default=unknown) == value).fill_null(False).alias(f"column:{name}={value}")
            for name, values in self.categories.items()
            for value in values
        ]


def learn_features(batch: Batch, kept: pl.DataFrame, named: Sequence[str], first_s: float | None) -> Features:
    """Learn the features from the `kept` views, except popularity, which counts every view of the batch."""
    if first_s is not None and batch.events is None:
        raise TwinError(
            f"This log has no player events, so its first {first_s:g} s are not known. Leave out {option('first_s')}."
        )
    if missing := [name for name in named if name not in kept]:
        raise TwinError(f"The log has no column {missing[0]!r} to use as a feature. It has: {', '.join(kept.columns)}.")
    texts = [name for name in named if kept.schema[name] == pl.String]
    features = Features(
        from_events=batch.events is not None,
        first_s=first_s,
        popularity=dict(batch.views["video"].drop_nulls().value_counts().sort("video").iter_rows()),
        numbers=[name for name in dict.fromkeys(named) if name not in texts],
        categories={name: _commonest(kept[name]) for name in texts},
        medians={},
    )
    table = features._engineer(Batch(kept, batch.events))
    medians = table.median().row(0, named=True)
    varying = {column.name: medians[column.name] for column in table if column.drop_nulls().n_unique() > 1}
    if not varying:
        raise TwinError(
            f"digitwise found nothing that differs between these views. Name a column with {option('features')}."
        )
    return replace(features, medians=varying)


def _commonest(values: pl.Series) -> list[str]:
    counts = values.alias("value").drop_nulls().value_counts().sort("count", "value", descending=[True, False])
    return counts["value"].head(MOST_CATEGORIES).to_list()

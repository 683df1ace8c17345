"""Rolling origins: each model sees some days, and is scored on each genre's count over the next ones."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
import polars as pl

from twin.demand.uploads.history import History, Horizon
from twin.demand.uploads.models import DEFAULT, MODELS

CLOSEST_ORIGINS_DAYS = 4
MOST_ORIGINS = 8
PATHS = 200
INTERVAL = (0.1, 0.9)


def choose_origins(length: int, train_days: int, horizon: int) -> list[int]:
    """Days from the start, counted back from the last that leaves a whole horizon."""
    last = length - horizon
    step = int(np.clip((last - train_days) // (MOST_ORIGINS - 1), CLOSEST_ORIGINS_DAYS, max(4 * horizon, 4)))
    return sorted(range(last, train_days - 1, -step)[:MOST_ORIGINS])


def forecast_cases(
    history: History,
    names: Sequence[str],
    train_days: Sequence[int],
    origins: Sequence[int],
    horizon: int,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> pl.DataFrame:
    """A row for each model, training length, origin and genre."""
    runs, cases = list(product(train_days, names, origins)), []
    for done, (days, name, origin) in enumerate(runs):
        progress(done, len(runs))
        seen = history.window(history.start + origin, days)
        outlook = MODELS[name]().fit(seen).predict(seen, Horizon(horizon, PATHS))
        low, high = np.quantile(outlook.paths.sum(axis=2), INTERVAL, axis=0)
        case = {"model": name, "train_days": days, "origin": origin, "genre": history.genres}
        counts = {"forecast": outlook.expected.sum(axis=1), "low": low, "high": high}
        cases.append(pl.DataFrame(case | counts | {"actual": history.counts[:, origin : origin + horizon].sum(axis=1)}))
    return pl.concat(cases)


def score(cases: pl.DataFrame) -> pl.DataFrame:
    miss, actual = pl.col("forecast") - pl.col("actual"), pl.col("actual")
    by_origin = cases.group_by("model", "train_days", "origin", maintain_order=True).agg(
        actual.sum(), apart=miss.abs().sum(), net=miss.sum(), covered=actual.is_between("low", "high").mean()
    )
    scores = by_origin.group_by("model", "train_days", maintain_order=True).agg(
        error=pl.sum("apart") / actual.sum(),
        total_error=pl.col("net").abs().sum() / actual.sum(),
        bias=pl.sum("net") / actual.sum(),
        coverage=pl.mean("covered"),
    )
    return scores.select("model", (pl.col("model") == DEFAULT).alias("default"), pl.exclude("model"))

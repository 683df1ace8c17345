"""Rolling origins: each model sees some days, and is scored on each genre's count over the next ones."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
import polars as pl

from simulator.errors import TwinError
from twin.demand.uploads.history import INTERVAL, History, Horizon
from twin.demand.uploads.models import DEFAULT, MODELS
from twin.notes import note
from twin.options import option

CLOSEST_ORIGINS_DAYS = 4
MOST_ORIGINS = 8
PATHS = 200
TRAIN_DAYS = (15, 30)


def score_models(
    history: History,
    names: Sequence[str],
    train_days: Sequence[int],
    origins: Sequence[int],
    horizon: int,
    progress: Callable[[int, int], None],
) -> tuple[pl.DataFrame, list[int]]:
    """A row for each model and training length, and the origins. Empty `train_days` or `origins` are chosen to fit."""
    room = min(origins, default=history.length - horizon)
    lengths = train_days or [days for days in TRAIN_DAYS if days <= room] or [min(TRAIN_DAYS)]
    chosen = sorted(set(origins)) or choose_origins(history.length, max(lengths), horizon)
    if not chosen or chosen[0] < max(lengths) or chosen[-1] + horizon > history.length:
        raise TwinError(
            f"it has {history.length} whole days, and each origin needs {max(lengths)} before it and {horizon} after. "
            f"Give a longer log, or change {option('train_days')}, {option('horizon')} or {option('origin')}."
        )
    cases = forecast_cases(history, names, lengths, chosen, horizon, progress)
    tested = cases.filter(model=DEFAULT, train_days=lengths[0])["actual"]
    if not tested.sum():
        raise TwinError(f"it has no uploads in the days after the origins. Choose others with {option('origin')}.")
    if tested.sum() < 30 * len(tested):
        note(f"A genre has {tested.sum() / len(tested):.1f} uploads a test, so much of the error is chance.")
    return _score(cases), chosen


def choose_origins(length: int, train_days: int, horizon: int) -> list[int]:
    """Origins, in days from the start, counted back from the last that leaves a whole horizon."""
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


def _score(cases: pl.DataFrame) -> pl.DataFrame:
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

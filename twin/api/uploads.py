"""`twin.fit("uploads", ...)`, `twin.forecast("uploads", ...)` and `twin.backtest("uploads", ...)`."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from simulator.encoding import BYTES_PER_KBIT
from simulator.errors import TwinError
from twin.api.checks import check_choice, naming, saved_folder
from twin.api.frames import takes_table
from twin.demand.model import Saved, State, restoring
from twin.demand.uploads.backtest import score_models
from twin.demand.uploads.genres import ALL, METHODS, Genres, find_genres
from twin.demand.uploads.hawkes import TrendHawkes
from twin.demand.uploads.history import History, Horizon
from twin.demand.uploads.models import DEFAULT, MODELS, SIMPLE
from twin.demand.uploads.summary import forecast_rows, summarise
from twin.inputs.demand.uploads import FEWEST_DAYS, UploadLog, read_uploads
from twin.inputs.demand.view_clock import Clock
from twin.inputs.dialect import Stated
from twin.notes import note, noted
from twin.options import option
from twin.report import uploads as reports
from twin.saved.folders import destination_for, model_kind
from twin.saved.rows import BACKTEST, FORECAST, save

logger = logging.getLogger("twin")

TRAIN_DAYS, HORIZON_DAYS = 90, 14
TOLD_GROWTH = 0.003  # a day
LONGEST_TRAINING_DAYS, LONGEST_HORIZON_DAYS = 730, 365
Day = int | str | date


@dataclass(frozen=True)
class UploadsFit:
    genres: pl.DataFrame  # a row a genre: parameters, checks and attribution
    saved: Saved
    notes: list[str]


@takes_table
def fit(
    path: Path,
    *,
    out: str | Path | None = None,
    columns: Mapping[str, str | int] | None = None,
    dialect: Mapping[str, str | int] | None = None,
    model: str = DEFAULT,
    train_days: int = TRAIN_DAYS,
    genres: str = "auto",
    tag_threshold: int | None = None,
    replace: bool = False,
) -> UploadsFit:
    """Fits the last `train_days` of the log."""
    check_choice("model", model, MODELS)
    destination = destination_for(model_kind("uploads", "genres.csv", "report.html"), out, replace=replace)
    history, found = _recent(path, Stated.of(columns, dialect), train_days, genres, tag_threshold)
    fitted = MODELS[model]().fit(history)
    table = summarise(fitted, history).join(found.main_tags(), "genre", "left", maintain_order="left")
    if "ks_p" in table and (misfits := (table["ks_p"] < 0.01).sum()):
        note(f"The timing of {misfits} of {len(table)} genres departs from the model (rescaled gaps, p < 0.01).")
    about = {"genres": found.names, "genre_method": found.method, "train_days": train_days, "end": history.end}
    expected = fitted.predict(history, Horizon(LONGEST_HORIZON_DAYS)).expected
    ahead = pl.DataFrame({"genre": [ALL, *history.genres], "uploads": np.vstack([expected.sum(axis=0), expected])})
    state = State(fitted.state().values | about, {"tags": found.linked, "forecast": ahead})
    demand = {
        row["genre"]: {
            "uploads_per_day": row["uploads_per_day"],
            "branching": row.get("branching", 0.0),
            "delay_hours": row.get("delay_hours", 24.0),
        }
        for row in table.to_dicts()
    }
    saved = Saved("uploads", model, state, {"genres": demand})
    if destination:
        report = reports.fit_report(table, reports.basis(path, model, found, history), noted())
        destination.save(saved.files() | {"genres.csv": table, "report.html": report})
    return UploadsFit(table, saved, noted())


@takes_table
def forecast(
    path: Path,
    *,
    model: str | Path = DEFAULT,
    horizon: int = HORIZON_DAYS,
    ladder_kbps: str | Sequence[float] | None = None,
    duration_s: float | None = None,
    out: str | Path | bool | None = None,
    columns: Mapping[str, str | int] | None = None,
    dialect: Mapping[str, str | int] | None = None,
    train_days: int | None = None,
    genres: str = "auto",
    tag_threshold: int | None = None,
    replace: bool = False,
) -> pl.DataFrame:
    """A row a genre and day, with `all` for their sum. `low` and `high` bound 80 %. Only `out` writes files.

    With a ladder and the mean length of an upload, it adds the storage that the uploads so far need.
    """
    upload_gb = _upload_gb(ladder_kbps, duration_s)
    _check_days("horizon", horizon, 1, LONGEST_HORIZON_DAYS)
    folder = saved_folder(model, MODELS)
    destination = destination_for(FORECAST, out or False, "uploads-forecast", replace=replace)
    if folder is None:
        days = TRAIN_DAYS if train_days is None else train_days
        history, found = _recent(path, Stated.of(columns, dialect), days, genres, tag_threshold)
        name, fitted = str(model), MODELS[str(model)]().fit(history)
    else:
        if train_days is not None or genres != "auto" or tag_threshold is not None:
            raise TwinError("A saved model has its own training days and genres. Give those to `twin fit uploads`.")
        with restoring(folder, "uploads") as saved:
            name, fitted, about = saved.name, MODELS[saved.name].restore(saved.state), saved.state.values
            found = Genres(tuple(about["genres"]), saved.state.tables["tags"], about["genre_method"])
            days, end = int(about["train_days"]), int(about["end"])
        log = _read(path, Stated.of(columns, dialect))
        history = _history(path, log, found).window(log.end, days)
        if log.end < end:
            note("The model was fitted on later days than this log's last, so this is no true forecast.")
        elif log.end > end + 7:
            note(f"The model was fitted {log.end - end} days before this log ends. Fit it again to follow them.")
    rows = forecast_rows(fitted, history, horizon)
    if upload_gb:
        ends = ("", "_low", "_high")
        rows = rows.with_columns(**{f"storage_gb{end}": upload_gb * pl.col(f"cumulative{end}") for end in ends})
    if isinstance(fitted, TrendHawkes) and (growth := fitted.service.growth) >= TOLD_GROWTH:
        note(
            f"Uploads have been growing by about {growth:.1%} a day. The forecast lets that fade within weeks, so it "
            "will be too low if growth goes on."
        )
    if horizon > history.length:
        note(f"The forecast reaches further than the {history.length} days that it rests on.")
    if destination:
        report = reports.forecast_report(rows, history, reports.basis(path, name, found, history), noted())
        save(destination, rows, report)
    return rows


@takes_table
def backtest(
    path: Path,
    *,
    model: str | Path | None = None,
    horizon: int = HORIZON_DAYS,
    train_days: int | Sequence[int] = (),
    origin: Day | Sequence[Day] = (),
    out: str | Path | None = None,
    columns: Mapping[str, str | int] | None = None,
    dialect: Mapping[str, str | int] | None = None,
    genres: str = "auto",
    tag_threshold: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> pl.DataFrame:
    """Every model, or `model` beside the default and the simple ones. An `origin` is a date, or days from the start."""
    _check_days("horizon", horizon, 1, LONGEST_HORIZON_DAYS)
    asked = sorted({train_days} if isinstance(train_days, int) else set(train_days))
    for days in asked:
        _check_days("train_days", days, FEWEST_DAYS, LONGEST_TRAINING_DAYS)
    destination = destination_for(BACKTEST, out, replace=True)
    log = _read(path, Stated.of(columns, dialect))
    if model is not None and (folder := saved_folder(model, MODELS)):
        with restoring(folder, "uploads") as saved:
            model = saved.name
        check_choice("model", model, MODELS)
        note(f"{folder} may have seen the test days, so `{model}` is fitted afresh at each origin.")
    names = list(MODELS if model is None else dict.fromkeys([DEFAULT, str(model), *SIMPLE]))
    found = _genres(log, genres, tag_threshold)
    history = _history(path, log, found)
    clock = Clock(log.start, step_days=1, dated=True)
    origins = [clock.step_at(day) for day in ([origin] if isinstance(origin, Day) else origin)]
    with naming(path):
        rows, chosen = score_models(history, names, asked, origins, horizon, progress)
    tests = f"each genre's count over {horizon} days, from day {', '.join(map(str, chosen))}"
    logger.info("Testing on %s.", tests)
    if destination:
        basis = {"Log": path.name, "Genres": f"{len(found.names)}, {found.method}", "Test": tests}
        save(destination, rows, reports.backtest_report(rows, basis, noted()))
    return rows


def _recent(path: Path, stated: Stated, days: int, method: str, threshold: int | None) -> tuple[History, Genres]:
    """The last `days` of the log, and the genres of the whole log."""
    _check_days("train_days", days, FEWEST_DAYS, LONGEST_TRAINING_DAYS)
    log = _read(path, stated)
    found = _genres(log, method, threshold)
    history = _history(path, log, found).window(log.end, days)
    logger.info(
        "Using the last %d days: %s of %s uploads.", history.length, f"{len(history.rows):,}", f"{len(log.rows):,}"
    )
    return history, found


def _read(path: Path, stated: Stated) -> UploadLog:
    log = read_uploads(path, stated)
    note(*log.notes)
    return log


def _genres(log: UploadLog, method: str, threshold: int | None) -> Genres:
    check_choice("genres", method, METHODS)
    if threshold is not None and (threshold < 1 or method != "auto"):
        raise TwinError(
            f"{option('tag_threshold')} prunes the tag graph. Make it 1 or more, and leave {option('genres')} out."
        )
    found = find_genres(log.rows["tags"], method, threshold)
    logger.info("Genres: %d, %s.", len(found.names), found.method)
    return found


def _history(path: Path, log: UploadLog, genres: Genres) -> History:
    rows = log.rows.drop("tags").with_columns(genre=genres.of(log.rows["tags"]))
    if strays := rows["genre"].null_count():
        if strays == len(rows):
            raise TwinError(f"{path}: no upload has a genre that the model knows. Fit a model to this log.")
        note(f"Left out {strays:,} uploads of genres that the model does not know.")
    return History(rows.drop_nulls("genre"), genres.names, log.start, log.end).window(log.end, log.end - log.start)


def _upload_gb(ladder_kbps: str | Sequence[float] | None, duration_s: float | None) -> float | None:
    """The size of one upload at every rung."""
    if ladder_kbps is None and duration_s is None:
        return None
    if ladder_kbps is None or duration_s is None:
        raise TwinError(f"Storage needs both {option('ladder_kbps')} and the uploads' mean {option('duration_s')}.")
    rungs = pl.Series(
        ladder_kbps.split(",") if isinstance(ladder_kbps, str) else [*map(str, ladder_kbps)], dtype=pl.String
    )
    kbps = rungs.str.strip_chars().cast(pl.Float64, strict=False).to_numpy()
    if not len(kbps) or not (np.isfinite(kbps) & (kbps > 0)).all():
        raise TwinError(f"{option('ladder_kbps', ladder_kbps)}: give each rung's kbit/s, such as 400,1200,3000.")
    if not 0 < duration_s < np.inf:
        raise TwinError(f"{option('duration_s', duration_s)}: give a number of seconds above 0.")
    return float(BYTES_PER_KBIT * kbps.sum() * duration_s / 1e9)


def _check_days(name: str, days: int, fewest: int, most: int) -> None:
    if not isinstance(days, int) or not fewest <= days <= most:
        raise TwinError(f"{option(name, days)}: give a whole number of days from {fewest} to {most}.")

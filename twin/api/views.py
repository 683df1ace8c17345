"""`twin.fit("views", ...)`, `twin.forecast("views", ...)` and `twin.backtest("views", ...)`."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from dataclasses import replace as replaced
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from simulator.arrays import Floats
from simulator.errors import TwinError
from twin.api.demand import check_model, checked_days
from twin.api.frames import takes_table
from twin.api.notes import note
from twin.demand.model import Saved, restoring
from twin.demand.views import DEFAULT, MODELS
from twin.demand.views.backtest import replay, score
from twin.demand.views.panel import WEEK_DAYS, Panel
from twin.inputs.demand.view_clock import Clock
from twin.inputs.demand.view_series import MOST_CELLS, Counting, read_view_series
from twin.inputs.dialect import Stated
from twin.options import option
from twin.report.views import CHARTED, describe, fit_report, forecast_report, scores_report
from twin.saved.folders import destination_for, model_kind
from twin.saved.rows import BACKTEST, FORECAST, save
from twin.section import nearest

HORIZON_DAYS = 28
SLOW, SAMPLE = ("arima", "hip"), 100  # fitted video by video
logger = logging.getLogger("twin")


@dataclass(frozen=True)
class ViewsFit:
    name: str
    model: Any
    demand: dict[str, Any]  # the scenario's `demand` keys that the data implies
    basis: dict[str, str]
    notes: list[str]


@takes_table
def fit(
    path: Path,
    *,
    out: str | Path | None = None,
    model: str = DEFAULT,
    horizon: float = HORIZON_DAYS,
    window: float | None = None,
    replace: bool = False,
    columns: Mapping[str, str | int] | None = None,
    dialect: Mapping[str, str | int] | None = None,
    driver: str | None = None,
    attributes: str | Path | None = None,
    cumulative: bool | None = None,
    absent_is_zero: bool | None = None,
    unfinished: bool | None = None,
) -> ViewsFit:
    from twin.demand.views.implied_demand import implied_demand

    fresh = _new(model, horizon, window)
    destination = destination_for(model_kind("report.html"), out, replace=replace)
    counting = Counting(cumulative, absent_is_zero, unfinished)
    panel, clock, notes = _read(path, Stated.of(columns, dialect), driver, attributes, counting)
    fitted = ViewsFit(model, fresh.fit(panel), implied_demand(panel), describe(path.name, panel, clock, model), notes)
    _note_limits(notes, fresh, panel, 0)
    if destination:
        saved = Saved("views", model, fresh.state(), fitted.demand)
        destination.save(saved.files() | {"report.html": fit_report(panel, fitted.basis, notes)})
    return fitted


@takes_table
def forecast(
    path: Path,
    *,
    model: str | Path = DEFAULT,
    horizon: float = HORIZON_DAYS,
    window: float | None = None,
    out: str | Path | bool | None = None,
    replace: bool = False,
    columns: Mapping[str, str | int] | None = None,
    dialect: Mapping[str, str | int] | None = None,
    driver: str | None = None,
    attributes: str | Path | None = None,
    cumulative: bool | None = None,
    absent_is_zero: bool | None = None,
    unfinished: bool | None = None,
) -> pl.DataFrame:
    """`model` is a name or a saved folder. A row for each video and step: `video`, `day`, `views`, `low`, `high`."""
    check_model(model)
    named = model in list(MODELS) or not Path(model).exists()
    name, chosen = (str(model), _new(str(model), horizon, window)) if named else _restore(Path(model))
    destination = destination_for(FORECAST, out or False, "views-forecast", replace=replace)
    counting = Counting(cumulative, absent_is_zero, unfinished)
    panel, clock, notes = _read(path, Stated.of(columns, dialect), driver, attributes, counting)
    steps = _steps(panel, horizon)
    panel, behind = _aligned(panel, clock, notes)
    ahead = (chosen.fit(panel) if named else chosen).predict(panel, steps)
    _note_limits(notes, chosen, panel, steps)
    _note_stale(notes, panel, ahead.mean)
    rows = pl.DataFrame(
        {
            "video": pl.Series(panel.videos).gather(np.repeat(np.arange(len(panel.videos)), steps)),
            "day": clock.labels((panel.steps - behind[:, None] + np.arange(steps)).ravel()),
            "views": ahead.mean.ravel().round(2),
            "low": ahead.low.ravel().round(2),
            "high": ahead.high.ravel().round(2),
        }
    )
    if destination:
        basis = describe(path.name, panel, clock, name)
        save(destination, rows, forecast_report(panel, clock, ahead, rows, basis, notes))
    return rows


@takes_table
def backtest(
    path: Path,
    *,
    origin: float | str | date | None = None,
    horizon: float | None = None,
    rolling: float | None = None,
    window: float | None = None,
    sample: int = SAMPLE,
    out: str | Path | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    columns: Mapping[str, str | int] | None = None,
    dialect: Mapping[str, str | int] | None = None,
    driver: str | None = None,
    attributes: str | Path | None = None,
    cumulative: bool | None = None,
    absent_is_zero: bool | None = None,
    unfinished: bool | None = None,
) -> pl.DataFrame:
    """`origin` is the first day forecast. Models are refitted every `rolling` days, and slow ones get a `sample`."""
    if sample < 0:
        raise TwinError(f"{option('sample', sample)}: give a number of videos, or 0 to leave the slow models out.")
    destination = destination_for(BACKTEST, out, replace=True)
    counting = Counting(cumulative, absent_is_zero, unfinished)
    panel, clock, notes = _read(path, Stated.of(columns, dialect), driver, attributes, counting)
    start, steps = _split(path, panel, clock, origin, horizon, notes)
    refit_steps = steps if rolling is None else _steps(panel, rolling, "rolling")
    known = ~np.isnan(panel.views)
    scored = np.flatnonzero(known[:, :start].any(axis=1) & known[:, start : start + steps].any(axis=1))
    if not len(scored):
        raise TwinError(
            f"{path}: no video has views both before and after the origin. Choose another {option('origin')}."
        )
    if unscored := len(known) - len(scored):
        note(notes, f"{unscored:,} videos have no views before the origin, or none after it, and are not scored.")
    few = np.sort(np.random.default_rng(0).permutation(scored)[:sample])
    records = []
    for done, name in enumerate(names := [name for name in MODELS if sample or name not in SLOW]):
        progress(done, len(names))
        model = _new(name, refit_steps * panel.step_days, window if name == "wavelet" else None)
        given, rows = (panel.take(few), np.arange(len(few))) if name in SLOW else (panel, scored)
        ahead = replay(model, given, start, steps, refit_steps)
        records.append(
            {"model": name, "default": name == DEFAULT, "videos": len(rows)} | score(ahead, given, start, rows)
        )
        if name == DEFAULT:
            _note_limits(notes, model, panel, refit_steps)
            if 0 < len(few) < len(scored):
                _note_sample(notes, len(few), score(ahead, panel, start, few))
    scores = pl.DataFrame(records)
    basis = describe(path.name, panel.until(start), clock, "see the table") | {
        "Test": f"{steps:,} steps from {clock.labels(np.array([start]))[0]}, forecast {refit_steps:,} at a time"
    }
    logger.info("Training on %s; testing on %s.", basis["History"], basis["Test"])
    if destination:
        save(destination, scores, scores_report(scores, basis, notes))
    return scores


def _new(name: str, horizon: float, window: float | None) -> Any:
    if name not in list(MODELS):
        raise TwinError(f"There is no model `{name}`. {nearest(name, list(MODELS))}")
    if window is not None and name != "wavelet":
        raise TwinError(
            f"{option('window')} is a setting of the wavelet network. "
            f"Add {option('model', 'wavelet')}, or leave it out."
        )
    if window is not None:
        return MODELS[name](window_days=checked_days(window, "window"))
    return MODELS[name](horizon_days=checked_days(horizon, "horizon")) if name == DEFAULT else MODELS[name]()


def _restore(folder: Path) -> tuple[str, Any]:
    with restoring(folder, "views") as saved:
        return saved.name, MODELS[saved.name].restore(saved.state)


def _read(
    path: Path, stated: Stated, driver: str | None, attributes: str | Path | None, counting: Counting
) -> tuple[Panel, Clock, list[str]]:
    series = read_view_series(path, stated, counting, driver=driver, attributes=attributes)
    notes: list[str] = []
    note(notes, *series.notes)
    return Panel(**series.arrays), series.clock, notes


def _steps(panel: Panel, days: float, name: str = "horizon") -> int:
    steps = panel.steps_in(checked_days(days, name))
    if steps * len(panel.videos) > MOST_CELLS:
        raise TwinError(f"{option} {days:g}: that is over {MOST_CELLS:,} forecasts. Give fewer days.")
    return steps


def _split(
    path: Path, panel: Panel, clock: Clock, origin: float | str | date | None, horizon: float | None, notes: list[str]
) -> tuple[int, int]:
    """The first step that is tested, and the number of steps.

    By default the last 28 days are tested, or the last third of a short file.
    """
    steps = _steps(panel, HORIZON_DAYS if horizon is None else horizon)
    if origin is None and horizon is None:
        steps = min(steps, max(1, panel.steps // 3))
    start = panel.steps - steps if origin is None else clock.step_at(origin)
    if not 0 < start < panel.steps:
        first, last = clock.labels(np.array([0, panel.steps - 1]))
        raise TwinError(
            f"{path}: its views run from {first} to {last}, and a backtest needs some on each side of the origin. "
            f"Give an {option('origin')} between them, or a shorter {option('horizon')}."
        )
    if horizon is not None and start + steps > panel.steps:
        note(notes, f"The file ends {panel.steps - start:,} steps after the origin, so only those are scored.")
    return start, min(steps, panel.steps - start)


def _aligned(panel: Panel, clock: Clock, notes: list[str]) -> tuple[Panel, Any]:
    """Where days count from each upload, a younger video ends sooner. Shift it to the end, and say by how much."""
    known = ~np.isnan(panel.views)
    behind = known[:, ::-1].argmax(axis=1)
    if unknown := (~known.any(axis=1)).sum():
        note(notes, f"{unknown:,} videos have no known views, and are forecast none.")
    if clock.dated or known.argmax(axis=1).any() or not behind.any():
        return panel, np.zeros_like(behind)
    note(notes, "All videos start on one day, so days were read as ages. Each forecast follows its video's last day.")
    sources = np.arange(panel.steps) - behind[:, None]
    views, driver = (
        None if series is None else np.where(sources < 0, np.nan, np.take_along_axis(series, sources, axis=1))
        for series in (panel.views, panel.driver)
    )
    assert views is not None
    return replaced(panel, views=views, driver=driver), behind


def _note_stale(notes: list[str], panel: Panel, ahead: Floats) -> None:
    """A deleted video would otherwise be forecast as if it still played, and nobody told."""
    known = ~np.isnan(panel.views)
    stale = known.any(axis=1) & ~known[:, -max(2, panel.steps_in(WEEK_DAYS)) :].any(axis=1)
    if ahead[stale].sum():
        note(
            notes,
            f"{stale.sum():,} videos have no count in the last week, such as {panel.videos[stale][0]}, yet make up "
            f"{100 * ahead[stale].sum() / ahead.sum():.1f} % of the forecast. "
            f"If they are gone, add {option('absent_is_zero', True)}.",
        )


def _note_limits(notes: list[str], model: Any, panel: Panel, steps: int) -> None:
    if not isinstance(model, MODELS[DEFAULT]):
        return
    if not model.longest_lead:
        note(notes, f"There is too little data to train {DEFAULT}, so it gives each video's recent level.")
    elif steps > model.longest_lead:
        note(notes, f"The model has learnt to see {model.longest_lead:,} steps ahead. Later ones are less certain.")


def _note_sample(notes: list[str], videos: int, ours: dict[str, float | None]) -> None:
    ours_text = ", ".join(f"{name.replace('_', ' ')} {ours[name] or 0:.4f}" for name in CHARTED)
    note(
        notes,
        f"Slow models are scored on {videos:,} random videos ({option('sample')}). "
        f"On those, {DEFAULT} has {ours_text}.",
    )

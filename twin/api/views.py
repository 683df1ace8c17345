"""`twin.fit("views", ...)`, `twin.forecast("views", ...)` and `twin.backtest("views", ...)`."""

import functools
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from dataclasses import replace as replaced
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from simulator.arrays import Floats, Ints
from simulator.errors import TwinError
from twin.api.checks import check_choice, checked_days, naming, saved_folder
from twin.api.frames import Frame, Options, as_file, takes_table
from twin.demand.model import Saved, restoring
from twin.demand.views import DEFAULT, MODELS
from twin.demand.views.backtest import choose_period, score_models
from twin.demand.views.outlook import outlook_of
from twin.demand.views.panel import WEEK_DAYS, Panel
from twin.inputs.demand.planned_driver import read_planned_driver
from twin.inputs.demand.view_clock import Clock
from twin.inputs.demand.view_series import MOST_CELLS, Counting, read_view_series
from twin.inputs.dialect import Stated
from twin.notes import note, noted
from twin.options import option
from twin.report.backtest import backtest_report
from twin.report.views import CHARTED, describe, fit_report, forecast_report, verdict
from twin.saved.folders import destination_for, model_kind
from twin.saved.rows import BACKTEST, VIEWS_FORECAST, save

HORIZON_DAYS = 28
logger = logging.getLogger("twin")


@dataclass(frozen=True)
class ViewsFit:
    name: str
    model: Any
    demand: dict[str, Any]  # the scenario's `demand` keys that the data implies
    basis: dict[str, str]
    notes: list[str]


class Tables(NamedTuple):
    """Those of a forecast."""

    asked: pl.DataFrame  # one of the next two
    videos: pl.DataFrame
    totals: pl.DataFrame
    related: pl.DataFrame | None  # the videos that the wavelet network followed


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
    destination = destination_for(model_kind("views", "report.html"), out, replace=replace)
    counting = Counting(cumulative, absent_is_zero, unfinished)
    panel, clock = _read(path, Stated.of(columns, dialect), driver, attributes, counting)
    fitted = ViewsFit(model, fresh.fit(panel), implied_demand(panel), describe(path.name, panel, clock, model), noted())
    if model == DEFAULT:
        fresh.note_limits(0)
    if destination:
        after = {"next_day": clock.later(panel.steps).start_day, "step_days": panel.step_days, "dated": clock.dated}
        state = fresh.state().with_tables(history=_aligned(panel, clock)[0].table(), clock=pl.DataFrame([after]))
        saved = Saved("views", model, state, fitted.demand)
        destination.save(saved.files() | {"report.html": fit_report(panel, fitted.basis, noted())})
    return fitted


@takes_table
def forecast_tables(
    path: Path,
    *,
    model: str | Path = DEFAULT,
    horizon: float = HORIZON_DAYS,
    totals: bool = False,
    plan: str | Path | Frame | None = None,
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
) -> Tables:
    """A row for each video and step: `video`, `day`, `views`, `low`, `high`. With `totals`, a row a step for them all.

    `model` is a name or a saved folder. `plan` is a table of the driver's coming values, for `hip`.
    """
    if folder := saved_folder(model, MODELS):
        with restoring(folder, "views") as saved:
            name, chosen = saved.name, MODELS[saved.name].restore(saved.state)
    else:
        name, chosen = str(model), _new(str(model), horizon, window)
    destination = destination_for(VIEWS_FORECAST, out or False, "views-forecast", replace=replace)
    counting, stated = Counting(cumulative, absent_is_zero, unfinished), Stated.of(columns, dialect)
    driving = driver or stated.columns.get("driver")
    if plan is not None and (name != "hip" or not driving):
        raise TwinError(f"{option('plan')} needs {option('model', 'hip')}, and its column as {option('driver')}.")
    panel, clock = _read(path, stated, driver, attributes, counting)
    steps, given, related = _steps(panel, horizon), [], None
    panel, behind = _aligned(panel, clock)
    if plan is not None and driving:
        with as_file(plan, "plan") as file:
            given = [
                read_planned_driver(file, stated, driving, panel.videos.tolist(), clock, panel.steps - behind, steps)
            ]
    fitted = chosen if folder else chosen.fit(panel)
    if name == "wavelet":
        ahead, related = fitted.explain(panel, steps)
    else:
        ahead = fitted.predict(panel, steps, *given)
    if name == DEFAULT:
        chosen.note_limits(steps)
    _note_stale(panel, ahead.mean)
    rows = pl.DataFrame(
        {
            "video": pl.Series(panel.videos).gather(np.repeat(np.arange(len(panel.videos)), steps)),
            "day": clock.labels((panel.steps - behind[:, None] + np.arange(steps)).ravel()),
            "views": ahead.mean.ravel().round(2),
            "low": ahead.low.ravel().round(2),
            "high": ahead.high.ravel().round(2),
        }
    )
    outlook = outlook_of(panel, ahead)
    if given:  # a planned rise is no reason to doubt the service's course
        outlook = replaced(outlook, spreads=outlook_of(panel, fitted.predict(panel, steps)).spreads)
    sums = outlook.totals(clock.labels(panel.steps + np.arange(steps)))
    if destination:
        basis = describe(path.name, panel, clock, name)
        report = forecast_report(panel, clock, ahead, (rows, sums, related), basis, noted())
        save(destination, rows, report, totals=sums, related=related)
    return Tables(sums if totals else rows, rows, sums, related)


def _asked_table(function: Callable[Options, Tables]) -> Callable[Options, pl.DataFrame]:
    @functools.wraps(function)
    def call(*arguments: Options.args, **options: Options.kwargs) -> pl.DataFrame:
        return function(*arguments, **options).asked

    return call


forecast = _asked_table(forecast_tables)


@takes_table
def backtest(
    path: Path,
    *,
    origin: float | str | date | None = None,
    horizon: float | None = None,
    rolling: float | None = None,
    window: float | None = None,
    sample: int = 100,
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
    panel, clock = _read(path, Stated.of(columns, dialect), driver, attributes, counting)
    steps = _steps(panel, HORIZON_DAYS if horizon is None else horizon)
    with naming(path):
        start, steps = choose_period(panel, clock, origin, steps, is_asked=horizon is not None)
    refit_steps = steps if rolling is None else _steps(panel, rolling, "rolling")
    models = {name: _new(name, refit_steps * panel.step_days, window if name == "wavelet" else None) for name in MODELS}
    with naming(path):
        scores = score_models(models, panel, start, steps, refit_steps, sample, progress)
    basis = describe(path.name, panel.until(start), clock, "see the table") | {
        "Test": f"{steps:,} steps from {clock.labels(np.array([start]))[0]}, forecast {refit_steps:,} at a time"
    }
    logger.info("Training on %s; testing on %s.", basis["History"], basis["Test"])
    if destination:
        report = backtest_report("Views backtest", scores, CHARTED, answer=verdict(scores), basis=basis, notes=noted())
        save(destination, scores, report)
    return scores


def _new(name: str, horizon: float, window: float | None) -> Any:
    check_choice("model", name, MODELS)
    if window is not None and name != "wavelet":
        raise TwinError(
            f"{option('window')} is a setting of the wavelet network. "
            f"Add {option('model', 'wavelet')}, or leave it out."
        )
    if window is not None:
        return MODELS[name](window_days=checked_days(window, "window"))
    return MODELS[name](horizon_days=checked_days(horizon, "horizon")) if name == DEFAULT else MODELS[name]()


def _read(
    path: Path, stated: Stated, driver: str | None, attributes: str | Path | None, counting: Counting
) -> tuple[Panel, Clock]:
    series = read_view_series(path, stated, counting, driver=driver, attributes=attributes)
    note(*series.notes)
    return Panel(**series.arrays), series.clock


def _steps(panel: Panel, days: float, name: str = "horizon") -> int:
    steps = panel.steps_in(checked_days(days, name))
    if steps * len(panel.videos) > MOST_CELLS:
        raise TwinError(f"{option(name, days)}: that is over {MOST_CELLS:,} forecasts. Give fewer days.")
    return steps


def _aligned(panel: Panel, clock: Clock) -> tuple[Panel, Ints]:
    """The panel with all videos ending together, and each one's shift. Where days are ages, the young end sooner."""
    known = ~np.isnan(panel.views)
    behind = known[:, ::-1].argmax(axis=1)
    if unknown := (~known.any(axis=1)).sum():
        note(f"{unknown:,} videos have no known views, and are forecast none.")
    if clock.dated or known.argmax(axis=1).any() or not behind.any():
        return panel, np.zeros_like(behind)
    note("All videos start on one day, so days were read as ages. Each forecast follows its video's last day.")
    sources = np.arange(panel.steps) - behind[:, None]
    views, driver = (
        None if series is None else np.where(sources < 0, np.nan, np.take_along_axis(series, sources, axis=1))
        for series in (panel.views, panel.driver)
    )
    assert views is not None
    return replaced(panel, views=views, driver=driver), behind


def _note_stale(panel: Panel, ahead: Floats) -> None:
    """Tell the user of videos whose counts have stopped. They may be deleted, yet are forecast as if they played."""
    known = ~np.isnan(panel.views)
    stale = known.any(axis=1) & ~known[:, -max(2, panel.steps_in(WEEK_DAYS)) :].any(axis=1)
    if ahead[stale].sum():
        note(
            f"{stale.sum():,} videos have no count in the last week, such as {panel.videos[stale][0]}, yet make up "
            f"{100 * ahead[stale].sum() / ahead.sum():.1f} % of the forecast. "
            f"If they are gone, add {option('absent_is_zero', True)}.",
        )

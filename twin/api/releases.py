"""`twin.fit`, `twin.forecast` and `twin.backtest` for new releases."""

import logging
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime
from pathlib import Path

import polars as pl

from simulator.errors import TwinError
from simulator.units import DAY_S
from twin.api.checks import check_choice, checked_days, naming, saved_folder
from twin.api.frames import takes_table
from twin.demand.model import Saved, restoring
from twin.demand.releases import DEFAULT, MODELS
from twin.demand.releases.calibrated import FEWEST_TITLES, Calibrated
from twin.demand.releases.columns import filled_in_later, screen
from twin.demand.releases.standing import period_of, ranked
from twin.inputs.demand.releases import read_catalogue
from twin.inputs.dialect import Stated
from twin.inputs.names import column_key
from twin.notes import note, noted
from twin.options import option
from twin.report import releases as report
from twin.saved.folders import destination_for, model_kind
from twin.saved.rows import BACKTEST, FORECAST, save
from twin.section import nearest

RELIABLE_TITLES = 200
Names = str | Sequence[str]
ORDER = ("release", "title", "views")
logger = logging.getLogger("twin")


class _Titles:
    """A catalogue's titles, `known` with views and `coming` without, and the `basis` that a report states."""

    def __init__(self, path: Path, stated: Stated, features: Names, ignore: Names, *, needs_views: bool = True) -> None:
        catalogue = read_catalogue(path, stated, _listed(ignore), needs_views=needs_views)
        self.path, self.trusted = path, [column_key(name) for name in _listed(features)]
        self.basis = {"Catalogue": path.name}
        for name in set(self.trusted) - set(catalogue.titles.columns):
            raise TwinError(f"{path}: no metadata column {name!r} to use. {nearest(name, catalogue.titles.columns)}")
        # The models draw rows and columns by their places, so the file's order must not reach them.
        titles = catalogue.titles.select(sorted(catalogue.titles.columns)).sort(*ORDER, pl.exclude(ORDER))
        self.known = titles.drop_nulls("views")
        self.coming = titles.filter(pl.col("views").is_null())
        note(*catalogue.notes)

    def check_history(self) -> None:
        if len(self.known) < FEWEST_TITLES:
            raise TwinError(f"{self.path}: {len(self.known)} titles have views. Give at least {FEWEST_TITLES}.")
        if not ranked(self.known)["hot"].any():
            raise TwinError(f"{self.path}: too many titles have the same views for any to be hot. Check that column.")
        if len(self.known) < RELIABLE_TITLES:
            note(f"Only {len(self.known)} titles have views, so the chances are rough.")
        self.basis["Hot"] = f"The top 20 % by views among titles of the same {period_of(self.known['release'])}"

    def describe(self, kinds: Mapping[str, str], refused: Mapping[str, str]) -> None:
        self.basis["Columns used"] = ", ".join(f"{name} ({kind})" for name, kind in kinds.items())
        logger.info(
            f"Using %s. Add {option('ignore', 'COLUMN')} for any not known before release.", self.basis["Columns used"]
        )
        note(*(f"Left out `{name}`, which {why}. {option('features', name)} uses it." for name, why in refused.items()))

    def fitted(self, name: str, windows_days: Sequence[float] | None) -> Calibrated:
        check_choice("model", name, MODELS)
        if windows_days is not None and name != "hybrid":
            raise TwinError(f"Training windows are the hybrid's. Add {option('model', 'hybrid')}, or leave them out.")
        self.check_history()
        kinds, refused = screen(self.known, self.coming, self.trusted)
        self.describe(kinds, refused)
        settings = {} if windows_days is None else {"windows_days": _windows(windows_days)}
        return MODELS[name](kinds=kinds, **settings).fit(self.known)

    def restored(self, folder: Path) -> Calibrated:
        with restoring(folder, "releases") as saved:
            model = MODELS[saved.name].restore(saved.state)
        if missing := [name for name in model.encoder.kinds if name not in self.coming]:
            raise TwinError(
                f"{self.path}: {folder} was fitted with the columns {', '.join(missing)}. "
                f"Add them, even if empty, or fit it again with {option('ignore')}."
            )
        self.describe(model.encoder.kinds, {})
        for name, why in filled_in_later(self.known, self.coming, model.encoder.kinds).items():
            note(f"`{name}` {why}. Fit again with {option('ignore', name)}.")
        return model


@takes_table
def fit(
    path: Path,
    *,
    out: str | Path | None = None,
    columns: Mapping[str, str | int] | None = None,
    dialect: Mapping[str, str | int] | None = None,
    model: str = DEFAULT,
    features: Names = (),
    ignore: Names = (),
    windows_days: Sequence[float] | None = None,
    replace: bool = False,
) -> Calibrated:
    """`features` are columns to use although they look like ids or outcomes."""
    destination = destination_for(model_kind("releases"), out, replace=replace)
    titles = _Titles(path, Stated.of(columns, dialect), features, ignore)
    fitted = titles.fitted(model, windows_days)
    if destination:
        if len(titles.coming):
            logger.info("Kept the %s titles without views, for a scenario to release.", f"{len(titles.coming):,}")
        destination.save(Saved("releases", model, fitted.state().with_tables(coming=titles.coming)).files())
    return fitted


@takes_table
def forecast(
    path: Path,
    *,
    model: str | Path = DEFAULT,
    out: str | Path | bool | None = None,
    columns: Mapping[str, str | int] | None = None,
    dialect: Mapping[str, str | int] | None = None,
    features: Names = (),
    ignore: Names = (),
    horizon: float | None = None,
    replace: bool = False,
) -> pl.DataFrame:
    """A row for each title without views, likeliest first. `model` is a name or a saved folder.

    With `horizon`, only titles due within that many days of the last one that has views.
    """
    folder = saved_folder(model, MODELS)
    horizon = None if horizon is None else checked_days(horizon, "horizon")
    destination = destination_for(FORECAST, out or False, "releases-forecast", replace=replace)
    titles = _Titles(path, Stated.of(columns, dialect), features, ignore, needs_views=folder is None)
    if titles.coming.is_empty():
        raise TwinError(f"{path}: every title has views. Add the titles to forecast, with their views left empty.")
    fitted = titles.restored(folder) if folder else titles.fitted(str(model), None)
    coming = titles.coming
    if horizon is not None:
        ahead = pl.col("release") - pl.lit(fitted.known(titles.known)["release"].max())
        coming = coming.filter(ahead.dt.total_seconds() <= horizon * DAY_S)
        if coming.is_empty():
            raise TwinError(
                f"{path}: no title is due within {horizon:g} days. Lengthen {option('horizon')} or leave it out."
            )
        if beyond := len(titles.coming) - len(coming):
            note(f"Left out {beyond:,} of the titles for lying beyond the horizon.")
    rows = (
        coming.select("title", "release", hot_chance=fitted.predict(titles.known, coming))
        .with_columns(hot=pl.col("hot_chance") >= fitted.threshold)
        .sort("hot_chance", descending=True, maintain_order=True)
    )
    if destination:
        basis = titles.basis | {"Model": Path(model).name}
        save(destination, rows, report.forecast_report(rows, fitted.threshold, basis, noted()))
    return rows


@takes_table
def backtest(
    path: Path,
    *,
    columns: Mapping[str, str | int] | None = None,
    dialect: Mapping[str, str | int] | None = None,
    features: Names = (),
    ignore: Names = (),
    origin: str | int | date | Sequence[str | int | date] = (),
    compare: Names = (),
    windows_days: Sequence[float] | None = None,
    out: str | Path | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> pl.DataFrame:
    """Each `origin`, a date or a year, starts a fold. `compare` adds the paper's comparisons."""
    from twin.demand.releases.backtest import COMPARISONS, make_folds, make_trials, run_trials

    compare = [name.strip() for names in _listed(compare) for name in names.split(",")]
    for name in compare:
        check_choice("compare", name, COMPARISONS)
    starts = [
        _origin(part)
        for given in ([origin] if isinstance(origin, str | int | date) else origin)
        for part in str(given).split(",")
    ]
    windows = None if windows_days is None else _windows(windows_days)
    destination = destination_for(BACKTEST, out, replace=True)
    titles = _Titles(path, Stated.of(columns, dialect), features, ignore)
    if len(titles.coming):
        note(f"Left out {len(titles.coming):,} of the titles for having no views.")
    titles.check_history()
    with naming(path):
        folds = make_folds(titles.known, starts, titles.trusted)
    refused = {name: why for fold in folds for name, why in fold.refused.items()}
    titles.describe(folds[-1].kinds, refused)
    titles.basis["Folds"] = "; ".join(
        f"{len(fold.test):,} titles from {fold.start:%Y-%m-%d} ({fold.hot.sum():,} hot), after {len(fold.train):,}"
        for fold in folds
    )
    logger.info("Testing %s.", titles.basis["Folds"])
    rows, losses = run_trials(folds, make_trials(folds, compare, windows), progress)
    if destination:
        save(destination, rows, report.backtest_report(rows, losses, titles.basis, noted()))
    return rows


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _origin(text: str) -> datetime:
    text = text.strip()
    try:
        return datetime.fromisoformat(f"{text}-01-01" if len(text) == 4 else text).replace(tzinfo=None)
    except ValueError:
        raise TwinError(f"The origin {text!r} is not a date. Write it as 2023-01-01, or as a year.") from None


def _windows(days: Sequence[float]) -> tuple[float, float]:
    if len(days) != 2 or not all(length > 0 for length in days):
        raise TwinError(f"{option('windows_days')} takes two positive numbers of days: for sequels, then for the rest.")
    return days[0], days[1]

"""`twin fit views`, `twin forecast views` and `twin backtest views`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import twin
from twin.cli.options import Columns, Dialect, Json, ModelOut, Replace, stated
from twin.cli.output import complain, print_json, print_table, progress_bar, say
from twin.demand.views import DEFAULT, MODELS

File = Annotated[Path, typer.Argument(metavar="FILE", help="A table of `video`, `day` and `views`.")]
Driver = Annotated[str | None, typer.Option(metavar="COLUMN", help="A series that drives views, such as shares.")]
Attributes = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A row a video. The wavelet network finds similar videos by it.")
]
Cumulative = Annotated[
    bool | None, typer.Option("--cumulative/--no-cumulative", help="Whether views are running totals.")
]
Absent = Annotated[
    bool | None, typer.Option("--absent-is-zero/--absent-is-unknown", help="What a day without a row means.")
]
Unfinished = Annotated[
    bool | None, typer.Option("--unfinished/--finished", help="Whether the last day is cut short, and so left out.")
]
Window = Annotated[float | None, typer.Option(metavar="DAYS", help="The wavelet network's training window (28).")]
Horizon = Annotated[float, typer.Option(metavar="DAYS", help="How far ahead to see.")]
NAMES = ", ".join(MODELS)


def _reading(
    columns: Columns,
    dialect: Dialect,
    driver: Driver,
    attributes: Attributes,
    cumulative: Cumulative,
    absent: Absent,
    unfinished: Unfinished,
) -> Any:
    named = {**stated(columns, dialect), "driver": driver, "attributes": attributes}
    return named | {"cumulative": cumulative, "absent_is_zero": absent, "unfinished": unfinished}


def fit(
    path: File,
    out: ModelOut,
    model: Annotated[str, typer.Option(metavar="NAME", help=f"One of {NAMES}.")] = DEFAULT,
    horizon: Horizon = 28,
    window: Window = None,
    columns: Columns = None,
    dialect: Dialect = None,
    driver: Driver = None,
    attributes: Attributes = None,
    cumulative: Cumulative = None,
    absent: Absent = None,
    unfinished: Unfinished = None,
    replace: Replace = False,
    as_json: Json = False,
) -> None:
    """Fit a model of each video's views, and report how views are spread and how they fade."""
    reading = _reading(columns, dialect, driver, attributes, cumulative, absent, unfinished)
    with progress_bar("Fitting"):
        fitted = twin.fit(
            "views", path, out=out, model=model, horizon=horizon, window=window, replace=replace, **reading
        )
    if as_json:
        print_json([{"model": fitted.name} | fitted.demand])
    else:
        say(f"Fitted {fitted.name} to {fitted.basis['History']}.")
    complain(f"Wrote {out / 'report.html'}")


def forecast(
    path: File,
    model: Annotated[str, typer.Option("--model", metavar="MODEL", help=f"A saved folder, or {NAMES}.")] = DEFAULT,
    horizon: Horizon = 28,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="By default, results/views-forecast.")] = None,
    window: Window = None,
    columns: Columns = None,
    dialect: Dialect = None,
    driver: Driver = None,
    attributes: Attributes = None,
    cumulative: Cumulative = None,
    absent: Absent = None,
    unfinished: Unfinished = None,
    replace: Replace = False,
    as_json: Json = False,
) -> None:
    """Forecast each video's views, with 80 % intervals."""
    from twin.report.views import outlook, top_videos

    options = _reading(columns, dialect, driver, attributes, cumulative, absent, unfinished) | {
        "out": out or True,
        "replace": replace,
    }
    with progress_bar("Forecasting"):
        rows = twin.forecast("views", path, model=model, horizon=horizon, window=window, **options)
    if as_json:
        print_json(rows.to_dicts())
    else:
        table = top_videos(rows)
        print_table(table.headers, table.rows)
        say(outlook(rows))


def backtest(
    path: File,
    origin: Annotated[str | None, typer.Option(metavar="DAY", help="The first day forecast: a number or date.")] = None,
    horizon: Annotated[float | None, typer.Option(metavar="DAYS", help="28, or a third of a short file.")] = None,
    rolling: Annotated[float | None, typer.Option(metavar="DAYS", help="Retrain this often: 7, 14, 28.")] = None,
    sample: Annotated[int, typer.Option(metavar="N", help="Videos for the slow models; 0 leaves them out.")] = 100,
    window: Window = None,
    columns: Columns = None,
    dialect: Dialect = None,
    driver: Driver = None,
    attributes: Attributes = None,
    cumulative: Cumulative = None,
    absent: Absent = None,
    unfinished: Unfinished = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write backtest.csv and report.html here.")] = None,
    as_json: Json = False,
) -> None:
    """Forecast the later days of a file from its earlier ones, with every model."""
    from twin.report.backtest import scores_table
    from twin.report.views import verdict

    options = _reading(columns, dialect, driver, attributes, cumulative, absent, unfinished) | {
        "window": window,
        "sample": sample,
    }
    with progress_bar("Backtesting") as progress:
        rows = twin.backtest(
            "views", path, origin=origin, horizon=horizon, rolling=rolling, out=out, progress=progress, **options
        )
    if as_json:
        print_json(rows.to_dicts())
    else:
        table = scores_table(rows)
        print_table(table.headers, table.rows)
        say(" ".join(verdict(rows)))

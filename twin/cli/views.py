"""`twin fit views`, `twin forecast views` and `twin backtest views`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import twin
from twin.cli.models import BacktestOut, ForecastOut, show, with_options
from twin.cli.options import Json, ModelOut, Replace
from twin.cli.output import complain, print_json, progress_bar, say
from twin.demand.views import DEFAULT, MODELS

File = Annotated[Path, typer.Argument(metavar="FILE", help="A table of `video`, `day` and `views`.")]
Horizon = Annotated[float, typer.Option(metavar="DAYS", help="How far ahead to see.")]
NAMES = ", ".join(MODELS)
shared_options = with_options(
    window=Annotated[float | None, typer.Option(metavar="DAYS", help="The wavelet network's training window (28).")],
    driver=Annotated[str | None, typer.Option(metavar="COLUMN", help="A series that drives views, such as shares.")],
    attributes=Annotated[
        Path | None, typer.Option(metavar="FILE", help="A row a video. The wavelet network finds similar videos by it.")
    ],
    cumulative=Annotated[
        bool | None, typer.Option("--cumulative/--no-cumulative", help="Whether views are running totals.")
    ],
    absent_is_zero=Annotated[
        bool | None, typer.Option("--absent-is-zero/--absent-is-unknown", help="What a day without a row means.")
    ],
    unfinished=Annotated[
        bool | None, typer.Option("--unfinished/--finished", help="Whether the last day is cut short, and so left out.")
    ],
)


@shared_options
def fit(
    path: File,
    out: ModelOut,
    model: Annotated[str, typer.Option(metavar="NAME", help=f"One of {NAMES}.")] = DEFAULT,
    horizon: Horizon = 28,
    replace: Replace = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Fit a model of each video's views, and report how views are spread and how they fade."""
    with progress_bar("Fitting"):
        fitted = twin.fit.views(path, out=out, model=model, horizon=horizon, replace=replace, **options)
    if as_json:
        print_json([{"model": fitted.name} | fitted.demand])
    else:
        say(f"Fitted {fitted.name} to {fitted.basis['History']}.")
    complain(f"Wrote {out / 'report.html'}")


@shared_options
def forecast(
    path: File,
    model: Annotated[str, typer.Option("--model", metavar="MODEL", help=f"A saved folder, or {NAMES}.")] = DEFAULT,
    horizon: Horizon = 28,
    plan: Annotated[Path | None, typer.Option(metavar="FILE", help="The driver's coming values, for `hip`.")] = None,
    totals: Annotated[bool, typer.Option("--totals", help="Print each day's total in place of the videos.")] = False,
    out: ForecastOut = None,
    replace: Replace = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Forecast each video's views and their total, with 80 % intervals."""
    from twin.api.views import forecast_tables
    from twin.report.views import outlook, top_videos, totals_table

    options |= {"model": model, "horizon": horizon, "plan": plan, "totals": totals}
    with progress_bar("Forecasting"):
        found = forecast_tables(path, out=out or True, replace=replace, **options)
    table = totals_table(found.totals) if totals else top_videos(found.videos, found.related)
    show(found.asked, as_json, outlook(found.totals), [table])


@shared_options
def backtest(
    path: File,
    origin: Annotated[str | None, typer.Option(metavar="DAY", help="The first day forecast: a number or date.")] = None,
    horizon: Annotated[float | None, typer.Option(metavar="DAYS", help="28, or a third of a short file.")] = None,
    rolling: Annotated[float | None, typer.Option(metavar="DAYS", help="Retrain this often: 7, 14, 28.")] = None,
    sample: Annotated[int, typer.Option(metavar="N", help="Videos for the slow models; 0 leaves them out.")] = 100,
    out: BacktestOut = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Forecast the later days of a file from its earlier ones, with every model."""
    from twin.report.backtest import scores_table
    from twin.report.views import verdict

    with progress_bar("Backtesting") as progress:
        rows = twin.backtest.views(
            path, origin=origin, horizon=horizon, rolling=rolling, sample=sample, out=out, progress=progress, **options
        )
    show(rows, as_json, verdict(rows), [scores_table(rows)])

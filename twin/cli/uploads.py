"""`twin fit uploads`, `twin forecast uploads` and `twin backtest uploads`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import twin
from twin.cli.models import BacktestOut, ForecastOut, show, with_options
from twin.cli.options import Json, ModelOut, Replace
from twin.cli.output import complain, progress_bar

Log = Annotated[Path, typer.Argument(metavar="FILE", help="A row an upload: time; optional tags, uploader, views.")]
Horizon = Annotated[int, typer.Option(metavar="DAYS", help="How far ahead.")]
Genres = Annotated[
    str | None, typer.Option(metavar="auto|first-tag|none", help="`auto`, the default, tries the tag graph first.")
]
Threshold = Annotated[int | None, typer.Option(metavar="N", help="Link tags that share this many uploads.")]
TrainDays = Annotated[int | None, typer.Option(metavar="DAYS", help="Fit this many of the last days; 90 by default.")]


@with_options(train_days=TrainDays, genres=Genres, tag_threshold=Threshold)
def fit(
    path: Log,
    out: ModelOut,
    model: Annotated[str, typer.Option(metavar="NAME", help="`hawkes` is the paper's.")] = "trend-hawkes",
    replace: Replace = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Fit a Hawkes process to each genre's uploads, and say what set them off."""
    from twin.report.uploads import CAUSES, CAUSES_TEXT, FIT_TEXT, PARAMETERS, fit_answer, genre_table

    rows = twin.fit.uploads(path, out=out, model=model, replace=replace, **options).genres
    parameters, causes = genre_table(rows, PARAMETERS), genre_table(rows, CAUSES)
    has_causes = bool(causes.headers[1:])
    show(
        rows, as_json, fit_answer(rows), [parameters, *[causes] * has_causes], f"{FIT_TEXT} {CAUSES_TEXT * has_causes}"
    )
    complain(f"Wrote {out / 'report.html'}")


@with_options(
    ladder_kbps=Annotated[str | None, typer.Option(metavar="KBPS,...", help="Add the storage that these rungs need.")],
    duration_s=Annotated[float | None, typer.Option(metavar="SECONDS", help="An upload's mean length, for storage.")],
    train_days=TrainDays,
    genres=Genres,
    tag_threshold=Threshold,
)
def forecast(
    path: Log,
    model: Annotated[str, typer.Option("--model", metavar="MODEL", help="A saved folder or a name.")] = "trend-hawkes",
    horizon: Horizon = 14,
    out: ForecastOut = None,
    replace: Replace = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Forecast each genre's uploads by day, with intervals."""
    from twin.report.uploads import outlook, totals_table

    rows = twin.forecast.uploads(path, model=model, horizon=horizon, out=out or True, replace=replace, **options)
    show(rows, as_json, outlook(rows), [totals_table(rows)])


@with_options(
    model=Annotated[
        str | None, typer.Option("--model", metavar="MODEL", help="Only this, the default and the simple ones.")
    ],
    train_days=Annotated[list[int] | None, typer.Option(metavar="DAYS", help="Repeatable; 15 and 30 if none.")],
    origin=Annotated[
        list[str] | None, typer.Option(metavar="DAY", help="A date, or days from the log's start. Repeatable.")
    ],
    genres=Genres,
    tag_threshold=Threshold,
)
def backtest(path: Log, horizon: Horizon = 14, out: BacktestOut = None, as_json: Json = False, **options: Any) -> None:
    """Forecast past days of an upload log from the days before them."""
    from twin.report.uploads import ERROR_TEXT, errors_table, verdict

    with progress_bar("Backtesting") as progress:
        rows = twin.backtest.uploads(path, horizon=horizon, out=out, progress=progress, **options)
    show(rows, as_json, verdict(rows), [errors_table(rows)], ERROR_TEXT)

"""`twin fit uploads`, `twin forecast uploads` and `twin backtest uploads`."""

from pathlib import Path
from typing import Annotated

import typer

import twin
from twin.cli.options import Columns, Dialect, Json, ModelOut, Replace, stated
from twin.cli.output import complain, print_json, print_table, progress_bar, say

Log = Annotated[Path, typer.Argument(metavar="FILE", help="A row an upload: time; optional tags, uploader, views.")]
Horizon = Annotated[int, typer.Option(metavar="DAYS", help="How far ahead.")]
Genres = Annotated[str, typer.Option(metavar="auto|first-tag|none", help="`auto` tries the tag graph first.")]
Threshold = Annotated[int | None, typer.Option(metavar="N", help="Link tags that share this many uploads.")]


def fit(
    path: Log,
    out: ModelOut,
    model: Annotated[str, typer.Option(metavar="NAME", help="`hawkes` is the paper's.")] = "trend-hawkes",
    train_days: Annotated[int, typer.Option(metavar="DAYS", help="Fit this many of the last days.")] = 90,
    genres: Genres = "auto",
    tag_threshold: Threshold = None,
    columns: Columns = None,
    dialect: Dialect = None,
    replace: Replace = False,
    as_json: Json = False,
) -> None:
    """Fit a Hawkes process to each genre's uploads, and say what set them off."""
    from twin.report.uploads import CAUSES, CAUSES_TEXT, PARAMETERS, genre_table

    options = {"genres": genres, "tag_threshold": tag_threshold, **stated(columns, dialect)}
    rows = twin.fit("uploads", path, out=out, model=model, train_days=train_days, replace=replace, **options).genres
    if as_json:
        print_json(rows.to_dicts())
    else:
        parameters, causes = genre_table(rows, PARAMETERS), genre_table(rows, CAUSES)
        print_table(parameters.headers, parameters.rows)
        if causes.headers[1:]:
            print_table(causes.headers, causes.rows)
            say(CAUSES_TEXT)
    complain(f"Wrote {out / 'report.html'}")


def forecast(
    path: Log,
    model: Annotated[str, typer.Option("--model", metavar="MODEL", help="A saved folder or a name.")] = "trend-hawkes",
    horizon: Horizon = 14,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="By default results/uploads-forecast.")] = None,
    train_days: Annotated[int | None, typer.Option(metavar="DAYS", help="Of history to use; 90 by default.")] = None,
    genres: Genres = "auto",
    tag_threshold: Threshold = None,
    columns: Columns = None,
    dialect: Dialect = None,
    replace: Replace = False,
    as_json: Json = False,
) -> None:
    """Forecast each genre's uploads by day, with intervals."""
    from twin.report.uploads import totals_table

    options = {"genres": genres, "tag_threshold": tag_threshold, **stated(columns, dialect)}
    saving = {"out": out or True, "replace": replace}
    rows = twin.forecast("uploads", path, model=model, horizon=horizon, train_days=train_days, **saving, **options)
    if as_json:
        print_json(rows.to_dicts())
    else:
        totals = totals_table(rows)
        print_table(totals.headers, totals.rows)


def backtest(
    path: Log,
    model: Annotated[
        str | None, typer.Option("--model", metavar="MODEL", help="Only this, the default and the simple ones.")
    ] = None,
    horizon: Horizon = 14,
    train_days: Annotated[list[int] | None, typer.Option(metavar="DAYS", help="Repeatable; 15 and 30 if none.")] = None,
    origin: Annotated[
        list[str] | None, typer.Option(metavar="DAY", help="A date, or days from the log's start. Repeatable.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write backtest.csv and report.html here.")] = None,
    genres: Genres = "auto",
    tag_threshold: Threshold = None,
    columns: Columns = None,
    dialect: Dialect = None,
    as_json: Json = False,
) -> None:
    """Forecast past days of an upload log from the days before them."""
    from twin.report.uploads import ERROR_TEXT, errors_table, verdict

    options = {"genres": genres, "tag_threshold": tag_threshold, **stated(columns, dialect)}
    split = {"horizon": horizon, "train_days": train_days or (), "origin": origin or ()}
    with progress_bar("Backtesting") as progress:
        rows = twin.backtest("uploads", path, model=model, out=out, progress=progress, **split, **options)
    if as_json:
        print_json(rows.to_dicts())
    else:
        errors = errors_table(rows)
        print_table(errors.headers, errors.rows)
        say(" ".join([ERROR_TEXT, *verdict(rows)]))

"""`twin backtest engagement`."""

from pathlib import Path
from typing import Annotated

import typer

import twin
from twin.cli.options import Columns, Dialect, Json, stated
from twin.cli.output import print_json, print_table, progress_bar, say


def engagement(
    path: Annotated[Path, typer.Argument(metavar="FILE", help="A player log, or a table with a row a view.")],
    log_format: Annotated[str | None, typer.Option("--format", metavar="NAME", help="Such as bitmovin or mux.")] = None,
    columns: Columns = None,
    dialect: Dialect = None,
    features: Annotated[
        list[str] | None,
        typer.Option("--feature", metavar="COLUMN", help="A column known before the view. Repeatable."),
    ] = None,
    min_views: Annotated[int, typer.Option(metavar="N", min=0, help="Leave out viewers with fewer views.")] = 1,
    split: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Your own split: a column of `train` and `test`.")
    ] = None,
    model: Annotated[
        str, typer.Option(metavar="NAME", help="`digitwise` adds the paper's pipeline, which is slow.")
    ] = "watch-share",
    first_s: Annotated[
        float | None, typer.Option("--first", metavar="SECONDS", help="digitwise sees only this much of a session.")
    ] = None,
    scenario: Annotated[
        int | None,
        typer.Option(metavar="1|2|3|4", min=1, max=4, help="Print that table of the DIGITWISE paper instead."),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write backtest.csv and report.html here.")] = None,
    as_json: Json = False,
) -> None:
    """Predict the watch share of each viewer's later views from their earlier ones."""
    from twin.report.backtest import scores_table
    from twin.report.engagement_backtest import PERCENTAGES, verdict

    with progress_bar("Backtesting") as progress:
        rows = twin.backtest(
            "engagement",
            path,
            format=log_format,
            **stated(columns, dialect),
            features=features or (),
            min_views=min_views,
            split=split,
            model=model,
            first_s=first_s,
            scenario=scenario,
            out=out,
            progress=progress,
        )
    if as_json:
        print_json(rows.to_dicts())
    else:
        table = scores_table(rows, PERCENTAGES)
        print_table(table.headers, table.rows)
        if scenario is None:
            say(" ".join(verdict(rows)))

"""`twin fit engagement`."""

from pathlib import Path
from typing import Annotated

import typer

import twin
from twin.cli.options import Columns, Dialect, Json, ModelOut, Replace, stated
from twin.cli.output import complain, print_json, print_table, progress_bar, say


def engagement(
    path: Annotated[Path, typer.Argument(metavar="FILE", help="A player log, a results folder, or a row a view.")],
    out: ModelOut,
    log_format: Annotated[str | None, typer.Option("--format", metavar="NAME", help="Such as bitmovin or mux.")] = None,
    columns: Columns = None,
    dialect: Dialect = None,
    features: Annotated[
        list[str] | None, typer.Option("--feature", metavar="COLUMN", help="Known before the view. Repeatable.")
    ] = None,
    model: Annotated[str, typer.Option(metavar="NAME", help="`digitwise` also fits the paper's model.")] = "twins",
    replace: Replace = False,
    as_json: Json = False,
) -> None:
    """Fit twins of your viewers, for `viewers.twins` in any scenario."""
    from twin.report.engagement import baseline_table, dropped_table, headline, sensitivity_table

    options = {"format": log_format, **stated(columns, dialect), "features": features or (), "model": model}
    with progress_bar("Fitting") as progress:
        fitted = twin.fit("engagement", path, out=out, replace=replace, progress=progress, **options)
    if as_json:
        print_json(fitted.segments.to_dicts())
        for rule, count in fitted.dropped.items():
            complain(f"Dropped {count:,} {rule}.")
    else:
        segments = sensitivity_table(fitted.segments, fitted.twins.about["blind"], "viewers", "views")
        for table in (dropped_table(fitted.dropped), segments, baseline_table(fitted.baseline)):
            if table.rows:
                print_table(table.headers, table.rows)
        say(headline(fitted.twins))
    complain(f"The model is in {out}; open report.html there.")

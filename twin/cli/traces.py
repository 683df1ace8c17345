"""`twin traces`."""

from typing import Annotated

import typer

import twin
from twin.cli.options import Columns, Dialect, Json, stated
from twin.cli.output import complain, print_json, print_table


def traces(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files, folders, globs or bundled names.")],
    trace_format: Annotated[
        str | None, typer.Option("--format", metavar="NAME", help="For files that do not tell their units.")
    ] = None,
    split_by: Annotated[str | None, typer.Option(metavar="COLUMN", help="Gives a trace for each link in it.")] = None,
    columns: Columns = None,
    dialect: Dialect = None,
    as_json: Json = False,
) -> None:
    """Show what was understood of network traces."""
    rows = twin.describe_traces(paths, trace_format, split_by=split_by, **stated(columns, dialect))
    if as_json:
        return print_json(rows)
    numbers = ("duration_s", "mean_kbps", "min_kbps", "max_kbps", "rtt_ms")
    print_table(
        ["Trace", "Format", "Length, s", "Mean,\nkbit/s", "Lowest", "Highest", "RTT,\nms", "At zero"],
        (
            [
                row["trace"],
                row["format"],
                *("" if row[key] is None else f"{row[key]:,.0f}" for key in numbers),
                f"{row['zero_share']:.1%}",
            ]
            for row in rows
        ),
        text_columns=(0, 1),
    )
    for row in rows:
        if row["notes"]:
            complain(f"Note: {row['trace']}: {row['notes']}")
    return None

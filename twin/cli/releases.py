"""`twin fit releases`, `twin forecast releases` and `twin backtest releases`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import twin
from twin.cli.options import Columns, Dialect, Json, ModelOut, Replace, stated
from twin.cli.output import complain, print_json, print_table, progress_bar, say

PRINTED = 20
Catalogue = Annotated[Path, typer.Argument(metavar="FILE", help="A row a title: title, release, views, any metadata.")]
Features = Annotated[
    list[str] | None,
    typer.Option("--feature", metavar="COLUMN", help="Use it though it looks like an id or an outcome. Repeatable."),
]
Ignore = Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Not known before release. Repeatable.")]
Windows = Annotated[
    tuple[float, float] | None,
    typer.Option(metavar="DAYS DAYS", help="The hybrid's training windows: for sequels, then for the rest."),
]


def _reading(
    columns: Columns, dialect: Dialect, features: list[str] | None, ignore: list[str] | None
) -> dict[str, Any]:
    return {**stated(columns, dialect), "features": features or (), "ignore": ignore or ()}


def fit(
    path: Catalogue,
    out: ModelOut,
    model: Annotated[str, typer.Option(metavar="NAME", help="blend, or the paper's hybrid.")] = "blend",
    columns: Columns = None,
    dialect: Dialect = None,
    features: Features = None,
    ignore: Ignore = None,
    windows: Windows = None,
    replace: Replace = False,
    as_json: Json = False,
) -> None:
    """Learn which titles turn out hot, from what is known before release."""
    options = _reading(columns, dialect, features, ignore)
    fitted = twin.fit("releases", path, out=out, model=model, windows_days=windows, replace=replace, **options)
    kinds = fitted.encoder.kinds.items()
    if as_json:
        print_json([{"column": name, "kind": kind} for name, kind in kinds])
    else:
        print_table(["column", "kind"], kinds, text_columns=(0, 1))
    complain(f"Fitted to {len(fitted.record):,} titles. The model is in {out}.")


def forecast(
    path: Catalogue,
    model: Annotated[str, typer.Option("--model", metavar="MODEL", help="A saved folder, blend or hybrid.")] = "blend",
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="By default, results/releases-forecast.")] = None,
    horizon: Annotated[
        float | None, typer.Option(metavar="DAYS", help="Only titles due this soon after the last one with views.")
    ] = None,
    columns: Columns = None,
    dialect: Dialect = None,
    features: Features = None,
    ignore: Ignore = None,
    replace: Replace = False,
    as_json: Json = False,
) -> None:
    """Give each title that has no views yet its chance of being hot."""
    from twin.report.releases import forecast_table, headline

    options = _reading(columns, dialect, features, ignore)
    rows = twin.forecast("releases", path, model=model, out=out or True, horizon=horizon, replace=replace, **options)
    if as_json:
        print_json(rows.to_dicts())
    else:
        table = forecast_table(rows.head(PRINTED))
        print_table(table.headers, table.rows)
        say(headline(rows))


def backtest(
    path: Catalogue,
    origins: Annotated[
        list[str] | None, typer.Option("--origin", metavar="DATE", help="A fold starts here; or a year. Repeatable.")
    ] = None,
    compare: Annotated[
        list[str] | None, typer.Option(metavar="WHAT", help="Add the paper's embeddings, optimisers or windows.")
    ] = None,
    columns: Columns = None,
    dialect: Dialect = None,
    features: Features = None,
    ignore: Ignore = None,
    windows: Windows = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write backtest.csv and report.html here.")] = None,
    as_json: Json = False,
) -> None:
    """Call later titles hot or cold from earlier ones."""
    from twin.report.backtest import scores_table
    from twin.report.releases import verdict

    options = _reading(columns, dialect, features, ignore) | {"origin": origins or (), "compare": compare or ()}
    with progress_bar("Backtesting") as progress:
        rows = twin.backtest("releases", path, windows_days=windows, out=out, progress=progress, **options)
    if as_json:
        print_json(rows.to_dicts())
    else:
        table = scores_table(rows.drop("^(default_lead|f1_sequels|f1_others).*$"))
        print_table(table.headers, table.rows)
        say(" ".join(verdict(rows)))

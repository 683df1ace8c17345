"""`twin fit releases`, `twin forecast releases` and `twin backtest releases`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import twin
from twin.cli.models import BacktestOut, ForecastOut, show, with_options
from twin.cli.options import Json, ModelOut, Replace
from twin.cli.output import complain, print_json, print_table, progress_bar, say_answer

PRINTED = 20
Catalogue = Annotated[Path, typer.Argument(metavar="FILE", help="A row a title: title, release, views, any metadata.")]
Features = Annotated[
    list[str] | None,
    typer.Option("--feature", metavar="COLUMN", help="Use it though it looks like an id or an outcome. Repeatable."),
]
Ignore = Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Not known before release. Repeatable.")]
Windows = Annotated[
    tuple[float, float] | None,
    typer.Option("--windows", metavar="DAYS DAYS", help="The hybrid's training windows: for sequels, then the rest."),
]
Horizon = Annotated[
    float | None, typer.Option(metavar="DAYS", help="Only titles due this soon after the last one with views.")
]
Origins = Annotated[list[str] | None, typer.Option(metavar="DATE", help="A fold starts here; or a year. Repeatable.")]
Compare = Annotated[
    list[str] | None, typer.Option(metavar="WHAT", help="Add the paper's embeddings, optimisers or windows.")
]


@with_options(features=Features, ignore=Ignore, windows_days=Windows)
def fit(
    path: Catalogue,
    out: ModelOut,
    model: Annotated[str, typer.Option(metavar="NAME", help="xgboost, blend, or the paper's hybrid.")] = "xgboost",
    replace: Replace = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Learn which titles turn out hot, from what is known before release."""
    fitted = twin.fit.releases(path, out=out, model=model, replace=replace, **options)
    kinds = fitted.encoder.kinds.items()
    if as_json:
        print_json([{"column": name, "kind": kind} for name, kind in kinds])
    else:
        say_answer([f"Fitted to {len(fitted.record):,} titles, from these columns. `twin backtest releases` tests it."])
        print_table(["column", "kind"], kinds, text_columns=(0, 1))
    complain(f"The model is in {out}.")


@with_options(horizon=Horizon, features=Features, ignore=Ignore)
def forecast(
    path: Catalogue,
    model: Annotated[str, typer.Option("--model", metavar="MODEL", help="A saved folder or a name.")] = "xgboost",
    out: ForecastOut = None,
    replace: Replace = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Give each title that has no views yet its chance of being hot."""
    from twin.report.releases import forecast_table, headline

    rows = twin.forecast.releases(path, model=model, out=out or True, replace=replace, **options)
    show(rows, as_json, [headline(rows)], [forecast_table(rows.head(PRINTED))])


@with_options(origin=Origins, compare=Compare, features=Features, ignore=Ignore, windows_days=Windows)
def backtest(path: Catalogue, out: BacktestOut = None, as_json: Json = False, **options: Any) -> None:
    """Call later titles hot or cold from earlier ones."""
    from twin.report.backtest import scores_table
    from twin.report.releases import verdict

    with progress_bar("Backtesting") as progress:
        rows = twin.backtest.releases(path, out=out, progress=progress, **options)
    show(rows, as_json, verdict(rows), [scores_table(rows.drop("^(default_lead|f1_sequels|f1_others).*$"))])

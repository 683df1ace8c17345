"""`twin fit engagement` and `twin backtest engagement`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import twin
from twin.cli.models import BacktestOut, show, with_options
from twin.cli.options import Json, ModelOut, Replace
from twin.cli.output import complain, progress_bar
from twin.cli.service import Player, SegmentS

Log = Annotated[Path, typer.Argument(metavar="FILE", help="A player log, a results folder, or a row a view.")]
Format = Annotated[str | None, typer.Option(metavar="NAME", help="Such as bitmovin or mux.")]
Features = Annotated[
    list[str] | None, typer.Option("--feature", metavar="COLUMN", help="Known before the view. Repeatable.")
]
Split = Annotated[str | None, typer.Option(metavar="COLUMN", help="Your own split: a column of `train` and `test`.")]
First = Annotated[
    float | None, typer.Option("--first", metavar="SECONDS", help="digitwise sees only this much of a session.")
]
Scenario = Annotated[
    int | None, typer.Option(metavar="1|2|3|4", min=1, max=4, help="Print that table of the DIGITWISE paper instead.")
]


@with_options(format=Format, features=Features, player=Player, segment_s=SegmentS)
def fit(
    path: Log,
    out: ModelOut,
    model: Annotated[str, typer.Option(metavar="NAME", help="`digitwise` also fits the paper's model.")] = "twins",
    replace: Replace = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Fit twins of your viewers, for `viewers.twins` in any scenario."""
    from twin.report.engagement import dropped_table, sensitivity_table, who_minds_what
    from twin.report.service import fidelity_rows

    with progress_bar("Fitting") as progress:
        fitted = twin.fit.engagement(path, out=out, model=model, replace=replace, progress=progress, **options)
    segments = sensitivity_table(fitted.segments, fitted.twins.about["blind"], "viewers", "views")
    tables = [segments, fidelity_rows(fitted.baseline), dropped_table(fitted.dropped)]
    show(fitted.segments, as_json, who_minds_what(fitted.twins, fitted.segments), tables)
    if as_json:
        for rule, count in fitted.dropped.items():
            complain(f"Dropped {count:,} {rule}.")
    complain(f"The model is in {out}; open report.html there.")


@with_options(format=Format, features=Features, split=Split, first_s=First, scenario=Scenario, out=BacktestOut)
def backtest(
    path: Log,
    min_views: Annotated[int, typer.Option(metavar="N", min=0, help="Leave out viewers with fewer views.")] = 1,
    model: Annotated[
        str, typer.Option(metavar="NAME", help="`digitwise` adds the paper's pipeline, which is slow.")
    ] = "watch-share",
    as_json: Json = False,
    **options: Any,
) -> None:
    """Predict the watch share of each viewer's later views from their earlier ones."""
    from twin.report.backtest import scores_table
    from twin.report.engagement_backtest import verdict

    with progress_bar("Backtesting") as progress:
        rows = twin.backtest.engagement(path, min_views=min_views, model=model, progress=progress, **options)
    show(rows, as_json, [] if "scenario" in options else verdict(rows), [scores_table(rows)])

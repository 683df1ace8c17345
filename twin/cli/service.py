"""`twin fit service` and `twin backtest network`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import twin
from twin.cli.models import BacktestOut, show, with_options
from twin.cli.options import Json, Replace
from twin.cli.output import complain, progress_bar, say

LOGS = "Access logs, tables of downloads, a player log and manifests: files, folders or patterns."
Manifests = Annotated[
    list[Path] | None, typer.Option("--manifest", metavar="FILE", help="A title's, or one for all. Repeatable.")
]
Player = Annotated[str | None, typer.Option(metavar="PROFILE", help="The one that you ship; otherwise it is found.")]
Capacity = Annotated[str | None, typer.Option(metavar="SIZE", help="Of each edge; otherwise it is found.")]
SegmentS = Annotated[float | None, typer.Option(metavar="SECONDS", help="A segment's length; otherwise it is found.")]
Pattern = Annotated[
    str | None, typer.Option(metavar="REGEX", help="For unusual paths: with the groups title, rung and segment.")
]
Key = Annotated[str | None, typer.Option(metavar="url|path", help="What names an object, as in `twin cache`.")]


@with_options(manifest=Manifests, player=Player, capacity=Capacity, segment_s=SegmentS, pattern=Pattern, key=Key)
def fit(
    logs: Annotated[list[Path], typer.Argument(metavar="LOG...", help=LOGS)],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the scenario.")],
    replace: Replace = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Make a scenario of your own service from its logs, and show how well it reproduces them."""
    from twin.report.service import fidelity_rows

    with progress_bar("Fitting") as progress:
        fitted = twin.fit.service(logs, out=out, replace=replace, progress=progress, **options)
    show(fitted.fidelity, as_json, fitted.answer, [fidelity_rows(fitted.fidelity)])
    for name, text in () if as_json else fitted.found.items():
        say(f"{name[0].upper()}{name[1:]}: {text}.")
    complain(f"The twin is in {out}; open report.html there. Play it with: twin run {out / 'scenario.yaml'}")


@with_options(out=BacktestOut, pattern=Pattern, key=Key)
def backtest(
    path: Annotated[Path, typer.Argument(metavar="LOG", help="A table of downloads, or an access log.")],
    replace: Replace = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Predict each download's time from the earlier ones, beside plain replay of their throughput."""
    from twin.report.service import network_answer, network_table

    rows = twin.backtest.network(path, replace=replace, **options)
    show(rows, as_json, network_answer(rows), [network_table(rows)])

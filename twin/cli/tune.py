"""The command that searches a scenario's ranges."""

from pathlib import Path
from typing import Annotated

import typer

import twin
from twin.cli.options import Json, Replace, ScenarioName, Settings, overrides
from twin.cli.output import complain, print_json, print_table, progress_bar, say, say_basis


def tune(
    scenario: ScenarioName,
    settings: Settings = None,
    out: Annotated[Path | None, typer.Option(help="The folder; by default results/<scenario>-tuned.")] = None,
    jobs: Annotated[int | None, typer.Option(help="Cores to use; by default all.")] = None,
    replace: Replace = False,
    as_json: Json = False,
) -> None:
    """Search the ranges under `tune:`, and confirm the winner on unseen traces."""
    from twin.tuning.tables import confirmation_table, settings_table

    with progress_bar("Searching") as progress:
        tuning = twin.tune(scenario, overrides(settings), out=out, jobs=jobs, replace=replace, progress=progress)
    if as_json:
        print_json([row | tuning.values[row["trial"]] for row in tuning.confirmation.to_dicts()])
        complain("\n".join(tuning.answer))
    else:
        if tuning.values:
            headers, rows = settings_table(tuning)
            print_table(headers, rows, text_columns=range(len(headers)))
            print_table(*confirmation_table(tuning), text_columns=(1, 5))
        for sentence in tuning.answer:
            say(sentence)
        say_basis(tuning.basis)
    runnable = " `twin run` takes its winner.yaml." if tuning.winner is not None else ""
    complain(f"Results are in {tuning.folder}; open report.html there.{runnable}")

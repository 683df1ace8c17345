"""The commands that search a scenario's ranges, and that learn a rule for it."""

from pathlib import Path
from typing import Annotated

import typer

import twin
from twin.cli.options import Json, Replace, ScenarioName, Settings, overrides
from twin.cli.output import complain, print_json, print_table, progress_bar, say_answer, say_basis, say_terms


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
        say_answer(tuning.answer)
        say_basis(tuning.basis)
        if tuning.values:
            chosen, confirmation = settings_table(tuning), confirmation_table(tuning)
            print()
            print_table(chosen.headers, chosen.rows, text_columns=range(len(chosen.headers)))
            print_table(confirmation.headers, confirmation.rows, text_columns=(1, 5))
            say_terms(confirmation.terms)
    runnable = " `twin run` takes its winner.yaml." if tuning.winner is not None else ""
    complain(f"Results are in {tuning.folder}; open report.html there.{runnable}")


def train(
    scenario: ScenarioName,
    settings: Settings = None,
    out: Annotated[Path | None, typer.Option(help="The rule's folder; by default results/<scenario>-rule.")] = None,
    objective: Annotated[
        str | None, typer.Option(metavar="METRIC", help="By default engagement, or qoe_lin without viewers.")
    ] = None,
    minutes: Annotated[float | None, typer.Option(help="Of CPU time; by default 3.")] = None,
    rounds: Annotated[int | None, typer.Option(help="In place of minutes, for the same rule every time.")] = None,
    jobs: Annotated[int | None, typer.Option(help="Cores to use; by default all.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Learn on this Dask cluster.")] = None,
    replace: Replace = False,
    as_json: Json = False,
) -> None:
    """Learn an ABR rule for a scenario, and confirm it on unseen traces."""
    from twin.training.report import confirmation_table

    with progress_bar("Training") as progress:
        training = twin.train(
            scenario,
            overrides(settings),
            out=out or True,
            objective=objective,
            minutes=minutes,
            rounds=rounds,
            jobs=jobs,
            scheduler=scheduler,
            replace=replace,
            progress=progress,
        )
    if as_json:
        print_json(training.confirmation.to_dicts())
        complain("\n".join(training.answer))
    else:
        table = confirmation_table(training)
        say_answer(training.answer)
        say_basis(training.basis)
        print()
        print_table(table.headers, table.rows, text_columns=(0, 4))
        say_terms(table.terms)
    complain(f"The rule is in {training.folder}, with report.html. `twin export` turns it into JavaScript.")

"""The commands, as functions."""

import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simulator.errors import TwinError
from simulator.jit import cache_folder
from twin.experiment.running.budget import cpu_s, memory_bytes
from twin.experiment.running.study import ScenarioLike, open_study
from twin.experiment.scenario.source import bundled_scenarios
from twin.options import option
from twin.section import nearest

if TYPE_CHECKING:
    import polars as pl

    from twin.experiment.results.result import Result, View

log = logging.getLogger("twin")


def run(
    scenario: ScenarioLike,
    overrides: Mapping[str, Any] | None = None,
    *,
    out: str | Path | bool | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    replace: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> "Result":
    """Run a scenario: a bundled name, a path, a dict or a `Scenario`.

    The results are saved in `out`. By default that is `results/<name>`, or nowhere for a scenario
    without a name; `out=False` saves nothing. `jobs` is the number of cores, by default all,
    and `scheduler` the address of a Dask cluster to use instead.
    """
    study = open_study(scenario, overrides)
    check_jobs(jobs)
    if not scheduler:
        study.refuse_too_large()
    if not cache_folder().exists():
        log.info("Compiling the engine. This happens once, and takes up to half a minute.")

    from polars.exceptions import PolarsError

    from twin.experiment.results.checkpoints import checkpointing
    from twin.experiment.results.saving import RUN, save
    from twin.experiment.running.runner import run_study
    from twin.saved.folders import destination_for

    if not (destination := destination_for(RUN, out, study.source.name, replace=replace, keys=study.keys)):
        return _noted(run_study(study, jobs, progress, scheduler=scheduler))

    from twin.experiment.running.examples import example_tables
    from twin.report import run_report

    try:
        with checkpointing(destination) as checkpoints:
            result = _noted(run_study(study, jobs, progress, checkpoints, scheduler))
            result.tables |= example_tables(study, result.variants, result.about["headline"][0])
            save(result, destination, run_report(result))
    except (OSError, PolarsError) as error:
        raise TwinError(
            f"{destination.folder}: cannot be written ({error}). Make room and run it again; it resumes."
        ) from None
    except KeyboardInterrupt:
        log.warning("Interrupted. The variants that finished are kept, and the same command resumes.")
        raise
    return result


def check_jobs(jobs: int | None) -> None:
    if jobs is not None and jobs < 1 and jobs != -1:
        raise TwinError(f"jobs is {jobs}. Give 1 or more, or leave it out to use every core.")


def _noted(result: "Result") -> "Result":
    for note in result.notes:
        log.warning("%s", note)
    return with_view(result)


def load(folder: str | Path) -> "Result":
    """Open a results folder."""
    from twin.experiment.results import saving

    return with_view(saving.load(folder))


def with_view(result: "Result") -> "Result":
    """The result, able to plot itself and to show in a notebook."""
    result.view = _run_view
    return result


def _run_view() -> "View":
    from twin.report.run import RunView

    return RunView()


def compare(*folders: str | Path, fail_on: Sequence[str] = (), metrics: Sequence[str] = ()) -> "pl.DataFrame":
    """Differences of later saved runs from the first, paired where they met the same sessions.

    With `fail_on`, the column `fails` marks those verdicts on `metrics`: by default, the ones that the first run
    answers for.
    """
    from twin.experiment.results.across import compare_runs, what_differs, with_failures

    runs = {str(folder): load(folder) for folder in folders}
    if len(runs) < 2:
        raise TwinError("There is nothing to compare. Name two or more different results folders.")
    (first_name, first), *later = runs.items()
    for name, other in later:
        log.warning("%s differs from %s in: %s", name, first_name, "; ".join(what_differs(first, other)) or "nothing")
    if metrics and not fail_on:
        raise TwinError(f"{option('metrics')} chooses what {option('fail_on')} judges. Add that, or leave it out.")
    return with_failures(compare_runs(runs, by_device=True), first, fail_on, metrics) if fail_on else compare_runs(runs)


def check(scenario: ScenarioLike, overrides: Mapping[str, Any] | None = None) -> list[dict[str, Any]]:
    """Validate a scenario and its files. A row a variant; `segments` is if everyone watches to the end.

    `cpu_s` is an estimate for all replications, and `memory_gb` for one.
    """
    study = open_study(scenario, overrides)
    study.refuse_too_large()
    study.try_users_parts()
    if study.shared.tune:
        from twin.tuning.question import check_question

        check_question(study)
    for note in study.notes:
        log.warning("%s", note)
    return [
        {
            "variant": setup.variant.name,
            "traces": len(setup.networks.names),
            "sessions": setup.sessions * (setup.scenario.replications or 1),
            "segments": setup.segments,
            "cpu_s": cpu_s(setup),
            "memory_gb": memory_bytes(setup) / 1e9,
            "is_sampled": bool(setup.demand and setup.demand.is_sampled),
        }
        for setup in study.setups
    ]


def init(example: str = "starter", out: str | Path | None = None) -> Path:
    """Copy a bundled scenario to edit. It never overwrites a file."""
    from twin.saved.folders import new_file

    bundled = bundled_scenarios()
    if example not in bundled:
        raise TwinError(f"No bundled scenario is named {example!r}. {nearest(example, bundled)}")
    path = Path(out or ("scenario.yaml" if example == "starter" else f"{example}.yaml"))
    with new_file(path, f"Name another file with {option('out')}.") as scratch:
        scratch.write_bytes(bundled[example].read_bytes())
    return path

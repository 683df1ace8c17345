"""`twin tune`, as a function."""

import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from twin.api.runs import check_jobs
from twin.experiment.running.study import ScenarioLike, open_study
from twin.saved.folders import destination_for
from twin.tuning.journal import journal_for
from twin.tuning.report import tuning_report
from twin.tuning.result import Tuning
from twin.tuning.saving import TUNING, save
from twin.tuning.tuner import Tuner

log = logging.getLogger("twin")


def tune(
    scenario: ScenarioLike,
    overrides: Mapping[str, Any] | None = None,
    *,
    out: str | Path | bool | None = None,
    jobs: int | None = None,
    replace: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Tuning:
    """Search the ranges under `tune:`, and confirm the winner on traces and a seed that the search did not see.

    The arguments are those of `run`. The default folder is `results/<name>-tuned`.
    """
    check_jobs(jobs)
    study = open_study(scenario, overrides)
    tuner = Tuner(study, jobs)
    destination = destination_for(TUNING, out, study.source.name, "-tuned", replace=replace, keys=[tuner.fingerprint])
    with journal_for(destination if tuner.can_resume else None, tuner.fingerprint) as journal:
        if journal.earlier:
            log.info("Reusing %d trials from an earlier search.", len(journal.earlier))
        tuning = tuner.run(journal, progress)
        for note in tuning.notes:
            log.warning("%s", note)
        if destination:
            save(tuning, destination, tuner.fingerprint, tuning_report(tuning))
    return tuning

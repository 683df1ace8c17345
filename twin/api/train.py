"""`twin train`, as a function."""

import logging
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from simulator.errors import TwinError
from twin.api.runs import check_jobs
from twin.experiment.running.study import ScenarioLike, Study, open_study
from twin.experiment.scenario.tune_schema import Tune
from twin.options import option
from twin.saved.folders import destination_for
from twin.training.learning import Budget
from twin.training.report import training_report
from twin.training.result import RULE, Training, save
from twin.training.rivals import rival_ranges
from twin.training.trainer import Trainer
from twin.tuning.journal import journal_for

MINUTES, HOLD_OUT = 3.0, 0.25
log = logging.getLogger("twin")


def train(
    scenario: ScenarioLike,
    overrides: Mapping[str, Any] | None = None,
    *,
    out: str | Path | bool = True,
    objective: str | None = None,
    minutes: float | None = None,
    rounds: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    replace: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Training:
    """Learn a rule for a scenario, and confirm it against the best tuned built-in rule on unseen traces.

    The scenario's `tune` block may give the objective and constraints. `minutes` are of CPU time, by default 3.
    `rounds` in their place give the same rule every time. The default folder is `results/<name>-rule`.
    """
    check_jobs(jobs)
    study = _with_question(scenario, {**(overrides or {}), **({"tune.objective": objective} if objective else {})})
    trainer = Trainer(study, _budget(minutes, rounds), jobs, scheduler)
    keys = [trainer.fingerprint] if rounds else []  # in minutes, the same command learns another rule
    destination = destination_for(RULE, out, study.source.name, "-rule", replace=replace, keys=keys)
    with journal_for(destination if trainer.tuner.can_resume else None, trainer.fingerprint) as journal:
        if journal.earlier:
            log.info("Resuming an earlier training.")
        training = trainer.run(journal, progress or (lambda done, total: None))
        for note in training.notes:
            log.warning("%s", note)
        if destination:
            save(training, destination, training_report(training))
    return training


def _budget(minutes: float | None, rounds: int | None) -> Budget:
    if minutes is not None and rounds is not None:
        raise TwinError(f"Give {option('minutes')} or {option('rounds')}, not both.")
    for name, amount in (("minutes", minutes), ("rounds", rounds)):
        if amount is not None and not 0 < amount < math.inf:
            raise TwinError(f"{option(name, amount)}: give a number above zero.")
    return Budget(60 * (minutes or MINUTES), rounds)


def _with_question(scenario: ScenarioLike, overrides: dict[str, Any]) -> Study:
    """The study, with the built-in rules among its ranges."""
    plain = open_study(scenario, {"tune": {}} | overrides)
    tune = plain.shared.tune or Tune()
    ranges = tune.ranges | rival_ranges(plain.setups[0], tune.ranges)
    question = {"hold_out": HOLD_OUT} | tune.model_dump(exclude_unset=True) | {"ranges": ranges}
    return open_study(scenario, overrides | {"tune": question}, plain.loader)

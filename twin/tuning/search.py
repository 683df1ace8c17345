"""The search itself, by Optuna's tree-structured Parzen estimator."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from simulator.errors import TwinError
from twin.experiment.world.setup import Setup
from twin.tuning.bench import Bench
from twin.tuning.candidates import UNTUNED, Candidates, Values
from twin.tuning.goal import Goal, Reading, readings
from twin.tuning.journal import Journal
from twin.tuning.space import Space

if TYPE_CHECKING:
    import optuna

ROUND = 5  # trials played together; fixed, so that results do not depend on the number of jobs
CAUTION = 0.5  # about one standard error; a winner right at its limit would break it half the time


@dataclass
class Attempt:
    number: int
    values: Values
    reading: Reading | None = None
    refusal: str | None = None  # why it was pruned

    @property
    def name(self) -> str:
        return f"trial {self.number}"

    @property
    def identity(self) -> str:
        return json.dumps(self.values, default=str)


def new_search(goal: Goal, seed: int) -> "optuna.Study":
    try:
        import optuna
    except ImportError:
        raise TwinError(
            "Tuning and training need Optuna. Install it with `pip install '.[tune]'` in your clone."
        ) from None
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=seed % 2**32)
    return optuna.create_study(directions=["maximize"] * len(goal.objectives), sampler=sampler)


def search(
    space: Space, goal: Goal, bench: Bench, trials: int, journal: Journal, progress: Callable[[int, int], None] | None
) -> tuple[Reading, list[Attempt]]:
    """The untuned scenario's reading, and every trial."""
    study = new_search(goal, bench.side.seed)
    untuned = readings(bench.play([]))[UNTUNED]
    if missing := [name for name in goal.metrics if untuned.own[name] is None]:
        raise TwinError(f"The untuned scenario gives no `{missing[0]}`. See why with `twin run`.")
    attempts: list[Attempt] = []
    known: dict[str, Attempt] = {}
    while len(attempts) < trials:
        asked = [study.ask() for _ in range(min(ROUND, trials - len(attempts)))]
        drawn = [Attempt(trial.number, space.draw(trial)) for trial in asked]
        firsts = [known.setdefault(each.identity, each) for each in drawn]
        fresh = [each for each, first in zip(drawn, firsts, strict=True) if each is first]
        for attempt in (each for each in fresh if each.identity in journal.earlier):
            reading, attempt.refusal = journal.earlier[attempt.identity]
            attempt.reading = reading and Reading(*reading)
        due = [each for each in fresh if each.identity not in journal.earlier]
        _play(space.candidates, goal, bench, due)
        journal.keep({each.identity: (each.reading, each.refusal) for each in due})
        for trial, attempt, first in zip(asked, drawn, firsts, strict=True):
            attempt.reading, attempt.refusal = first.reading, first.refusal
            _tell(study, trial, goal, attempt.reading)
        attempts += drawn
        if progress:
            progress(len(attempts), trials)
    return untuned, attempts


def _play(candidates: Candidates, goal: Goal, bench: Bench, attempts: list[Attempt]) -> None:
    setups: list[Setup] = []
    for attempt in attempts:
        try:
            setups.append(candidates.setup(attempt.name, attempt.values))
        except TwinError as error:
            attempt.refusal = str(error)
    found = readings(bench.play(setups)) if setups else {}
    for attempt in (attempt for attempt in attempts if not attempt.refusal):
        if missing := [name for name in goal.metrics if found[attempt.name].own[name] is None]:
            attempt.refusal = f"It gives no `{missing[0]}`."
        else:
            attempt.reading = found[attempt.name]


def _tell(study: "optuna.Study", trial: "optuna.Trial", goal: Goal, reading: Reading | None) -> None:
    from optuna.trial import TrialState

    for limit in goal.limits:
        trial.set_constraint(f"{limit.metric}.{limit.word}", limit.excess(reading, CAUTION) if reading else np.inf)
    if reading:
        study.tell(trial, goal.gains(reading))
    else:
        study.tell(trial, state=TrialState.PRUNED)


def front(goal: Goal, untuned: Reading, attempts: list[Attempt]) -> list[Attempt]:
    """The trials within the limits that nothing matches on every objective, best first on the first.

    The untuned scenario competes too. Trials with room to spare are preferred to those right at a limit.
    """
    for caution in (CAUTION, 0.0):
        scored = [
            (goal.gains(each.reading), each)
            for each in attempts
            if each.reading and not goal.broken(each.reading, caution)
        ]
        rivals, kept = [] if goal.broken(untuned) else [goal.gains(untuned)], []
        for gains, attempt in sorted(scored, key=lambda pair: pair[0], reverse=True):
            if not any(np.all(np.greater_equal(rival, gains)) for rival in rivals):
                rivals.append(gains)
                kept.append(attempt)
        if kept:
            return kept
    return []

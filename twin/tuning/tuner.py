"""From a scenario to a confirmed answer."""

from collections.abc import Callable
from typing import Any

import polars as pl

from twin.experiment.judging.wording import cost_meaning
from twin.experiment.running.identity import digest
from twin.experiment.running.runner import Progress
from twin.experiment.running.study import Study
from twin.experiment.world.plugins import ChosenRule
from twin.experiment.world.setup import Setup
from twin.options import option
from twin.section import KeyedError
from twin.tuning.bench import Bench
from twin.tuning.confirm import Finalist, answer, judge
from twin.tuning.goal import readings
from twin.tuning.holdout import FEWEST_TRACES, split
from twin.tuning.journal import Journal
from twin.tuning.question import read_question
from twin.tuning.result import Tuning, shown
from twin.tuning.search import Attempt, front, search

CONFIRMATION: dict[str, Any] = {
    "trial": pl.Int64,
    **dict.fromkeys(("outcome", "metric"), pl.String),
    **dict.fromkeys(("untuned", "tuned", "difference", "low", "high"), pl.Float64),
    "verdict": pl.String,
    "search_difference": pl.Float64,
}


class Tuner:
    """Making one checks the `tune` block; `run` does the work."""

    def __init__(self, study: Study, jobs: int | None) -> None:
        if study.shared.tune and study.source.data.get("sweep"):
            with study.source.locating():
                without = option("overrides", {"sweep": {}})
                raise KeyedError("sweep", f"Tuning needs one untuned scenario. Remove this, or add {without}.")
        self.study, self.jobs = study, jobs
        self.adapt: Callable[[Setup], Setup] = lambda setup: setup  # as in a Bench
        self.settings, self.goal, self.space = read_question(study)
        self.candidates = self.space.candidates
        self.searched, self.held = split(self.candidates.untuned.networks, self.settings.hold_out, study.shared.seed)
        choices = [code.identity for code in self.candidates.users_plugins]  # inputs too, though not the untuned run's
        self.fingerprint = digest(study.keys, self.settings, study.shared.compare, choices)

    @property
    def can_resume(self) -> bool:
        """An interpreted rule may read anything, so its old results prove nothing."""
        plugins = (*self.candidates.untuned.rules, *self.candidates.users_plugins.values())
        return not any(isinstance(plugin, ChosenRule) and plugin.interpreted for plugin in plugins)

    def run(self, journal: Journal, progress: Progress | None) -> Tuning:
        goal, candidates = self.goal, self.candidates
        searching = Bench(self.study, candidates.untuned, self.searched, self.jobs, self.adapt)
        untuned, attempts = search(self.space, goal, searching, self.settings.trials, journal, progress)
        if not any(each.reading for each in attempts):
            with self.study.source.locating():
                raise KeyedError("tune.ranges", f"Every trial was refused. The first: {attempts[0].refusal}")
        picks = front(goal, untuned, attempts)
        baseline, *picked = candidates.as_sweep({each.name: each.values for each in picks})
        result = Bench(self.study, baseline, self.held, self.jobs, self.adapt).play(picked)
        found = readings(result)
        finalists = [judge(goal, each, found[each.name]) for each in picks]
        sides = {"searched": self.searched, "confirmed": self.held}
        traces = {
            use: [candidates.untuned.networks.names[index] for index in side.traces] for use, side in sides.items()
        }
        return Tuning(
            name=self.study.source.name or "scenario",
            objectives=goal.objectives,
            constrained=[limit.metric for limit in goal.limits],
            answer=answer(goal, attempts, finalists, self.unseen, self.space.ranges, result.about["cost"]["unit"]),
            notes=[*self._notes(attempts, baseline), *result.notes],
            basis={
                "search": f"{len(attempts)} trials on {len(self.searched.traces)} traces, seed {self.searched.seed}",
                "confirmation": f"{self.unseen}, seed {self.held.seed}",
                **result.about["basis"],
            },
            trials=self._trials(attempts),
            confirmation=pl.DataFrame([row for each in finalists for row in _rows(each)], CONFIRMATION),
            untuned={key: candidates.untuned_value(key) for key in self.space.ranges},
            values={each.number: each.values for each in picks},
            scenarios={each.number: candidates.scenario_of(each.values) for each in picks},
            winner=next((each.attempt.number for each in finalists if each.stands), None),
            traces=traces,
            cost=cost_meaning(result.about["cost"]),
        )

    @property
    def unseen(self) -> str:
        return f"{len(self.held.traces)} unseen traces" if self._holds_out else "new sessions of the same traces"

    @property
    def _holds_out(self) -> bool:
        return self.held.traces != self.searched.traces

    def _notes(self, attempts: list[Attempt], baseline: Setup) -> list[str]:
        notes, untuned = [], self.candidates.untuned
        if not self._holds_out:
            notes.append(
                f"There are too few traces to hold any out (that takes {2 * FEWEST_TRACES} that differ), so only the "
                "seed is new. The result may not carry over to other traces."
            )
        if pruned := [each for each in attempts if each.refusal]:
            notes.append(
                f"{len(pruned)} of {len(attempts)} trials were pruned, such as {pruned[0].name}: {pruned[0].refusal}"
            )
        if untuned.demand and untuned.demand.log:
            notes.append("The search and the confirmation replay the same views of `demand.log`.")
        if baseline.scenario.qoe != untuned.scenario.qoe:
            notes.append(
                f"A second stalled costs {untuned.scenario.qoe.stall_penalty:g} in the search's `qoe_lin`, for the top "
                f"rung that the ranges allow, and {baseline.scenario.qoe.stall_penalty:g} in the confirmation's."
            )
        return notes

    def _trials(self, attempts: list[Attempt]) -> pl.DataFrame:
        metrics = next(each.reading for each in attempts if each.reading).against
        states = [
            "pruned" if not each.reading else "infeasible" if self.goal.broken(each.reading) else "feasible"
            for each in attempts
        ]
        return pl.DataFrame(
            [
                pl.Series("trial", [each.number for each in attempts]),
                pl.Series("state", states),
                *(_column(key, [each.values.get(key) for each in attempts]) for key in self.space.ranges),
                *(
                    pl.Series(name, [each.reading and each.reading.own.get(name) for each in attempts], pl.Float64)
                    for name in metrics
                ),
                pl.Series("reason", [each.refusal for each in attempts], pl.String),
            ]
        )


def _column(key: str, values: list[Any]) -> pl.Series:
    if all(value is None or type(value) in (int, float) for value in values):
        return pl.Series(key, values, pl.Float64)
    return pl.Series(key, [shown(value) or None for value in values], pl.String)


def _rows(finalist: Finalist) -> list[dict[str, Any]]:
    confirmed = finalist.confirmed
    return [
        row
        | {
            "trial": finalist.attempt.number,
            "outcome": finalist.outcome,
            "untuned": confirmed.untuned[name],
            "tuned": confirmed.own[name],
            "search_difference": finalist.searched.against[name]["difference"],
        }
        for name, row in confirmed.against.items()
    ]

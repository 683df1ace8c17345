"""Plays candidates beside the untuned scenario."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from twin.experiment.results.result import Result
from twin.experiment.running.runner import run_study
from twin.experiment.running.study import Study
from twin.experiment.world.setup import Setup
from twin.tuning.holdout import Side, subset


@dataclass(frozen=True)
class Bench:
    study: Study
    untuned: Setup
    side: Side
    jobs: int | None
    adapt: Callable[[Setup], Setup] = lambda setup: setup  # to what is played in its place

    def play(self, candidates: list[Setup], pairs: str | None = None) -> Result:
        return run_study(replace(self.study, setups=self.placed(candidates, pairs)), self.jobs, None)

    def placed(self, candidates: list[Setup], pairs: str | None = None) -> list[Setup]:
        """On this side's traces. The untuned scenario comes first, so each candidate is paired with it."""
        setups, compare = list(map(self.adapt, [self.untuned, *candidates])), self.untuned.scenario.compare
        distinct = {id(setup.networks): setup.networks for setup in setups}
        subsets = {key: subset(networks, self.side.traces) for key, networks in distinct.items()}
        changes = {"seed": self.side.seed, "record": "summary", "expect": {}}
        changes["compare"] = compare.model_copy(update={"pairs": pairs or compare.pairs})
        return [
            replace(
                setup,
                variant=replace(setup.variant, scenario=setup.scenario.model_copy(update=changes)),
                networks=subsets[id(setup.networks)],
            )
            for setup in setups
        ]

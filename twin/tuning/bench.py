"""Plays candidates beside the untuned scenario."""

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

    def play(self, candidates: list[Setup]) -> Result:
        """The untuned scenario comes first, so each candidate is paired with it."""
        setups = [self.untuned, *candidates]
        distinct = {id(setup.networks): setup.networks for setup in setups}
        subsets = {key: subset(networks, self.side.traces) for key, networks in distinct.items()}
        changes = {"seed": self.side.seed, "record": "summary", "expect": {}}
        placed = [
            replace(
                setup,
                variant=replace(setup.variant, scenario=setup.scenario.model_copy(update=changes)),
                networks=subsets[id(setup.networks)],
            )
            for setup in setups
        ]
        return run_study(replace(self.study, setups=placed), self.jobs, None)

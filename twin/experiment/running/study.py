"""A scenario, checked and ready to run."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from twin.experiment.judging.bounds import refuse_unjudgeable
from twin.experiment.judging.metrics import metrics_of
from twin.experiment.running.budget import most_at_once
from twin.experiment.scenario.schema import Scenario
from twin.experiment.scenario.source import Source, open_source
from twin.experiment.scenario.sweep import expand, override, rivals
from twin.experiment.world.audience import Audience
from twin.experiment.world.audiences import audience_of
from twin.experiment.world.ignored import refuse_idle_limits, refuse_ignored
from twin.experiment.world.loader import Loader
from twin.experiment.world.setup import Setup
from twin.section import KeyedError, nearest

ScenarioLike = str | Path | Mapping[str, Any] | Scenario
MOST_FOR_ALL_PAIRS = 200


@dataclass(frozen=True)
class Study:
    """`dataclasses.replace` gives one with other setups, which reads no file again."""

    source: Source
    setups: list[Setup]
    loader: Loader = field(default_factory=Loader)
    repeatable: bool = True  # if not, no later run may reuse its results or replace them unasked

    @property
    def shared(self) -> Scenario:
        """A scenario from which to read the keys that cannot be swept."""
        return self.setups[0].scenario

    @property
    def has_comparisons(self) -> bool:
        along, labels = self.shared.compare.key, [setup.variant.labels for setup in self.setups]
        return len(rivals(labels, along)) < len(labels)

    @property
    def notes(self) -> list[str]:
        """What was assumed or changed in reading the inputs."""
        return list(dict.fromkeys(note for setup in self.setups for part in setup.inputs for note in part.notes))

    @cached_property
    def audiences(self) -> list[Audience]:
        """One for each variant. This fits twins, if that is still to do."""
        return self._audiences_of(self.setups)

    def refuse_too_large(self) -> None:
        """Refuse a variant that this machine's memory cannot hold."""
        with self.source.locating():
            most_at_once(self.setups)

    def try_users_parts(self) -> None:
        """Compile their rules and open their models, as a run would."""
        with self.source.locating():
            for setup in self.setups:
                for plugin in setup.users_plugins:
                    plugin.link()
        self._audiences_of([setup for setup in self.setups if setup.scenario.viewers.twins])

    @cached_property
    def input_hashes(self) -> dict[str, str]:
        paths = {path for setup in self.setups for part in setup.inputs for path in part.paths}
        paths |= {Path(path) for setup in self.setups for code in setup.users_code for path in code.paths}
        paths |= {rule.weights.path for setup in self.setups for rule in setup.rules if rule.weights}
        paths |= {path for audience in self.audiences for path in audience.paths}
        return {str(path.resolve()): self.loader.sha256(path) for path in sorted(paths)}

    @cached_property
    def keys(self) -> list[str]:
        """One for each variant: equal only for those that must give the same results."""
        from twin.experiment.running.identity import variant_key

        keys = map(variant_key, self.setups, self.audiences)
        return list(keys) if self.repeatable else [uuid.uuid4().hex for _ in self.setups]

    def _audiences_of(self, setups: list[Setup]) -> list[Audience]:
        with self.source.locating():
            return [audience_of(setup, self.source.folder, self.loader) for setup in setups]


def open_study(scenario: ScenarioLike, overrides: Mapping[str, Any] | None, loader: Loader | None = None) -> Study:
    source = open_source(scenario)
    with source.locating():
        override(source, overrides or {})
        loader = loader or Loader()
        study = Study(source, loader.setups(expand(source.data), source.folder), loader)
        if not study.shared.tune:  # a key may be there for its trials, so those are checked with the ranges
            refuse_ignored(study.setups)
        refuse_idle_limits(study.setups)
        measured = metrics_of(*study.setups)
        for asked in study.shared.compare.metrics:
            if asked not in measured:
                raise KeyedError("compare.metrics", f"This run does not measure `{asked}`. {nearest(asked, measured)}")
        refuse_unjudgeable(study.shared.expect, study.setups, has_comparisons=study.has_comparisons)
        if study.shared.compare.pairs == "all" and len(study.setups) > MOST_FOR_ALL_PAIRS:
            raise KeyedError("compare.pairs", f"`all` takes at most {MOST_FOR_ALL_PAIRS} variants. Sweep fewer.")
    return study

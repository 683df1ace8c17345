"""The untuned scenario with some of its keys changed, on inputs that were read once."""

import copy
from collections import deque
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeAlias

from simulator.errors import TwinError
from twin.experiment.running.study import Study
from twin.experiment.scenario.defaults import settled
from twin.experiment.scenario.filled_in import filled_in
from twin.experiment.scenario.schema import Scenario
from twin.experiment.scenario.sweep import CHOICES, Variant, assign
from twin.experiment.scenario.validation import validated
from twin.experiment.world.ignored import refuse_ignored
from twin.experiment.world.plugins import ChosenPolicy, ChosenRule, choose_policy, choose_rule
from twin.experiment.world.reference import Reference, references
from twin.experiment.world.setup import Setup
from twin.user_code.files import UserCode

Values: TypeAlias = dict[str, Any]  # by dotted key
UNTUNED = "untuned"
KEPT_SETUPS = 16


class Candidates:
    def __init__(self, study: Study) -> None:
        self.source, self.loader = study.source, study.loader
        self.users_plugins: dict[UserCode, ChosenRule | ChosenPolicy] = {}  # of all the values that were checked
        self._recent: deque[Setup] = deque(maxlen=KEPT_SETUPS)  # so that the loader remembers their inputs
        self._profiles = {validated(self._written({})).player.profile}
        self._swept = study.setups
        self._reference: Reference | None = None
        self.untuned = self.setup(UNTUNED, {})

    def span(self, extremes: list[Values]) -> None:
        """Settles the run-wide defaults as a sweep over these values would, so that all trials are judged alike."""
        self._profiles |= {validated(self._written(values)).player.profile for values in extremes}
        playable = [self.setup(UNTUNED, {})]
        for values in extremes:
            with suppress(TwinError):  # a trial with these values is pruned
                playable.append(self.setup("", values))
        refuse_ignored([*self._swept, *playable], in_any_mix=True)
        self._reference = references([each.variant for each in playable], [each.catalogue for each in playable])[0]
        self.untuned = self.setup(UNTUNED, {})

    def check(self, values: Values) -> None:
        """Refuses what is wrong whatever the other keys are."""
        scenario = validated(self._written(values))
        for owner in CHOICES:
            if any(f"{key}.".startswith(f"{owner}.") for key in values):
                self._plugin(owner, scenario)
        if scenario.video.files and "video.segment_s" in values:  # not every file can be re-cut
            catalogues = [self.untuned.catalogue, self.loader.catalogue(scenario, self.source.folder)]
            references([self.untuned.variant, Variant("", {}, scenario)], catalogues)

    def parameters(self, owner: str, values: Values) -> dict[str, Any]:
        """The parameters of the rule or the policy that these values choose."""
        return self._plugin(owner, self._scenario({owner: values[owner]} if owner in values else {})).parameters

    def setup(self, name: str, values: Values) -> Setup:
        variant = Variant(name, {}, self._scenario(values))
        self._recent.append(self.loader.setup(variant, self.source.folder, self._reference))
        return self._recent[-1]

    def as_sweep(self, picks: dict[str, Values]) -> list[Setup]:
        """The untuned scenario and these, by name, with the reference that a sweep of them has."""
        variants = [Variant(name, {}, self._scenario(values)) for name, values in [(UNTUNED, {}), *picks.items()]]
        return self.loader.setups(variants, self.source.folder)

    def scenario_of(self, values: Values) -> dict[str, Any]:
        """The scenario of these values, with its defaults filled in and absolute paths."""
        alone = self.loader.setup(Variant("", {}, self._scenario(values)), self.source.folder)
        whole = filled_in(replace(self.source, data=self._written(values)), [alone.scenario])
        return {key: value for key, value in whole.items() if key != "tune"}

    def untuned_value(self, key: str) -> Any:
        value = self._untuned_keys
        for part in key.split("."):
            value = value.get(part) if isinstance(value, dict) else None
        return value["name"] if key in CHOICES else value

    @cached_property
    def _untuned_keys(self) -> Any:
        keys = self.untuned.scenario.model_dump(mode="json")
        keys["player"]["abr"] |= self.untuned.rule.parameters
        return keys

    def _written(self, values: Values) -> dict[str, Any]:
        written = self.source.data.items()
        data = copy.deepcopy({key: value for key, value in written if value is not None and key != "tune"})
        for key, value in values.items():
            owner = key.rpartition(".")[0]
            if owner in CHOICES and owner not in values:  # the scenario may have left it to the default
                assign(data, f"{owner}.name", self.untuned_value(owner))
            assign(data, key, value)
        return data

    def _scenario(self, values: Values) -> Scenario:
        scenario = validated(self._written(values))
        return settled(scenario, any_cdn=bool(scenario.cdn), profiles=self._profiles)

    def _plugin(self, owner: str, scenario: Scenario) -> ChosenRule | ChosenPolicy:
        choice = scenario.cdn.policy if scenario.cdn and owner == "cdn.policy" else scenario.player.abr
        assert choice
        choose = choose_policy if owner == "cdn.policy" else choose_rule
        plugin = choose(choice, self.source.folder, self.loader.read_code)
        if plugin.code:
            self.users_plugins[plugin.code] = plugin
        return plugin

"""The untuned scenario with some of its keys changed, on inputs that were read once."""

import copy
from collections import deque
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeAlias

from simulator.errors import TwinError
from twin.experiment.running.study import Study
from twin.experiment.scenario.filled_in import filled_in
from twin.experiment.scenario.fleet import device_and_key
from twin.experiment.scenario.sweep import Variant, assign, is_choice, profiles_in, variant_of
from twin.experiment.scenario.validation import validated
from twin.experiment.world.ignored import refuse_ignored
from twin.experiment.world.plugins import ChosenPolicy, ChosenRule, choose_policy, choose_rule
from twin.experiment.world.reference import Reference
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
        self._profiles = profiles_in(validated(self._written({})))
        self._swept = study.setups
        self._reference: Reference | None = None
        self.untuned = self.setup(UNTUNED, {})

    def span(self, extremes: list[Values]) -> None:
        """Settles the run-wide defaults as a sweep over these values would, so that all trials are judged alike."""
        self._profiles |= {name for values in extremes for name in profiles_in(validated(self._written(values)))}
        playable = [self.setup(UNTUNED, {})]
        for values in extremes:
            with suppress(TwinError):  # a trial with these values is pruned
                playable.append(self.setup("", values))
        refuse_ignored([*self._swept, *playable], in_any_mix=True)
        self._reference = self.loader.references([each.variant for each in playable], self.source.folder)[0]
        self.untuned = self.setup(UNTUNED, {})

    def check(self, values: Values) -> None:
        """Refuses what is wrong whatever the other keys are."""
        scenario = validated(self._written(values))
        for owner in filter(is_choice, {*values, *(key.rpartition(".")[0] for key in values)}):
            self._plugins(owner, values)
        if scenario.video.files and "video.segment_s" in values:  # not every file can be re-cut
            self.loader.references([self.untuned.variant, Variant("", {}, scenario)], self.source.folder)

    def parameters(self, owner: str, values: Values) -> dict[str, Any]:
        """The parameters of the rule or the policy that these values choose."""
        choosing = {key: value for key, value in values.items() if is_choice(key) or key.endswith("player.profile")}
        first, *others = (plugin.parameters for plugin in self._plugins(owner, choosing))
        return {name: value for name, value in first.items() if all(name in other for other in others)}

    @property
    def whole_ladder_rungs(self) -> int:
        scenario = self._variant("", {"video.rungs": None, "video.max_kbps": None}).scenario
        return int(self.loader.catalogue(scenario, self.source.folder).titles["rungs"].min())

    def setup(self, name: str, values: Values) -> Setup:
        variant = self._variant(name, values)
        self._recent.append(self.loader.setup(variant, self.source.folder, self._reference))
        return self._recent[-1]

    def as_sweep(self, picks: dict[str, Values]) -> list[Setup]:
        """The untuned scenario and these, by name, with the reference that a sweep of them has."""
        variants = [self._variant(name, values) for name, values in [(UNTUNED, {}), *picks.items()]]
        return self.loader.setups(variants, self.source.folder)

    def scenario_of(self, values: Values) -> dict[str, Any]:
        """The scenario of these values, with its defaults filled in and absolute paths."""
        alone = self.loader.setup(self._variant("", values), self.source.folder)
        whole = filled_in(replace(self.source, data=self._written(values)), [alone.scenario])
        return {key: value for key, value in whole.items() if key != "tune"}

    def untuned_value(self, key: str) -> Any:
        device, key = device_and_key(key)
        setup = dict(zip(self.untuned.variant.fleet, self.untuned.devices, strict=True)).get(device, self.untuned)
        if key.startswith("player") and not device and setup.devices:  # it may differ among them
            values = [self.untuned_value(f"viewers.devices.{name}.{key}") for name in setup.variant.fleet]
            return values[0] if all(value == values[0] for value in values) else None
        value: Any = setup.scenario.model_dump(mode="json")
        value["player"]["abr"] |= setup.rule.parameters
        for part in key.split("."):
            value = value.get(part) if isinstance(value, dict) else None
        return value["name"] if is_choice(key) else value

    def _written(self, values: Values) -> dict[str, Any]:
        written = self.source.data.items()
        data = copy.deepcopy({key: value for key, value in written if value is not None and key != "tune"})
        for key, value in values.items():
            owner = key.rpartition(".")[0]
            if owner == "cdn.policy" and owner not in values:  # the scenario may have left it to the default
                assign(data, f"{owner}.name", self.untuned_value(owner))
            assign(data, key, value)
        return data

    def _variant(self, name: str, values: Values) -> Variant:
        scenario = validated(self._written(values))
        return variant_of(name, {}, scenario, bool(scenario.cdn), self._profiles)

    def _plugins(self, owner: str, values: Values) -> list[ChosenRule | ChosenPolicy]:
        """What a key that names a rule or a policy stands for: for `player.abr` in a fleet, each device's rule."""
        variant, device, folder = self._variant("", values), device_and_key(owner)[0], self.source.folder
        plugins: list[ChosenRule | ChosenPolicy] = []
        if owner == "cdn.policy" and variant.scenario.cdn:
            plugins.append(choose_policy(variant.scenario.cdn.policy, folder, self.loader.read_code))
        else:
            for scenario in (
                [variant.fleet[device]] if device in variant.fleet else variant.fleet.values() or [variant.scenario]
            ):
                assert scenario.player.abr
                plugins.append(choose_rule(scenario.player.abr, folder, self.loader.read_code))
        self.users_plugins |= {plugin.code: plugin for plugin in plugins if plugin.code}
        return plugins

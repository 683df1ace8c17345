"""Plays settings beside the untuned scenario, on inputs that were read once."""

import copy
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, TypeAlias

from twin.experiment.results.result import Result
from twin.experiment.running.runner import run_study
from twin.experiment.running.study import Study
from twin.experiment.scenario.defaults import settled
from twin.experiment.scenario.schema import Scenario, Video
from twin.experiment.scenario.sweep import CHOICES, Variant, assign
from twin.experiment.scenario.validation import validated
from twin.experiment.world.catalogue import Catalogue, load_catalogue
from twin.experiment.world.networks import Networks, load_networks
from twin.experiment.world.plugins import ChosenPolicy, ChosenRule, choose_policy, choose_rule
from twin.experiment.world.setup import Setup, prepare, refuse_misfits, with_parameters
from twin.tuning.holdout import Side, subset

Values: TypeAlias = dict[str, Any]  # by dotted key
UNTUNED = "untuned"
KEPT_VIDEOS = 16


class Bench:
    def __init__(self, study: Study, jobs: int | None) -> None:
        self.study, self.jobs, self.folder = study, jobs, study.source.folder
        self.untuned = replace(study.setups[0], variant=Variant(UNTUNED, {}, study.shared))
        self.plugins: dict[tuple[str, str], ChosenRule | ChosenPolicy] = {}
        self._by_rtt = {study.shared.player.rtt_ms: self.untuned.networks}
        self._subsets: dict[tuple[float | None, int], Networks] = {}
        self._recut = lru_cache(KEPT_VIDEOS)(self._load_video)

    def check(self, values: Values) -> None:
        """Refuses what is wrong whatever the other keys are."""
        scenario = validated(self._written(values))
        for owner in CHOICES:
            if owner in values or any(key.startswith(f"{owner}.") for key in values):
                self._plugin(owner, scenario)
        if scenario.video.files and "video.segment_s" in values:  # not every file can be re-cut
            video = self.study.shared.video.model_copy(update={"segment_s": scenario.video.segment_s})
            roomy = self.study.shared.player.model_copy(update={"room_for_segment": False})
            recut = self.study.shared.model_copy(update={"video": video, "player": roomy})
            prepare([self.untuned.variant, Variant("", {}, recut)], self.folder)

    def parameters(self, owner: str, values: Values) -> dict[str, Any]:
        """Of the rule or the policy that these values choose."""
        return dict(self._plugin(owner, self._scenario({owner: values[owner]} if owner in values else {})).parameters)

    def setup(self, name: str, values: Values) -> Setup:
        """The untuned video stays the reference, as the first one does in a sweep."""
        scenario, untuned = self._scenario(values), self.untuned
        rule = self._plugin("player.abr", scenario)
        policy = self._plugin("cdn.policy", scenario) if scenario.cdn else None
        same_video = scenario.video == untuned.scenario.video
        setup = replace(
            untuned,
            variant=Variant(name, {}, with_parameters(scenario, rule, policy, untuned.demand)),
            rule=rule,
            policy=policy,
            networks=self._networks(scenario),
            catalogue=untuned.catalogue if same_video else self._recut(scenario.video.model_dump_json()),
        )
        refuse_misfits(setup)
        return setup

    def play(self, setups: list[Setup], side: Side) -> Result:
        """The untuned scenario comes first, so each setup is paired with it."""
        changes = {"seed": side.seed, "record": "summary", "expect": {}}
        placed = [
            replace(
                setup,
                variant=replace(setup.variant, scenario=setup.scenario.model_copy(update=changes)),
                networks=self._subset(setup, side),
            )
            for setup in (self.untuned, *setups)
        ]
        study = Study(self.study.source, placed)
        study.audiences, study.input_hashes = self.study.audiences * len(placed), self.study.input_hashes
        study.identities = copy.deepcopy(self.study.identities)  # or the twins would be read again
        return run_study(study, self.jobs, None)

    def scenario_of(self, values: Values) -> dict[str, Any]:
        """With its defaults filled in and absolute paths."""
        filled_in = Study(self.study.source, [self.setup("", values)]).filled_in
        return {key: value for key, value in filled_in.items() if key != "tune"}

    def untuned_value(self, key: str) -> Any:
        value = self._untuned_keys
        for part in key.split("."):
            value = value.get(part) if isinstance(value, dict) else None
        return value["name"] if key in CHOICES else value

    @cached_property
    def _untuned_keys(self) -> Any:
        return self.study.shared.model_dump(mode="json")

    def _written(self, values: Values) -> dict[str, Any]:
        data = {key: copy.deepcopy(value) for key, value in self.study.source.data.items() if value is not None}
        data.pop("tune")
        for key, value in values.items():
            owner = key.rpartition(".")[0]
            if owner in CHOICES and owner not in values:  # the scenario may have left it to the default
                assign(data, f"{owner}.name", self.untuned_value(owner))
            assign(data, key, value)
        return data

    def _scenario(self, values: Values) -> Scenario:
        shared = self.study.shared
        return settled(validated(self._written(values)), any_cdn=bool(shared.cdn), first_profile=shared.player.profile)

    def _plugin(self, owner: str, scenario: Scenario) -> Any:
        choice = scenario.cdn.policy if scenario.cdn and owner == "cdn.policy" else scenario.player.abr
        assert choice
        key = (owner, choice.model_dump_json())
        if key not in self.plugins:
            self.plugins[key] = (choose_policy if owner == "cdn.policy" else choose_rule)(choice, self.folder)
        return self.plugins[key]

    def _networks(self, scenario: Scenario) -> Networks:
        rtt_ms = scenario.player.rtt_ms
        assert rtt_ms is not None
        if rtt_ms not in self._by_rtt:
            self._by_rtt[rtt_ms] = load_networks(scenario.network, rtt_ms, self.folder)
        return self._by_rtt[rtt_ms]

    def _subset(self, setup: Setup, side: Side) -> Networks:
        key = (setup.scenario.player.rtt_ms, side.seed)
        if key not in self._subsets:
            self._subsets[key] = subset(setup.networks, side.traces)
        return self._subsets[key]

    def _load_video(self, video_json: str) -> Catalogue:
        shared = self.study.shared
        video = Video.model_validate_json(video_json)
        return load_catalogue(video, shared.demand is not None, shared.video.segment_s, self.folder)

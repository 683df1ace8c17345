"""From variants to setups. Those that name the same files read them once."""

import functools
import hashlib
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from simulator.errors import TwinError
from simulator.units import HOUR_S
from twin.experiment.scenario.cdn_schema import Cdn
from twin.experiment.scenario.defaults import with_defaults
from twin.experiment.scenario.player_schema import Live
from twin.experiment.scenario.profiles import LATENCY_SEGMENTS, LOW_LATENCY_S
from twin.experiment.scenario.schema import Network, Scenario
from twin.experiment.scenario.sweep import Variant
from twin.experiment.scenario.viewers_schema import Viewers
from twin.experiment.world.catalogue import Catalogue, load_catalogue, with_streams
from twin.experiment.world.demand import LoadedDemand, load_demand, refuse_unscored_days
from twin.experiment.world.logged_titles import generated_lengths_s, logged_titles
from twin.experiment.world.logged_views import known_fields
from twin.experiment.world.networks import load_networks
from twin.experiment.world.plugins import ChosenRule, Reader, choose_rule
from twin.experiment.world.providers import Provider, alike_edges, providers_of
from twin.experiment.world.reference import Reference, Service, references
from twin.experiment.world.sampling import sampled
from twin.experiment.world.setup import Setup
from twin.experiment.world.steering import STEERING
from twin.experiment.world.unsupported import refuse_unsupported, refuse_unsupported_fleet
from twin.section import Choice, KeyedError, Section, blame, nearest
from twin.user_code.files import UserCode, read_code

Loaded = TypeVar("Loaded")
# Keys of a block that do not change what is loaded for it
UNREAD: dict[type[Section], set[str]] = {
    Network: {"slow_start", "players_per_link", "stagger_s"},
    Viewers: {"devices", "seeks_per_minute", "seek_s"},
}


class Loader:
    """Loads variants' inputs.

    It remembers an input for as long as anything uses it, so a long search does not pile them up.
    """

    def __init__(self, read: Reader = read_code) -> None:
        self.read_code = functools.cache(read)
        self.sha256 = functools.cache(_sha256)
        self._loaded: WeakValueDictionary[tuple[Any, ...], Any] = WeakValueDictionary()

    def setups(self, variants: Sequence[Variant], folder: Path) -> list[Setup]:
        """The variants of one run."""
        held: list[object] = [
            self._demand(variant.scenario, folder) for variant in variants
        ]  # so that logs are read once
        held += [self.catalogue(variant.scenario, folder) for variant in variants]
        shared = self.references(variants, folder)
        return [self.setup(variant, folder, reference) for variant, reference in zip(variants, shared, strict=True)]

    def references(self, variants: Sequence[Variant], folder: Path) -> list[Reference]:
        services = [self._service(variant.scenario, folder) for variant in variants]
        catalogues = [
            self._catalogue(each.scenario, demand, folder) for each, (demand, _) in zip(variants, services, strict=True)
        ]
        return references(variants, catalogues, services)

    def setup(self, variant: Variant, folder: Path, reference: Reference | None = None) -> Setup:
        """A variant's setup. Without a `reference`, it is a run of its own."""
        scenario = variant.scenario
        demand, providers = service = self._service(scenario, folder)
        catalogue = self._catalogue(scenario, demand, folder)
        reference = reference or references([variant], [catalogue], [service])[0]
        networks = self.once(load_networks, scenario.network, scenario.player.rtt_ms, folder)
        cdn = _settled_cdn(scenario.cdn, demand, providers[0]) if scenario.cdn and demand else None
        steering, played = self._steering(scenario, folder), demand
        if demand:
            kinds_of_edge = sum(len(alike_edges(cdn, demand, providers, each)) for each in providers)
            played = sampled(scenario, demand, reference, kinds_of_edge)
            if demand.streams:
                catalogue = with_streams(catalogue, [HOUR_S * stream.hours for stream in demand.streams])

        def playing(own: Scenario) -> Setup:
            own = own.model_copy(update={"qoe": reference.settled(own.qoe), "live": _with_latency(own.live, catalogue)})
            assert own.player.abr
            rule = choose_rule(own.player.abr, folder, self.read_code).planning_for(own.qoe)
            own = _with_rule(own, rule).model_copy(update={"cdn": cdn, "demand": demand and demand.keys})
            return Setup(
                replace(variant, scenario=own), rule, networks, catalogue, reference, played, providers, steering
            )

        devices = []
        for name, own in variant.fleet.items():
            with _blaming_device(scenario, name):
                devices.append(playing(own))
                refuse_unsupported(devices[-1])
        if devices:  # the keys under `player` stay as they are, since only the devices' rules need take them
            shared = devices[0].scenario.model_copy(update={"player": scenario.player, "live": scenario.live})
            setup = replace(devices[0], variant=replace(variant, scenario=shared), devices=tuple(devices))
            refuse_unsupported_fleet(setup)
        else:
            refuse_unsupported(setup := playing(scenario))
        if demand and demand.log:
            logged_titles(scenario.video, catalogue, demand.log)  # for their refusals
            known_fields(setup)
            refuse_unscored_days(scenario, demand)
        return setup

    def catalogue(self, scenario: Scenario, folder: Path) -> Catalogue:
        return self._catalogue(scenario, self._demand(scenario, folder), folder)

    def _demand(self, scenario: Scenario, folder: Path) -> LoadedDemand | None:
        return self.once(load_demand, scenario.demand, folder) if scenario.demand else None

    def _service(self, scenario: Scenario, folder: Path) -> Service:
        demand, cdn = self._demand(scenario, folder), scenario.cdn
        return demand, providers_of(cdn, demand, folder, self.read_code) if cdn and demand else ()

    def _steering(self, scenario: Scenario, folder: Path) -> UserCode | None:
        if not scenario.cdn or (name := scenario.cdn.steering) in STEERING:
            return None
        with blame("cdn", "steering"):
            if ".py" not in name:
                raise TwinError(f"No steering is named {name!r}. {nearest(name, STEERING)}")
            if not callable((code := self.read_code(name, folder, "steer")).named):
                raise TwinError(f"{code.path}: `{code.name}` is not a function. Name one.")
            try:
                inspect.signature(code.named).bind("region", "day", "providers")
            except TypeError:
                raise TwinError(f"{code.path}: `{code.name}` must take (region, day, providers).") from None
        return code

    def _catalogue(self, scenario: Scenario, demand: LoadedDemand | None, folder: Path) -> Catalogue:
        lengths_s = generated_lengths_s(scenario.video, demand.log if demand else None)
        return self.once(load_catalogue, scenario.video, demand is not None, folder, lengths_s)

    def once(self, load: Callable[..., Loaded], block: Section, *options: Any) -> Loaded:
        """What `load` gives for a block of the scenario, loaded only if nothing holds it already."""
        key = (load, block.model_dump_json(exclude=UNREAD.get(type(block))), *options)
        loaded: Loaded = self._loaded.get(key) or load(block, *options)
        self._loaded[key] = loaded
        return loaded


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def _blaming_device(scenario: Scenario, name: str) -> Iterator[None]:
    """An error in a key of `player` is the device's, if the device sets that key."""
    try:
        yield
    except KeyedError as error:
        if error.key[0] != "player":
            raise
        if getattr(scenario.viewers.devices[name].player, str(error.key[1]), None):
            raise KeyedError(("viewers", "devices", name, *error.key), error.problem) from None
        raise KeyedError(error.key, f"For the device `{name}`: {error.problem}") from None


def _with_latency(live: Live | None, catalogue: Catalogue) -> Live | None:
    whole_s = LATENCY_SEGMENTS * float(catalogue.titles["segment_s"].max())
    return live and with_defaults(live, target_latency_s=LOW_LATENCY_S if live.chunk_s else whole_s)


def _with_rule(scenario: Scenario, rule: ChosenRule) -> Scenario:
    player = scenario.player
    abandonment = rule.rule.abandons_by_default if player.abandonment is None else player.abandonment
    return scenario.model_copy(
        update={"player": player.model_copy(update={"abr": rule.choice, "abandonment": abandonment})}
    )


def _settled_cdn(cdn: Cdn, demand: LoadedDemand, first: Provider) -> Cdn:
    policy = cdn.policy if cdn.providers else Choice(name=first.policy.name, **first.policy.parameters)
    return cdn.model_copy(update={"policy": policy, "edges": demand.edges(cdn.edges)})

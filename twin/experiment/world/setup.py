"""A variant with its files read and its plug-ins found: all that a worker needs."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simulator import settings as engine
from simulator.arrays import Record, Records, new_record
from simulator.retries import RECOVERIES
from simulator.session import World
from twin.experiment.scenario.schema import Scenario
from twin.experiment.scenario.sweep import Variant
from twin.experiment.world.catalogue import Catalogue
from twin.experiment.world.demand import LoadedDemand
from twin.experiment.world.networks import Networks
from twin.experiment.world.plugins import ChosenPolicy, ChosenRule
from twin.experiment.world.providers import Provider
from twin.experiment.world.reference import Reference
from twin.experiment.world.sampling import QUITTERS_A_STAYER
from twin.experiment.world.viewers import MODELS
from twin.experiment.world.viewers.model import ViewerModel
from twin.user_code.files import UserCode

MOST_TALLIED_DEVICES = 50
LARGE_SEGMENTS = 25_000_000
ESTIMATORS = {"ewma": engine.EWMA, "harmonic": engine.HARMONIC, "median": engine.MEDIAN}
CATCH_UP = {"none": engine.NO_CATCH_UP, "default": engine.LATENCY_CATCH_UP, "lolp": engine.BUFFER_CATCH_UP}


@dataclass(frozen=True)
class Setup:
    variant: Variant
    rule: ChosenRule
    networks: Networks
    catalogue: Catalogue
    reference: Reference
    demand: LoadedDemand | None  # as it is simulated, which may be a sample
    providers: tuple[Provider, ...] = ()  # of its CDN
    steering: UserCode | None = None
    spotlight: tuple[int, ...] = ()  # if any, only these sessions are logged, with their requests
    devices: "tuple[Setup, ...]" = ()  # of a fleet: the setup as each device plays it, in their order

    @property
    def players(self) -> "tuple[Setup, ...]":
        """The setups whose `player`, `live` and `rule` are played: the fleet's, or else this one."""
        return self.devices or (self,)

    def player_of(self, plan: Record) -> "Setup":
        return self.devices[plan["device"]] if self.devices else self

    @property
    def tallied_devices(self) -> list[str]:
        """The devices that get results of their own."""
        devices = list(self.scenario.viewers.devices)
        return devices if 1 < len(devices) <= MOST_TALLIED_DEVICES else []

    @property
    def rules(self) -> list[ChosenRule]:
        return [each.rule for each in self.players]

    @property
    def plugins(self) -> list[ChosenRule | ChosenPolicy]:
        return [*self.rules, *(each.policy for each in self.providers)]

    def is_live(self, plans: Records) -> NDArray[np.bool_]:
        """Which of these sessions watch a live stream."""
        first_stream = self.catalogue.on_demand if self.demand else 0
        is_live: NDArray[np.bool_] = (plans["title"] >= first_stream) & bool(self.scenario.live)
        return is_live

    @property
    def is_interpreted(self) -> bool:
        return any(rule.interpreted for rule in self.rules)

    @property
    def sees_future(self) -> bool:
        """Whether its rule, a cache policy or a placement is a bound, which no service could run."""
        policies = [(each.policy.policy.foresight, each.keys.placement.policy) for each in self.providers]
        return self.rule.rule.is_searched or any(own == "future" or placed == "foresight" for own, placed in policies)

    @property
    def scenario(self) -> Scenario:
        return self.variant.scenario

    @property
    def viewer_model(self) -> ViewerModel:
        return MODELS[self.scenario.viewers.model or ""]

    @property
    def inputs(self) -> list[Networks | Catalogue | LoadedDemand]:
        return [self.networks, self.catalogue, *([self.demand] if self.demand else [])]

    @property
    def users_plugins(self) -> list[ChosenRule | ChosenPolicy]:
        return [plugin for plugin in self.plugins if plugin.code]

    @property
    def users_code(self) -> list[UserCode]:
        return list(filter(None, [*(plugin.code for plugin in self.users_plugins), self.steering]))

    @property
    def logs_all(self) -> bool:
        """Is every session's timeline needed?"""
        return self.scenario.record == "segments" or self.viewer_model.timelines == "all"

    @property
    def sessions(self) -> int:
        """The sessions in one replication: exactly, or as expected from `demand`."""
        scenario, group = self.scenario, self.scenario.network.players_per_link
        if self.demand:
            return self.demand.views
        if isinstance(scenario.sessions, int):
            return math.ceil(scenario.sessions / group) * group
        return len(self.networks.names) * len(self.catalogue.titles) * group

    @property
    def segments_per_session(self) -> float:
        """If everyone watches to the end."""
        segments, views = (
            self.catalogue.titles["segments"],
            [each.views for each in self.demand.streams] if self.demand else [],
        )
        on_demand = segments[: self.catalogue.on_demand].mean()
        return float(on_demand + (segments[self.catalogue.on_demand :] - on_demand) @ views / max(self.sessions, 1))

    @property
    def played_per_session(self) -> float:
        """About how many segments a session plays before its viewer leaves."""
        return self.segments_per_session / (QUITTERS_A_STAYER if self.viewer_model.quits else 1)

    @property
    def segments(self) -> int:
        return round(self.sessions * (self.scenario.replications or 1) * self.segments_per_session)

    @property
    def is_large(self) -> bool:
        """Whether it repays an engine that is compiled for it alone."""
        played = self.sessions * (self.scenario.replications or 1) * self.played_per_session
        return played >= LARGE_SEGMENTS and not self.is_interpreted and not self.rule.rule.is_searched

    def world(self, behaviour: Record, sensitivities: Records) -> World:
        """This compiles the rules, if that is still to do."""
        players = self.devices or (self,) * max(len(self.scenario.viewers.devices), 1)
        modes = (False, True) if self.catalogue.streams else (bool(self.scenario.live),)
        owns = [each.rule.new_own().tobytes() for each in players] * len(modes)
        size = -(-max(map(len, owns)) // 8) * 8  # so that every row is aligned
        memory = np.array([np.frombuffer(own.ljust(size, b"\0"), np.uint8) for own in owns])
        table = self.catalogue.table
        table.flags.writeable = False  # pickling forgets this
        networks = self.networks
        return World(
            np.array([each._settings(is_live) for is_live in modes for each in players], engine.SETTINGS),
            behaviour,
            sensitivities,
            networks.rows,
            networks.starts,
            self.catalogue.titles,
            table,
            memory,
        )

    def _settings(self, is_live: bool) -> Record:
        scenario, player = self.scenario, self.scenario.player
        values: dict[str, Any] = {
            **dict(player),
            "estimator": ESTIMATORS[player.estimator or ""],
            "recovery": RECOVERIES.index(player.recovery or ""),
            "first_byte_timeout_s": player.first_byte_timeout_s or math.inf,
            "timeout_s": player.timeout_s or math.inf,
            "rule": self.rule.link(),
            "events": self.rule.rule.events(bool(player.abandonment)),
            "audio_kbps": self.catalogue.audio_kbps,
            "slow_start": scenario.network.slow_start,
            "seeks_per_minute": scenario.viewers.seeks_per_minute * (not is_live),
            "seek_s": scenario.viewers.seek_s,
        }
        if scenario.live and is_live:
            values |= dict(scenario.live) | {"is_live": True, "catch_up": CATCH_UP[scenario.live.catch_up or ""]}
            values["chunk_s"] = scenario.live.chunk_s or math.inf
        return new_record(engine.SETTINGS, **{key: values[key] for key in engine.SETTINGS.names or () if key in values})

"""A variant with its files read and its plug-ins found: all that a worker needs."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from simulator import settings as engine
from simulator.abr.optimal import MAX_PLANNED_SEGMENTS
from simulator.arrays import Record, Records, new_record
from simulator.session import BUFFERED_SEGMENTS, World
from twin.experiment.scenario.cdn_schema import Outage
from twin.experiment.scenario.schema import Scenario, Video
from twin.experiment.scenario.sweep import Variant
from twin.experiment.world.catalogue import Catalogue, load_catalogue
from twin.experiment.world.demand import LoadedDemand, load_demand
from twin.experiment.world.networks import Networks, load_networks
from twin.experiment.world.plugins import ChosenPolicy, ChosenRule, choose_policy, choose_rule
from twin.section import Choice, KeyedError

ESTIMATORS = {"ewma": engine.EWMA, "harmonic": engine.HARMONIC}
CATCH_UP = {"none": engine.NO_CATCH_UP, "default": engine.LATENCY_CATCH_UP, "lolp": engine.BUFFER_CATCH_UP}
MAX_SEGMENTS = 10**12  # in a variant


@dataclass(frozen=True)
class Setup:
    variant: Variant
    rule: ChosenRule
    policy: ChosenPolicy | None
    networks: Networks
    catalogue: Catalogue
    # The first variant's version of the same content. A capacity in percent and `qoe_log` refer to it.
    reference: Catalogue
    demand: LoadedDemand | None
    spotlight: tuple[int, ...] = ()  # if any, only these sessions are logged, with their requests

    @property
    def scenario(self) -> Scenario:
        return self.variant.scenario

    @property
    def inputs(self) -> list[Networks | Catalogue | LoadedDemand]:
        return [self.networks, self.catalogue, *([self.demand] if self.demand else [])]

    @property
    def users_plugins(self) -> list[ChosenRule | ChosenPolicy]:
        return [plugin for plugin in (self.rule, self.policy) if plugin and plugin.code]

    @property
    def logs_all(self) -> bool:
        """Is every session's timeline needed?"""
        return self.scenario.record == "segments" or self.scenario.viewers.model == "digitwise"

    @property
    def sessions(self) -> int:
        """In one replication: exactly, or as expected from `demand`."""
        scenario, group = self.scenario, self.scenario.network.players_per_link
        if self.demand:
            return self.demand.views
        if isinstance(scenario.sessions, int):
            return math.ceil(scenario.sessions / group) * group
        return len(self.networks.names) * len(self.catalogue.titles) * group

    @property
    def segments_per_session(self) -> float:
        """If everyone watches to the end."""
        return float(self.catalogue.titles["segments"].mean())

    @property
    def segments(self) -> int:
        return round(self.sessions * (self.scenario.replications or 1) * self.segments_per_session)

    def world(self, behaviour: Record, sensitivities: Records) -> World:
        """This compiles the rule, if that is still to do."""
        memory = np.frombuffer(self.rule.rule.new_own(self.rule.parameters).tobytes(), np.uint8).copy()
        table = self.catalogue.table
        table.flags.writeable = False  # pickling forgets this
        networks = self.networks
        return World(
            self._settings(),
            behaviour,
            sensitivities,
            networks.rows,
            networks.starts,
            self.catalogue.titles,
            table,
            memory,
        )

    def _settings(self) -> Record:
        scenario, player = self.scenario, self.scenario.player
        values: dict[str, Any] = {
            **dict(player),
            "estimator": ESTIMATORS[player.estimator or ""],
            "rule": self.rule.link(),
            "events": self.rule.rule.events(bool(player.abandonment)),
            "audio_kbps": scenario.video.audio_kbps,
            "slow_start": scenario.network.slow_start,
            "seeks_per_minute": scenario.viewers.seeks_per_minute,
            "seek_s": scenario.viewers.seek_s,
        }
        if scenario.live:
            values |= dict(scenario.live) | {"catch_up": CATCH_UP[scenario.live.catch_up]}
        return new_record(engine.SETTINGS, **{key: values[key] for key in engine.SETTINGS.names or () if key in values})


def prepare(variants: list[Variant], folder: Path) -> list[Setup]:
    """Variants that name the same files read them once."""
    loaded: dict[tuple[Any, ...], Any] = {}

    def once(load: Any, section: Any, *options: Any) -> Any:
        key = (load, section.model_dump_json(), *options)
        if key not in loaded:
            loaded[key] = load(section, *options, folder)
        return loaded[key]

    setups = []
    firsts: dict[tuple[Any, ...], Video] = {}
    for variant in variants:
        scenario = variant.scenario
        rule = once(choose_rule, scenario.player.abr)
        networks = once(load_networks, scenario.network, scenario.player.rtt_ms)
        video, varied = scenario.video, scenario.demand is not None
        first = firsts.setdefault((*video.files, video.duration_s), video)
        catalogue, reference = (once(load_catalogue, each, varied, first.segment_s) for each in (video, first))
        if (
            video.files
            and video.ladder_kbps == first.ladder_kbps
            and any(catalogue.lowest_kbps != reference.lowest_kbps)
        ):
            raise KeyedError("video.segment_s", "These files do not tell their segment length. Give `ladder_kbps` too.")
        demand = once(load_demand, scenario.demand) if scenario.demand else None
        policy = once(choose_policy, scenario.cdn.policy) if scenario.cdn else None
        settled = replace(variant, scenario=with_parameters(scenario, rule, policy, demand))
        setup = Setup(settled, rule, policy, networks, catalogue, reference, demand)
        refuse_misfits(setup)
        setups.append(setup)
    return setups


def with_parameters(
    scenario: Scenario, rule: ChosenRule, policy: ChosenPolicy | None, demand: LoadedDemand | None
) -> Scenario:
    player, cdn = scenario.player, scenario.cdn
    abandonment = rule.rule.abandons_by_default if player.abandonment is None else player.abandonment
    player = player.model_copy(update={"abr": Choice(name=rule.name, **rule.parameters), "abandonment": abandonment})
    if cdn and demand and policy:
        cdn = cdn.model_copy(
            update={"policy": Choice(name=policy.name, **policy.parameters), "edges": demand.edges(cdn.edges)}
        )
    return scenario.model_copy(update={"player": player, "cdn": cdn, "demand": demand and demand.keys})


def refuse_misfits(setup: Setup) -> None:
    """What can be judged only once the video is known."""
    scenario, player, titles = setup.scenario, setup.scenario.player, setup.catalogue.titles
    for key in ("buffer_s", "top_buffer_s", "long_top_buffer_s"):
        target_s = getattr(player, key)
        if player.room_for_segment and target_s < titles["segment_s"].max():
            raise KeyedError(
                f"player.{key}", f"It must hold a segment. Raise it to {titles['segment_s'].max():g} or more."
            )
        if (np.minimum(target_s / titles["segment_s"] + 4, titles["segments"]) > BUFFERED_SEGMENTS).any():
            raise KeyedError(f"player.{key}", f"A buffer holds at most {BUFFERED_SEGMENTS - 4} segments. Lower it.")
    if setup.rule.name == "fixed" and setup.rule.parameters["rung"] >= (rungs := titles["rungs"].max()):
        raise KeyedError("player.abr.rung", f"The ladder has {rungs} rungs. Give one from 0 to {rungs - 1}.")
    if scenario.network.players_per_link > 1 and not player.rtt_moves_trace:
        raise KeyedError(
            "network.players_per_link",
            "Players on one link need one clock. Set `player.rtt_moves_trace: true`.",
        )
    if scenario.live and (scenario.live.join_s or 0) >= titles["duration_s"].min():
        raise KeyedError("live.join_s", "The stream is over by then. Lower it.")
    if scenario.cdn and scenario.cdn.edges and setup.demand:
        _refuse_outages(scenario.cdn.outages, scenario.cdn.edges, setup.demand.length_s)
        if scenario.cdn.placement.policy == "releases" and setup.demand.log:
            raise KeyedError("cdn.placement", "A log has no metadata and no schedule of releases. Use `predicted`.")
    if setup.segments > MAX_SEGMENTS:
        raise KeyedError(
            "demand" if scenario.demand else "sessions", f"That is over {MAX_SEGMENTS:,} segments. Run fewer."
        )
    if setup.rule.name == "optimal":
        obstacles = {
            "cdn": scenario.cdn,
            "live": scenario.live,
            "network.players_per_link": scenario.network.players_per_link > 1,
            "viewers.seeks_per_minute": scenario.viewers.seeks_per_minute,
        }
        for key in filter(obstacles.get, obstacles):
            raise KeyedError(
                "player.abr", f"`optimal` plans one on-demand playback on a link of its own. Remove `{key}`."
            )
        if titles["segments"].max() > MAX_PLANNED_SEGMENTS:
            raise KeyedError(
                "player.abr", f"`optimal` plans at most {MAX_PLANNED_SEGMENTS} segments. Shorten the video."
            )


def _refuse_outages(outages: list[Outage], edges: int, length_s: float) -> None:
    for index, outage in enumerate(outages):
        key = ("cdn", "outages", index)
        down = [other.edge for other in outages if other.day <= outage.day <= other.day + other.hours / 24]
        if outage.edge >= edges:
            raise KeyedError((*key, "edge"), f"There are {edges} edges. Give one from 0 to {edges - 1}.")
        if outage.day * 86_400 >= length_s:
            raise KeyedError((*key, "day"), "The run is over by then. Make it earlier.")
        if len(down) >= edges or len(set(down)) < len(down):
            raise KeyedError(key, "No edge would be left, or one would fail while it is down. Space the outages out.")

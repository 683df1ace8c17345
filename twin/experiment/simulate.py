"""One piece of a run: some independent sessions, or a whole replication of a service."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simulator import engine, foresight
from simulator.arrays import Floats, Records, new_record
from simulator.cdn import POLICIES
from simulator.cdn.edges import ORIGIN, new_hits
from simulator.cdn.policy import link_policy
from simulator.cdn.store import new_caches
from simulator.crowd import Crowd
from simulator.journal import Journal, with_journal
from simulator.service import HOUR_S, Service
from simulator.session import World
from twin.experiment import schema
from twin.experiment.arrivals import Arrivals
from twin.experiment.plans import SAMPLED_SESSIONS, draw_plans
from twin.experiment.setup import Setup
from twin.storage.forecast import DecayedHits

SEGMENTS_A_PIECE = 1_000_000
SLOW_RULES = {"optimal": 2000, "mpc": 20, "robust-mpc": 20}  # so that their pieces take about as long


class Piece(NamedTuple):
    replication: int
    first: int
    sessions: int


@dataclass(frozen=True)
class Played:
    plans: Records
    outcomes: Records
    fill_after_warmup: float = 1.0
    stored_bytes: float = 0.0  # the capacity of all edges


def pieces(setup: Setup) -> list[Piece]:
    """They depend on the scenario alone, so results do not depend on the number of workers."""
    total, group = setup.sessions, setup.scenario.network.players_per_link
    size = SEGMENTS_A_PIECE / setup.segments_per_session / SLOW_RULES.get(setup.rule.name, 1)
    size = max(total, 1) if setup.scenario.demand else math.ceil(min(size, 20_000) / group) * group
    return [
        Piece(replication, first, min(size, total - first))
        for replication in range(setup.scenario.replications or 1)
        for first in range(0, max(total, 1), size)
    ]


def simulate(setup: Setup, world: World, activity: Floats, piece: Piece) -> tuple[Played, Journal]:
    play = _play_service if setup.scenario.demand else _play_sessions
    room = 1.5 * setup.segments_per_session + 10  # for a session; pages that go unused cost nothing
    followed = piece.sessions if setup.logs_all else min(piece.sessions, 2 * SAMPLED_SESSIONS)
    return with_journal(
        lambda journal: play(setup, world, activity, piece, journal),
        requests=math.ceil(room * (piece.sessions + 10)) * (setup.scenario.record == "segments"),
        stretches=math.ceil(2 * room * (followed + 10)),
    )


def _play_sessions(setup: Setup, world: World, activity: Floats, piece: Piece, journal: Journal) -> Played:
    plans = draw_plans(setup, activity, *piece)
    return Played(plans, _play_apart(setup, world, plans, journal))


def _play_apart(setup: Setup, world: World, plans: Records, journal: Journal) -> Records:
    scenario = setup.scenario
    if setup.rule.name == "optimal":
        return foresight.play(world, plans, journal, scenario.qoe.stall_penalty, scenario.qoe.switch_penalty)
    return engine.play(world, plans, journal, scenario.network.players_per_link)


def _play_service(setup: Setup, world: World, activity: Floats, piece: Piece, journal: Journal) -> Played:
    demand, cdn, catalogue = setup.demand, setup.scenario.cdn, setup.catalogue
    assert demand
    arrivals = Arrivals(setup, activity, piece.replication)
    if cdn is None:  # hour by hour all the same, so that it meets the views of a variant with one
        ends_s = np.minimum(np.arange(1, math.ceil(demand.length_s / HOUR_S) + 1) * HOUR_S, demand.length_s)
        plans = np.concatenate([arrivals(end_s) for end_s in ends_s])
        return Played(plans, _play_apart(setup, world, plans, journal))

    assert cdn.edges
    capacity = schema.capacity_bytes(
        cdn.capacity, setup.reference.title_bytes[arrivals.titles[: demand.keys.videos]].sum()
    )
    caches = new_caches(cdn.edges, link_policy(cdn.policy.name, POLICIES[cdn.policy.name]), capacity)
    origin = new_record(
        ORIGIN,
        rtt_s=cdn.miss_rtt_ms / 1000,
        download_bps=cdn.miss_mbps * 1e6,
        total_bps=(cdn.origin_mbps or math.inf) * 1e6,
    )
    hits = new_hits(catalogue.shapes[arrivals.titles], catalogue.titles["segments"].max(), catalogue.table.shape[1])
    forecaster = DecayedHits(hits, **cdn.policy.parameters) if cdn.policy.name == "predicted" else None
    crowd = Crowd(world, journal, caches, origin, hits)
    served = Service(crowd, arrivals, demand.length_s, demand.warmup_s, forecaster).run()
    return Played(*served, stored_bytes=capacity * cdn.edges)

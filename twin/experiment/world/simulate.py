"""One piece of a run: some independent sessions, or a whole replication of a service."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from simulator import engine, foresight
from simulator.arrays import Floats, Records
from simulator.journal import Journal, with_journal
from simulator.session import World
from twin.experiment.world.arrivals import Arrivals
from twin.experiment.world.plans import SAMPLED_SESSIONS, draw_plans
from twin.experiment.world.platform import CdnStats, Platform
from twin.experiment.world.plugins import explaining
from twin.experiment.world.setup import Setup

SEGMENTS_A_PIECE = 1_000_000
QUITTERS_A_STAYER = 3  # viewers who may leave play about a third as much


class Piece(NamedTuple):
    replication: int
    first: int
    sessions: int


@dataclass(frozen=True)
class Played:
    plans: Records
    outcomes: Records
    cdn: CdnStats | None = None


def pieces(setup: Setup) -> list[Piece]:
    """The pieces of a variant. They depend on the scenario alone, so results do not depend on the number of workers."""
    total, group = setup.sessions, setup.scenario.network.players_per_link
    size = SEGMENTS_A_PIECE / setup.segments_per_session / max(rule.rule.cost for rule in setup.rules)
    size *= QUITTERS_A_STAYER if setup.viewer_model.quits else 1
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
    with explaining(*setup.rules, setup.policy):
        return with_journal(
            lambda journal: play(setup, world, activity, piece, journal),
            requests=math.ceil(room * (followed + 10)) * (setup.scenario.record == "segments" or bool(setup.spotlight)),
            stretches=math.ceil(2 * room * (followed + 10)),
        )


def _play_sessions(setup: Setup, world: World, activity: Floats, piece: Piece, journal: Journal) -> Played:
    plans = draw_plans(setup, activity, *piece)
    return Played(plans, _play_apart(setup, world, plans, journal))


def _play_apart(setup: Setup, world: World, plans: Records, journal: Journal) -> Records:
    scenario = setup.scenario
    if setup.rule.rule.is_searched:
        levels, qoe = setup.rule.parameters["levels"], scenario.qoe
        return foresight.play(world, plans, journal, levels, qoe.stall_penalty, qoe.switch_penalty)
    return engine.play(world, plans, journal, scenario.network.players_per_link)


def _play_service(setup: Setup, world: World, activity: Floats, piece: Piece, journal: Journal) -> Played:
    if setup.scenario.cdn:
        return Played(*Platform(setup, world, activity, piece.replication, journal).run())
    plans = Arrivals(setup, activity, piece.replication).plans()
    return Played(plans, _play_apart(setup, world, plans, journal))

"""One piece of a run: some independent sessions, or a whole replication of a service."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simulator import engine, foresight
from simulator.arrays import Floats, Records, joined
from simulator.journal import Answer, Journal, with_journal
from simulator.session import OUTCOME, PLAN, World
from twin.experiment.world.arrivals import BATCH_VIEWS, Arrivals
from twin.experiment.world.plans import FOLLOWED_SESSIONS, draw_plans
from twin.experiment.world.platform import CdnStats, Platform
from twin.experiment.world.plugins import explaining
from twin.experiment.world.setup import Setup

SEGMENTS_A_PIECE, MOST_SESSIONS = 1_000_000, 20_000
MOST_GROWTH, FEWEST_PIECES = 4, 16  # a long run has larger pieces, whose sessions lie closer on their traces
MOST_RECENT = 2**22  # requests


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
    size = min(SEGMENTS_A_PIECE / setup.played_per_session / max(each.rule.cost for each in setup.rules), MOST_SESSIONS)
    size = max(size, min(MOST_GROWTH * size, total / FEWEST_PIECES))
    size = max(total, 1) if setup.scenario.demand else math.ceil(size / group) * group
    return [
        Piece(replication, first, min(size, total - first))
        for replication in range(setup.scenario.replications or 1)
        for first in range(0, max(total, 1), size)
    ]


def simulate(setup: Setup, world: World, activity: Floats, piece: Piece) -> tuple[Played, Journal]:
    """All of a piece's sessions, in order."""
    return simulate_into(lambda batches, _: _whole(batches), setup, world, activity, piece)


def simulate_into(
    reduce: Callable[[Iterable[Played], Journal], Answer], setup: Setup, world: World, activity: Floats, piece: Piece
) -> tuple[Answer, Journal]:
    """Hand the sessions to `reduce` in batches, as they finish. The last has what is known of a CDN."""
    play = _play_service if setup.scenario.demand else _play_sessions
    if setup.is_large and not setup.scenario.cdn:
        world = world.tailored()

    def run(journal: Journal) -> Answer:
        batches = play(setup, world, activity, piece, journal)
        return reduce([_whole(batches)] if setup.logs_all else batches, journal)

    room = 1.5 * setup.segments_per_session + 10  # for a session; pages that go unused cost nothing
    followed = piece.sessions if setup.logs_all else min(piece.sessions, 2 * FOLLOWED_SESSIONS)
    if setup.demand and not setup.logs_all:  # they are spread over the replications
        followed //= setup.scenario.replications or 1
    return with_journal(
        run,
        requests=math.ceil(room * (followed + 10)) * (setup.scenario.record == "segments" or bool(setup.spotlight)),
        stretches=math.ceil(2 * room * (followed + 10)),
        recent=_recent_requests(setup),
    )


def _recent_requests(setup: Setup) -> int:
    """Room for a batch's. With a CDN a session cannot be played again alone, so examples are taken from these."""
    if not (setup.scenario.cdn and setup.demand) or setup.demand.is_sampled:
        return 0
    requests = 2 * min(setup.sessions, BATCH_VIEWS) * setup.segments_per_session
    return min(math.ceil(requests), MOST_RECENT // (2 if setup.viewer_model.quits else 1))


def _whole(batches: Iterable[Played]) -> Played:
    *earlier, last = batches
    if not earlier:
        return last
    plans, outcomes = (joined([getattr(each, name) for each in (*earlier, last)]) for name in ("plans", "outcomes"))
    order = np.argsort(plans["session"], kind="stable")
    return Played(plans.take(order), outcomes.take(order), last.cdn)


def _play_sessions(setup: Setup, world: World, activity: Floats, piece: Piece, journal: Journal) -> Iterator[Played]:
    yield play_apart(setup, world, draw_plans(setup, activity, *piece), journal)


def play_apart(setup: Setup, world: World, plans: Records, journal: Journal) -> Played:
    """These sessions, without a CDN."""
    scenario = setup.scenario
    with explaining(*setup.rules):
        if setup.rule.rule.is_searched:
            levels, qoe = setup.rule.parameters["levels"], scenario.qoe
            return Played(plans, foresight.play(world, plans, journal, levels, qoe.stall_penalty, qoe.switch_penalty))
        return Played(plans, engine.play(world, plans, journal, scenario.network.players_per_link))


def _play_service(setup: Setup, world: World, activity: Floats, piece: Piece, journal: Journal) -> Iterator[Played]:
    if not setup.scenario.cdn:
        for plans, _ in Arrivals(setup, activity, piece.replication).batches():
            yield play_apart(setup, world, plans, journal)
        return
    with explaining(*setup.plugins):
        platform = Platform(setup, world, activity, piece.replication, journal)
        for finished in platform.run():
            yield Played(*finished)
    yield Played(np.zeros(0, PLAN), np.zeros(0, OUTCOME), platform.stats())

"""Players that share a CDN, run in the order of their requests in a queue of their own."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simulator import player, throttling, tournament
from simulator.arrays import Ints, Record, Records, new_record, record_type
from simulator.cdn import edges, server, sharing
from simulator.cdn.edges import Cdn
from simulator.cdn.routing import ROUTE
from simulator.cdn.store import enlarged
from simulator.cdn.warming import Patterns, replay_views
from simulator.engine import new_slots
from simulator.jit import LINE_BYTES, compiled, entry, prefetch, rarely
from simulator.journal import Journal
from simulator.session import DONE, FETCH_MEDIA, OUTCOME, PLAN, SESSION, World
from simulator.stream import BUFFERED_SEGMENTS
from simulator.tournament import NODE, ROOT

CAUGHT_UP, NEEDS_SLOTS, NEEDS_ENTRIES, NEEDS_FLOWS = range(4)
HOT_BYTES = SESSION.itemsize - BUFFERED_SEGMENTS + 2 * LINE_BYTES
SUBTREES = 64  # of the tournament. The winner of one has its turn about this many turns later.
CACHED_SESSIONS = 500  # up to about this many stay in the processor's cache between their turns
COUNTS = record_type(playing=np.int64, admitted=np.int64, finished=np.int64, ended=np.int64, needs_flows=np.bool_)


class Slots(NamedTuple):
    """Room for the sessions that are playing."""

    sessions: Records
    memories: Records
    routes: Records
    queue: Records  # a tournament of those that are about to send a request
    free: Ints  # from the count of those playing on


class Flows(NamedTuple):
    """The downloads that edges are sending."""

    by_egress: Records  # [egress, place]
    ended: Records  # whose players have yet to be told
    queue: Records  # a tournament of the edges' next steps


class Batch(NamedTuple):
    coming: Records  # plans, in order of start
    plans: Records  # of the sessions that have finished, and their outcomes
    outcomes: Records


class CoupledSessions:
    """Call `admit` with the next plans, `advance` to the start of those that follow them, and take the `finished`."""

    def __init__(self, world: World, journal: Journal, cdn: Cdn, *, is_tailored: bool = False) -> None:
        self.world, self.journal, self.cdn = world.tailored() if is_tailored else world, journal, cdn
        self._as_played: Callable[[Cdn], Cdn] = Cdn.tailored if is_tailored else lambda cdn: cdn
        self.counts, self.blank = new_record(COUNTS), np.zeros(1, SESSION)
        self.slots = self._new_slots(SUBTREES, np.zeros(2 * SUBTREES, NODE))
        self.flows = self._new_flows(4, np.zeros(2 << len(cdn.egress).bit_length(), NODE))
        self.admit(np.zeros(0, PLAN))

    def admit(self, plans: Records) -> None:
        room = self.counts.playing + len(plans)
        self.batch = Batch(plans, np.empty(room, PLAN), np.empty(room, OUTCOME))
        self.counts.admitted = self.counts.finished = 0

    def finished(self) -> tuple[Records, Records]:
        """The plans and outcomes of the sessions that have ended since `admit`, in order of start."""
        order = np.argsort(self.batch.plans["session"][: self.counts.finished])
        return self.batch.plans.take(order), self.batch.outcomes.take(order)

    def advance(self, until_s: float) -> None:
        """Start the plans due before `until_s`, and serve every request before it."""
        grow = {NEEDS_SLOTS: self._add_slots, NEEDS_ENTRIES: self.add_entries, NEEDS_FLOWS: self._add_flows}
        while need := _advance(
            self.world,
            self.journal,
            self._as_played(self.cdn),
            self.counts,
            self.slots,
            self.flows,
            self.batch,
            self.blank,
            until_s,
        ):
            grow[need]()

    def warm(self, views: Records, patterns: Patterns) -> None:
        """Pass the requests of earlier views through the caches."""
        if not self.cdn.layouts["has_shield"].any():  # nothing ties the edges, and one at a time is faster
            views = views[np.argsort(views["edge"], kind="stable")]
        titles, sizes, reached = self.world.titles, self.world.videos, (0, 0)
        while (reached := replay_views(self.cdn, titles, sizes, patterns, views, *reached))[0] < len(views):
            self.add_entries()

    def add_entries(self) -> None:
        self.cdn = self.cdn._replace(caches=enlarged(self.cdn.caches))
        self.cdn.common.needs_entries = False

    def _new_slots(self, count: int, queue: Records) -> Slots:
        return Slots(*new_slots(self.world, count), np.zeros(count, ROUTE), queue, np.arange(count))

    def _add_slots(self) -> None:
        old, taken = self.slots, len(self.slots.sessions)
        self.slots = new = self._new_slots(2 * taken, tournament.doubled(old.queue))
        new.sessions[:taken], new.memories[:taken], new.routes[:taken] = old.sessions, old.memories, old.routes

    def _new_flows(self, room: int, queue: Records) -> Flows:
        return Flows(np.zeros((len(self.cdn.egress), room), sharing.FLOW), np.zeros(room, sharing.FLOW), queue)

    def _add_flows(self) -> None:
        old, taken = self.flows, len(self.flows.ended)
        self.flows, self.counts.needs_flows = self._new_flows(2 * taken, old.queue), False
        self.flows.by_egress[:, :taken], self.flows.ended[:taken] = old.by_egress, old.ended


@entry()
def _advance(
    world: World,
    journal: Journal,
    cdn: Cdn,
    counts: Record,
    slots: Slots,
    flows: Flows,
    batch: Batch,
    blank: Records,
    until_s: float,
) -> int:
    sessions, queue, expected = slots.sessions, slots.queue, (0, 0, 0, 0)
    while True:
        if rarely(cdn.common.needs_entries or counts.needs_flows):
            return NEEDS_FLOWS if counts.needs_flows else NEEDS_ENTRIES
        # Until its next media request a player touches nothing shared, so it may run ahead of the others.
        # Where edges share their egress, it runs only as far as they have sent.
        slot, run_until_s, is_queued = int(np.int64(queue[ROOT].owner)), math.inf, True
        if rarely(counts.ended > 0):
            slot, run_until_s = _end_flow(world, cdn, counts, sessions, flows)
            is_queued = False
        else:
            arrival_s = batch.coming[counts.admitted].start_s if counts.admitted < len(batch.coming) else math.inf
            request_s = sessions[slot].now_s if queue[ROOT].priority else math.inf
            if rarely(flows.queue[ROOT].priority > 0) and _step(cdn, counts, flows, min(arrival_s, request_s, until_s)):
                continue
            if min(arrival_s, request_s) >= until_s:
                return CAUGHT_UP
            if arrival_s < request_s:
                if counts.playing == len(sessions):
                    return NEEDS_SLOTS
                slot = slots.free[counts.playing]
                sessions[slot], slots.routes[slot].expires_s = blank[0], -math.inf
                player.begin(sessions[slot], slots.memories[slot], batch.coming[counts.admitted], world)
                counts.admitted += 1
                counts.playing += 1
            else:
                request = player.next_request(sessions[slot], world)
                player.respond(sessions[slot], request, server.serve(cdn, slots.routes[slot], request))
                run_until_s = request_s if cdn.common.shares_egress else math.inf

        session = sessions[slot]
        while True:
            player.resume(session, slots.memories[slot], world, journal, run_until_s, FETCH_MEDIA)
            if run_until_s == math.inf or player.due_phase(session) or throttling.is_flowing(session):
                break
            run_until_s = math.inf
        if session.phase == FETCH_MEDIA:
            tournament.enter(queue, slot, session.now_s, session.plan.session)
        elif is_queued:
            tournament.remove(queue, slot)
        if session.phase == DONE:
            batch.plans[counts.finished], batch.outcomes[counts.finished] = session.plan, session.outcome
            counts.finished += 1
            counts.playing -= 1
            slots.free[counts.playing] = slot
        elif session.phase != FETCH_MEDIA:
            _begin_flow(world, cdn, counts, flows, session, slot, slots.routes[slot].edge)
        if is_queued:
            if counts.playing > CACHED_SESSIONS:  # what is fetched for this one would be gone again by its next turn
                slot = int(np.int64(queue[SUBTREES + slot // (len(sessions) // SUBTREES)].owner))
                prefetch(sessions, slot, HOT_BYTES)
                prefetch(slots.memories, slot)
            expected = (slot, expected[0], expected[1], expected[2])
            _expect_requests(world, cdn, sessions, (expected[1], expected[2], expected[3]))


@compiled
def _begin_flow(world: World, cdn: Cdn, counts: Record, flows: Flows, session: Record, slot: int, edge: int) -> None:
    index = cdn.edges[edge].egress
    egress, own = cdn.egress[index], flows.by_egress[index]
    start_s, bits, bps = throttling.hold(session, world.trace_rows, sharing.SPAN_S)
    sharing.join(egress, own, slot, edge, session.plan.viewers, start_s, bits, bps)
    tournament.enter(flows.queue, index, egress.due_s, index)
    counts.needs_flows = egress.flows == len(own)


@compiled
def _step(cdn: Cdn, counts: Record, flows: Flows, before_s: float) -> bool:
    """Make the next step of any edge, if one is due before this time."""
    index = int(np.int64(flows.queue[ROOT].owner))
    egress = cdn.egress[index]
    if egress.due_s >= before_s:
        return False
    counts.ended = sharing.step(egress, flows.by_egress[index], cdn.edges, flows.ended)
    if egress.flows:
        tournament.enter(flows.queue, index, egress.due_s, index)
    else:
        tournament.remove(flows.queue, index)
    return True


@compiled
def _end_flow(world: World, cdn: Cdn, counts: Record, sessions: Records, flows: Flows) -> tuple[int, float]:
    """Tell a player how its flow went. Returns its slot, and how far it may run."""
    counts.ended -= 1
    flow = flows.ended[counts.ended]
    prefetch(sessions, flows.ended[max(counts.ended - 2, 0)].slot, HOT_BYTES)
    session, end_s = sessions[flow.slot], flow.at_s + sharing.ROUNDING_S
    broken_s = flow.at_s if cdn.edges[flow.edge].down else math.inf
    throttling.release(session, world, sharing.granted_bps(flow), broken_s)
    return int(flow.slot), end_s


@compiled
def _expect_requests(world: World, cdn: Cdn, sessions: Records, expected: tuple[int, ...]) -> None:
    """Prefetch for the next turns of these sessions. Each stage finds the next address."""
    session = sessions[expected[0]]
    prefetch(world.trace_rows, session.link.row, 4 * LINE_BYTES)
    prefetch(world.videos, session.stream.title.bytes_row + session.stream.segment, 2 * LINE_BYTES)
    prefetch(world.videos, session.stream.title.vmaf_row + session.screen.segment + 1)
    for stage in range(3 if len(cdn.layouts) == 1 else 0):
        edges.expect(cdn, player.next_request(sessions[expected[stage]], world), stage)

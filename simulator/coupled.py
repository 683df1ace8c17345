"""Players that share edge caches, run in the order of their requests in a queue of their own."""

import math

import numpy as np

from simulator import player, tournament
from simulator.arrays import Ints, Record, Records, new_record, record_type
from simulator.cdn import edges
from simulator.cdn.edges import Cdn
from simulator.cdn.store import enlarged
from simulator.cdn.warming import Patterns, replay_views
from simulator.engine import new_slots
from simulator.jit import LINE_BYTES, compiled, entry, prefetch
from simulator.journal import Journal
from simulator.session import DONE, FETCH_MEDIA, SESSION, World
from simulator.stream import BUFFERED_SEGMENTS
from simulator.tournament import NODE, ROOT

CAUGHT_UP, NEEDS_SLOTS, NEEDS_ENTRIES = range(3)
HOT_BYTES = SESSION.itemsize - BUFFERED_SEGMENTS + 2 * LINE_BYTES
SUBTREES = 64  # of the tournament. The winner of one has its turn about this many turns later.
COUNTS = record_type(playing=np.int64, admitted=np.int64)


class CoupledSessions:
    def __init__(self, world: World, journal: Journal, cdn: Cdn) -> None:
        self.world, self.journal, self.cdn = world, journal, cdn
        self.counts = new_record(COUNTS)
        self.sessions, self.memories = new_slots(world, SUBTREES)
        self.queue = np.zeros(2 * SUBTREES, NODE)
        self.free_slots = np.arange(SUBTREES)  # from the count of those playing on
        self.blank = np.zeros(1, SESSION)

    def advance(self, plans: Records, outcomes: Records, until_s: float) -> None:
        """Start the plans due before `until_s`, and serve every request before it.

        `plans` are the same at each call, and a session that ends writes the row of `outcomes` that it has in them.
        """
        while need := _advance(
            self.world,
            self.journal,
            self.cdn,
            self.counts,
            self.sessions,
            self.memories,
            self.queue,
            self.free_slots,
            self.blank,
            plans,
            outcomes,
            until_s,
        ):
            if need == NEEDS_SLOTS:
                self._add_slots()
            else:
                self.add_entries()

    def warm(self, views: Records, patterns: Patterns) -> None:
        """Pass the requests of earlier views through the caches."""
        if len(self.cdn.caches.stores) == len(self.cdn.edges):  # no shield ties the edges, and one at a time is faster
            views = views[np.argsort(views["edge"], kind="stable")]
        titles, sizes, reached = self.world.titles, self.world.videos, (0, 0)
        while (reached := replay_views(self.cdn, titles, sizes, patterns, views, *reached))[0] < len(views):
            self.add_entries()

    def add_entries(self) -> None:
        self.cdn = self.cdn._replace(caches=enlarged(self.cdn.caches))

    def _add_slots(self) -> None:
        taken = len(self.sessions)
        sessions, memories = new_slots(self.world, 2 * taken)
        sessions[:taken], memories[:taken] = self.sessions, self.memories
        self.sessions, self.memories, self.queue = sessions, memories, tournament.doubled(self.queue)
        self.free_slots = np.arange(2 * taken)


@entry()
def _advance(
    world: World,
    journal: Journal,
    cdn: Cdn,
    counts: Record,
    sessions: Records,
    memories: Records,
    queue: Records,
    free_slots: Ints,
    blank: Records,
    plans: Records,
    outcomes: Records,
    until_s: float,
) -> int:
    coming = (0, 0, 0, 0)
    while True:
        slot = queue[ROOT].owner
        arrival_s = plans[counts.admitted].start_s if counts.admitted < len(plans) else math.inf
        request_s = sessions[slot].now_s if counts.playing else math.inf
        if min(arrival_s, request_s) >= until_s:
            return CAUGHT_UP
        if arrival_s < request_s:
            if counts.playing == len(sessions):
                return NEEDS_SLOTS
            slot = free_slots[counts.playing]
            sessions[slot] = blank[0]
            player.begin(sessions[slot], memories[slot], plans[counts.admitted], world)
            counts.admitted += 1
            counts.playing += 1
        else:
            request = player.next_request(sessions[slot], world)
            edge = edges.serving_edge(cdn, request)
            if edges.needs_entries(cdn, edge):
                return NEEDS_ENTRIES
            player.respond(sessions[slot], request, edges.serve(cdn, edge, request))

        # Until its next media request a player touches nothing shared, so it may run ahead of the others.
        session = sessions[slot]
        player.resume(session, memories[slot], world, journal, math.inf, FETCH_MEDIA)
        if session.phase == DONE:
            outcomes[session.plan.session] = session.outcome
            counts.playing -= 1
            free_slots[counts.playing] = tournament.remove(queue, slot)
        else:
            tournament.enter(queue, slot, session.now_s, session.plan.session)

        next_in_subtree = int(np.int64(queue[SUBTREES + slot // (len(sessions) // SUBTREES)].owner))
        coming = (next_in_subtree, coming[0], coming[1], coming[2])
        _expect(world, cdn, sessions, memories, coming)


@compiled
def _expect(world: World, cdn: Cdn, sessions: Records, memories: Records, coming: tuple[int, ...]) -> None:
    """Prefetch for the coming turns.

    With thousands playing, what they need has left the processor's cache. Each stage finds the next address.
    """
    prefetch(sessions, coming[0], HOT_BYTES)
    prefetch(memories, coming[0])
    session = sessions[coming[1]]
    prefetch(world.trace_rows, session.link.row, 3 * LINE_BYTES)
    prefetch(world.videos, session.stream.title.bytes_row + session.stream.segment)
    prefetch(world.videos, session.stream.title.vmaf_row + session.screen.segment + 1)
    for stage in range(3):
        edges.expect(cdn, player.next_request(sessions[coming[1 + stage]], world), stage)

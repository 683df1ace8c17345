"""Players that share edge caches, run in the order of their requests on a heap of their own."""

import math

import numpy as np

from simulator import heap, player
from simulator.arrays import Record, Records, new_record, record_type
from simulator.cdn import edges
from simulator.cdn.edges import Cdn
from simulator.cdn.hits import count_view
from simulator.cdn.store import enlarged
from simulator.engine import new_seats
from simulator.jit import LINE_BYTES, entry, prefetch
from simulator.journal import Journal
from simulator.session import BUFFERED_SEGMENTS, DONE, FETCH_MEDIA, OUTCOME, SESSION, World

CAUGHT_UP, NEEDS_SEATS, NEEDS_ENTRIES = range(3)
HOT_BYTES = SESSION.itemsize - BUFFERED_SEGMENTS + 2 * LINE_BYTES
PLACE = record_type(place=np.int32)
COUNTS = record_type(playing=np.int64, admitted=np.int64, finished=np.int64)


class Crowd:
    def __init__(self, world: World, journal: Journal, cdn: Cdn) -> None:
        self.world, self.journal, self.cdn = world, journal, cdn
        self.counts = new_record(COUNTS)
        self.sessions, self.memories = new_seats(world, 0)
        self.queue = np.zeros(0, heap.NODE)  # the seats past its end are the free ones
        self.places = np.zeros(0, PLACE)  # apart from the sessions, which a walk through the heap must not touch
        self.blank = np.zeros(1, SESSION)

    def advance(self, plans: Records, until_s: float) -> tuple[Records, int]:
        """Start the plans due before `until_s`, and serve every request before it.

        Returns the outcomes of the sessions that ended, and how many plans were started.
        """
        counts = self.counts
        counts.admitted = counts.finished = 0
        outcomes = np.empty(counts.playing + np.searchsorted(plans["start_s"], until_s), OUTCOME)
        while need := _advance(
            self.world,
            self.journal,
            self.cdn,
            counts,
            self.sessions,
            self.memories,
            self.queue,
            self.places,
            self.blank,
            plans,
            outcomes,
            until_s,
        ):
            if need == NEEDS_SEATS:
                self._add_seats()
            else:
                self.add_entries()
        return outcomes[: counts.finished], int(counts.admitted)

    def add_entries(self) -> None:
        self.cdn = self.cdn._replace(caches=enlarged(self.cdn.caches))

    def _add_seats(self) -> None:
        taken = len(self.sessions)
        sessions, memories = new_seats(self.world, max(2 * taken, 64))
        queue = np.zeros(len(sessions), heap.NODE)
        queue["owner"] = np.arange(len(queue))
        sessions[:taken], memories[:taken], queue[:taken] = self.sessions, self.memories, self.queue
        self.sessions, self.memories, self.queue = sessions, memories, queue
        self.places = np.zeros(len(queue), PLACE)


@entry()
def _advance(
    world: World,
    journal: Journal,
    cdn: Cdn,
    counts: Record,
    sessions: Records,
    memories: Records,
    queue: Records,
    places: Records,
    blank: Records,
    plans: Records,
    outcomes: Records,
    until_s: float,
) -> int:
    while True:
        arrival_s = plans[counts.admitted].start_s if counts.admitted < len(plans) else math.inf
        request_s = queue[0].key if counts.playing else math.inf
        if min(arrival_s, request_s) >= until_s:
            return CAUGHT_UP
        place = counts.playing if arrival_s < request_s else 0
        if place == len(queue):
            return NEEDS_SEATS
        seat = queue[place].owner
        session = sessions[seat]
        # With thousands playing, each one's state has left the processor's cache since its last turn.
        runner_up = min(1 + (counts.playing > 2 and queue[2].key < queue[1].key), len(queue) - 1)
        following = sessions[queue[runner_up].owner]
        prefetch(sessions, queue[runner_up].owner, HOT_BYTES)
        prefetch(memories, queue[runner_up].owner)
        if arrival_s < request_s:
            sessions[seat] = blank[0]
            player.begin(session, memories[seat], plans[counts.admitted], world)
            count_view(cdn.hits, session.plan.video)
            counts.admitted += 1
            counts.playing += 1
        else:
            edge = edges.serving_edge(cdn, session.plan)
            if edges.needs_entries(cdn, edge):
                return NEEDS_ENTRIES
            edges.serve(cdn, edge, session, player.media_bytes(session, world.settings, world.videos))

        edges.expect(cdn, following, 0)
        prefetch(world.trace_rows, following.link.row, 2 * LINE_BYTES)

        # Until its next media request a player touches nothing shared, so it may run ahead of the others.
        player.resume(session, memories[seat], world, journal, math.inf, FETCH_MEDIA)
        edges.expect(cdn, following, 1)
        if session.phase == DONE:
            outcomes[counts.finished] = session.outcome
            counts.finished += 1
            heap.remove(queue, places, counts.playing, place)
            counts.playing -= 1
        else:
            heap.settle(queue, places, counts.playing, place, session.now_s, session.plan.session, seat)

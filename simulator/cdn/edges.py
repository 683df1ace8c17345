"""Edges, their neighbours, a shield and the origin: where an object comes from, and when it arrives."""

from typing import NamedTuple

import numpy as np

from simulator.arrays import Floats, Record, Records, record_type
from simulator.cdn.hits import Hits, audio_rung, object_key, score
from simulator.cdn.links import PIPE, transmit
from simulator.cdn.policy import PUSH, REQUEST, RESCORED, ask
from simulator.cdn.replay import Copies
from simulator.cdn.store import NOWHERE, QUEUES, Caches, bucket_of, cache_at, find, holds, is_table_full
from simulator.jit import compiled, entry, prefetch, rarely, unsigned
from simulator.request import FROM_EDGE, FROM_NEIGHBOUR, FROM_ORIGIN, FROM_SHIELD, SOURCES, Request
from simulator.tailoring import tailored

# How an edge answers, which an incident changes
CONDITION = record_type(rtt_s=np.float64, bps=np.float64, error_share=np.float64, timeout_share=np.float64)
EDGE = record_type(
    provider=np.int64,
    egress=np.int64,
    down=np.bool_,
    condition=CONDITION,
    failover_share=np.float64,
    inbound=PIPE,
)
# Of one provider. Its edges are consecutive, and its shield's cache comes after theirs.
LAYOUT = record_type(
    first_edge=np.int64,
    edges=np.int64,
    has_shield=np.bool_,
    has_neighbours=np.bool_,
    failover_rtt_s=np.float64,
    origin=PIPE,
    shield=PIPE,
    neighbour=PIPE,
)
COMMON = record_type(
    needs_entries=np.bool_,  # some cache's tables are full
    shares_egress=np.bool_,  # downloads are followed as they flow
    players_move=np.bool_,  # to another provider, when requests fail
    steering_ttl_s=np.float64,
    scored_from_s=np.float64,
    seed=np.int64,  # of which requests an incident fails
    origin=PIPE,  # its own link, which all providers share
)
NO_EDGE = -1
# Bytes in each five minutes, the period by which transit is billed. `origin` includes what was pushed.
LOAD_S = 300.0
LOADS = (*SOURCES, "pushed", "pushed_from_origin", "copies_used")
PUSHED, PUSHED_FROM_ORIGIN, COPIES_USED = range(len(SOURCES), len(LOADS))


class Cdn(NamedTuple):
    common: Record
    layouts: Records
    edges: Records  # one for each cache; a shield's is unused
    egress: Records
    shares: Floats  # [region, provider], as the steering service now gives them
    caches: Caches
    hits: Hits
    load: Floats  # [provider, period, LOADS]

    def tailored(self) -> "Cdn":
        common = tailored(self.common.base, ["shares_egress"])[0]
        layouts = tailored(self.layouts, ["has_shield", "has_neighbours"])
        return self._replace(common=common, layouts=layouts, caches=self.caches.tailored())


class Wanted(NamedTuple):
    """One object, as it is asked for."""

    key: int
    bytes: float
    objects: float  # that it stands for, in a sampled run
    time_s: float
    video_score: float


def asked_bytes(load: Floats) -> Floats:
    """What viewers asked for, from a load whose last axis is LOADS."""
    asked: Floats = load[..., : len(SOURCES)].sum(axis=-1) - load[..., PUSHED_FROM_ORIGIN]
    return asked


@compiled
def add_load(cdn: Cdn, edge: int, kind: int, time_s: float, size: float) -> None:
    period = unsigned(int(min(time_s * (1 / LOAD_S), cdn.load.shape[1] - 1)))
    cdn.load[unsigned(cdn.edges[edge].provider), period, kind] += size


@compiled
def look_up(cdn: Cdn, row: int, event: int, wanted: Wanted) -> tuple[bool, int]:
    cache = cache_at(cdn.caches, row)
    cache.store[0].now_s = wanted.time_s
    its_score = score(cdn.hits, wanted.key, row, wanted.time_s, wanted.video_score)
    answer = ask(cache, event, wanted.key, wanted.bytes * wanted.objects, its_score)
    if rarely(is_table_full(cache)):
        cdn.common.needs_entries = True
    return answer


@compiled
def note_use(cdn: Cdn, edge: int, held: Record, now_s: float) -> None:
    if held.unused_copy:
        held.unused_copy = False
        if held.ready_s >= cdn.common.scored_from_s:
            add_load(cdn, edge, COPIES_USED, now_s, held.bytes)


@compiled
def next_edge(layout: Record, edge: int, steps: int) -> int:
    """Going round a provider's edges."""
    other: int = layout.first_edge + (edge - layout.first_edge + steps) % layout.edges
    return other


@compiled
def holding_neighbour(cdn: Cdn, layout: Record, edge: int, wanted: Wanted) -> tuple[int, int]:
    """The next edge that can pass this object on, or NO_EDGE, and its entry there."""
    for steps in range(1, layout.edges if layout.has_neighbours else 0):
        other = next_edge(layout, edge, steps)
        cache = cache_at(cdn.caches, other)
        index = find(cache, wanted.key)
        if holds(cache, index, wanted.time_s):
            return other, index
    return NO_EDGE, NOWHERE


@compiled
def fetch(cdn: Cdn, edge: int, wanted: Wanted) -> tuple[int, float, float]:
    """Bring an object to an edge. Returns its source, the wait for its first byte, and when it has all come."""
    layout, now_s, size, objects = cdn.layouts[cdn.edges[edge].provider], wanted.time_s, wanted.bytes, wanted.objects
    inbound_s = now_s
    if rarely(cdn.edges[edge].inbound.meter.limit_bps < np.inf):
        inbound_s = transmit(cdn.edges[edge].inbound, now_s, now_s, size, objects)
    other, index = holding_neighbour(cdn, layout, edge, wanted)
    if other != NO_EDGE:
        held = cdn.caches.entries[other, index]
        note_use(cdn, edge, held, now_s)
        ready_s = transmit(layout.neighbour, now_s, max(held.ready_s, inbound_s), size, objects)
        return FROM_NEIGHBOUR, layout.neighbour.rtt_s, ready_s
    if not layout.has_shield:
        return FROM_ORIGIN, layout.origin.rtt_s, max(from_origin(cdn, edge, wanted), inbound_s + layout.origin.rtt_s)
    shield = layout.first_edge + layout.edges
    hit, index = look_up(cdn, shield, REQUEST, wanted)
    held = cdn.caches.entries[shield, index]
    if not hit:
        held.ready_s = from_origin(cdn, edge, wanted)
    ready_s = transmit(layout.shield, now_s, max(held.ready_s, inbound_s), size, objects)
    return FROM_SHIELD if hit else FROM_ORIGIN, layout.shield.rtt_s + layout.origin.rtt_s * (not hit), ready_s


@compiled
def from_origin(cdn: Cdn, edge: int, wanted: Wanted) -> float:
    now_s, size, objects = wanted.time_s, wanted.bytes, wanted.objects
    sent_s = transmit(cdn.common.origin, now_s, now_s, size, objects)
    add_load(cdn, edge, FROM_ORIGIN, sent_s, size * objects)
    return transmit(cdn.layouts[cdn.edges[edge].provider].origin, now_s, sent_s, size, objects)


@compiled
def expect(cdn: Cdn, request: Request, stage: int) -> None:
    """Start loading what a request will need: by stage, its bucket, its entry, and the neighbours."""
    cache = cache_at(cdn.caches, request.region)
    bucket = bucket_of(cache, object_key(request.video, request.segment, request.rung))
    if stage == 0:
        prefetch(cache.buckets, bucket)
    elif stage == 1:
        prefetch(cache.entries, cache.buckets[bucket])
    else:
        held = cache.entries[cache.buckets[bucket]]
        prefetch(cache.entries, held.older)
        prefetch(cache.entries, held.newer)
        prefetch(cache.entries, held.chain)


@compiled
def serve_object(cdn: Cdn, edge: int, request: Request, is_audio: bool) -> tuple[int, float, float]:
    """Look a request's video or audio up at an edge, and fetch it if need be. Returns as `fetch` does.

    A request that stands for a crowd misses once at each edge that the crowd reaches, and is otherwise a hit.
    """
    hits, now_s = cdn.hits, request.time_s
    rung = audio_rung(hits) if is_audio else request.rung
    size = request.audio_bytes if is_audio else request.bytes - request.audio_bytes
    hits.requests[hits.shape[request.video], request.segment, rung] += 1
    video_score = hits.view_scores[request.session] if len(hits.view_scores) else 0.0
    wanted = Wanted(object_key(request.video, request.segment, rung), size, request.videos, now_s, video_score)
    answer, unserved, at = (FROM_EDGE, 0.0, 0.0), request.viewers, edge
    while True:
        is_hit, index = look_up(cdn, at, REQUEST, wanted)
        held, source, wait_s = cdn.caches.entries[at, index], FROM_EDGE, 0.0
        if is_hit:
            note_use(cdn, at, held, now_s)
        else:
            source, wait_s, held.ready_s = fetch(cdn, at, wanted)
            unserved -= wanted.objects
            if source != FROM_ORIGIN:
                add_load(cdn, at, source, now_s, size * wanted.objects)
        if at == edge:
            answer = source, wait_s, held.ready_s  # a hit on an object in flight waits for it too
        if answer[0] == FROM_EDGE or unserved < wanted.objects:
            break
        at = next_working_edge(cdn, at)
        if at == edge:
            break
    add_load(cdn, edge, FROM_EDGE, now_s, size * unserved)
    return answer


@compiled
def next_working_edge(cdn: Cdn, edge: int) -> int:
    layout = cdn.layouts[cdn.edges[edge].provider]
    edge = next_edge(layout, edge, 1)
    while cdn.edges[edge].down:
        edge = next_edge(layout, edge, 1)
    return edge


@entry()
def push(cdn: Cdn, edge: int, copies: Copies, now_s: float, most_bytes: float) -> tuple[int, float]:
    """Copy objects that the edge lacks. Returns how many were dealt with, and the bytes sent."""
    sent, cache = 0.0, cache_at(cdn.caches, edge)
    for done in range(len(copies.key)):
        if sent >= most_bytes or cdn.common.needs_entries:
            return done, sent
        wanted = Wanted(copies.key[done], copies.bytes[done], 1.0, now_s, copies.score[done])
        if not holds(cache, find(cache, wanted.key), now_s):
            _, index = look_up(cdn, edge, PUSH, wanted)
            if index:  # the policy found room for it
                source, _, cache.entries[index].ready_s = fetch(cdn, edge, wanted)
                add_load(cdn, edge, PUSHED, now_s, wanted.bytes)
                add_load(cdn, edge, PUSHED_FROM_ORIGIN, now_s, wanted.bytes * (source == FROM_ORIGIN))
                sent += wanted.bytes
    return len(copies.key), sent


@entry()
def rescore_by_future(cdn: Cdn, now_s: float) -> None:
    """Forget the foreseen requests that have not come after all."""
    for row in range(len(cdn.caches.stores)):
        cache = cache_at(cdn.caches, row)
        for index in range(QUEUES, cache.store[0].highest_entry + 1):
            cache.entries[index].score = score(cdn.hits, cache.entries[index].key, row, now_s, 0.0)
        ask(cache, RESCORED, 0, 0.0, 0.0)

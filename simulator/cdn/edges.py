"""Edges, their neighbours, a shield and the origin: where an object comes from, and when it arrives."""

from typing import NamedTuple

import numpy as np

from simulator.arrays import Floats, Record, Records, record_type
from simulator.cdn.hits import Hits, audio_rung, object_key, score
from simulator.cdn.policy import PUSH, REQUEST, RESCORED, ask
from simulator.cdn.replay import Copies
from simulator.cdn.store import NOWHERE, QUEUES, Caches, bucket_of, cache_at, find, is_table_full
from simulator.jit import compiled, entry, prefetch
from simulator.request import FROM_EDGE, FROM_NEIGHBOUR, FROM_ORIGIN, FROM_SHIELD, SOURCES, Request, Response

# A link sends whole objects in turn, even for viewers who have left, so it never exceeds its rate.
PIPE = record_type(rtt_s=np.float64, download_bps=np.float64, total_bps=np.float64, busy_until_s=np.float64)
EDGE = record_type(inbound=PIPE, down=np.bool_)
LAYOUT = record_type(
    origin=PIPE,
    shield=PIPE,
    neighbour=PIPE,
    has_neighbours=np.bool_,
    scored_from_s=np.float64,
    caches_age_s=np.float64,  # at time 0. Policies count time from when their caches were empty.
)
NO_EDGE = -1
# Bytes in each five minutes, the period by which transit is billed. `origin` includes what was pushed.
LOAD_S = 300.0
LOADS = (*SOURCES, "pushed", "pushed_from_origin", "copies_used")
PUSHED, PUSHED_FROM_ORIGIN, COPIES_USED = range(len(SOURCES), len(LOADS))


class Cdn(NamedTuple):
    layout: Record
    edges: Records
    caches: Caches  # a row for each edge, then one for the shield if there is one
    hits: Hits
    load: Floats  # [period, LOADS]


@compiled
def transmit(pipe: Record, now_s: float, upstream_s: float, size: float) -> float:
    """When an object has crossed the link, if the far end has all of it at `upstream_s`."""
    pipe.busy_until_s = max(pipe.busy_until_s, now_s) + 8 * size / pipe.total_bps
    arrival_s: float = max(pipe.busy_until_s, now_s + 8 * size / pipe.download_bps, upstream_s) + pipe.rtt_s
    return arrival_s


@compiled
def add_load(cdn: Cdn, kind: int, time_s: float, size: float) -> None:
    cdn.load[int(min(time_s / LOAD_S, len(cdn.load) - 1)), kind] += size


@compiled
def needs_entries(cdn: Cdn, edge: int) -> bool:
    return is_table_full(cache_at(cdn.caches, edge)) or is_table_full(cache_at(cdn.caches, len(cdn.caches.stores) - 1))


@compiled
def look_up(
    cdn: Cdn, row: int, event: int, key: int, size: float, now_s: float, video_score: float
) -> tuple[bool, int]:
    cdn.caches.stores[row].now_s = cdn.layout.caches_age_s + now_s
    return ask(cache_at(cdn.caches, row), event, key, size, score(cdn.hits, key, row, now_s, video_score))


@compiled
def note_use(cdn: Cdn, held: Record, now_s: float) -> None:
    if held.unused_copy:
        held.unused_copy = False
        if held.ready_s >= cdn.layout.scored_from_s:
            add_load(cdn, COPIES_USED, now_s, held.bytes)


@compiled
def holding_neighbour(cdn: Cdn, edge: int, key: int) -> tuple[int, int]:
    """The next edge that can pass this object on, or NO_EDGE, and its entry there."""
    for step in range(1, len(cdn.edges) if cdn.layout.has_neighbours else 0):
        other = (edge + step) % len(cdn.edges)
        index = find(cache_at(cdn.caches, other), key)
        if cdn.caches.entries[other, index].stored:
            return other, index
    return NO_EDGE, NOWHERE


@compiled
def fetch(cdn: Cdn, edge: int, key: int, size: float, now_s: float, video_score: float) -> tuple[int, float, float]:
    """Bring an object to an edge. Returns its source, the wait for its first byte, and when it has all come."""
    layout, count = cdn.layout, len(cdn.edges)
    inbound_s = transmit(cdn.edges[edge].inbound, now_s, now_s, size)
    other, index = holding_neighbour(cdn, edge, key)
    if other != NO_EDGE:
        held = cdn.caches.entries[other, index]
        note_use(cdn, held, now_s)
        ready_s = transmit(layout.neighbour, now_s, max(held.ready_s, inbound_s), size)
        return FROM_NEIGHBOUR, layout.neighbour.rtt_s, ready_s
    if len(cdn.caches.stores) == count:
        return FROM_ORIGIN, layout.origin.rtt_s, max(from_origin(cdn, size, now_s), inbound_s + layout.origin.rtt_s)
    hit, index = look_up(cdn, count, REQUEST, key, size, now_s, video_score)
    held = cdn.caches.entries[count, index]
    if not hit:
        held.ready_s = from_origin(cdn, size, now_s)
    ready_s = transmit(layout.shield, now_s, max(held.ready_s, inbound_s), size)
    return FROM_SHIELD if hit else FROM_ORIGIN, layout.shield.rtt_s + layout.origin.rtt_s * (not hit), ready_s


@compiled
def from_origin(cdn: Cdn, size: float, now_s: float) -> float:
    ready_s = transmit(cdn.layout.origin, now_s, now_s, size)
    add_load(cdn, FROM_ORIGIN, cdn.layout.origin.busy_until_s, size)
    return ready_s


@compiled
def serving_edge(cdn: Cdn, request: Request) -> int:
    """While an edge is down, its sessions are spread evenly over the others."""
    edge = request.edge
    if cdn.edges[edge].down:
        working = 0
        for other in range(len(cdn.edges)):
            working += not cdn.edges[other].down
        steps = request.session % working + 1
        while steps:
            edge = (edge + 1) % len(cdn.edges)
            steps -= not cdn.edges[edge].down
    return edge


@compiled
def expect(cdn: Cdn, request: Request, stage: int) -> None:
    """Start loading what a request will need: by stage, its bucket, its entry, and the neighbours."""
    cache = cache_at(cdn.caches, request.edge)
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
def serve(cdn: Cdn, edge: int, request: Request) -> Response:
    """Look the segment and any audio up at an edge, and fetch what it lacks."""
    source, wait_s, ready_s = serve_object(cdn, edge, request, request.rung, request.bytes - request.audio_bytes)
    if request.audio_bytes <= 0:
        return Response(source, wait_s, ready_s, FROM_EDGE)
    audio = serve_object(cdn, edge, request, audio_rung(cdn.hits), request.audio_bytes)
    return Response(source, max(wait_s, audio[1]), max(ready_s, audio[2]), audio[0])


@compiled
def serve_object(cdn: Cdn, edge: int, request: Request, rung: int, size: float) -> tuple[int, float, float]:
    now_s, video_score = request.time_s, cdn.hits.view_scores[request.session]
    cdn.hits.requests[cdn.hits.shape[request.video], request.segment, rung] += 1
    key = object_key(request.video, request.segment, rung)
    is_hit, index = look_up(cdn, edge, REQUEST, key, size, now_s, video_score)
    held, source, wait_s = cdn.caches.entries[edge, index], FROM_EDGE, 0.0
    if is_hit:
        note_use(cdn, held, now_s)
    else:
        source, wait_s, held.ready_s = fetch(cdn, edge, key, size, now_s, video_score)
    if source != FROM_ORIGIN:
        add_load(cdn, source, now_s, size)
    return source, wait_s, held.ready_s  # a hit on an object in flight waits for it too


@entry()
def push(cdn: Cdn, edge: int, copies: Copies, now_s: float, most_bytes: float) -> tuple[int, float]:
    """Copy objects that the edge lacks. Returns how many were dealt with, and the bytes sent."""
    sent = 0.0
    for done in range(len(copies.key)):
        if sent >= most_bytes or needs_entries(cdn, edge):
            return done, sent
        key, size, video_score = copies.key[done], copies.bytes[done], copies.score[done]
        if not cdn.caches.entries[edge, find(cache_at(cdn.caches, edge), key)].stored:
            _, index = look_up(cdn, edge, PUSH, key, size, now_s, video_score)
            if index:  # the policy found room for it
                source, _, cdn.caches.entries[edge, index].ready_s = fetch(cdn, edge, key, size, now_s, video_score)
                add_load(cdn, PUSHED, now_s, size)
                add_load(cdn, PUSHED_FROM_ORIGIN, now_s, size * (source == FROM_ORIGIN))
                sent += size
    return len(copies.key), sent


@entry()
def rescore_by_future(cdn: Cdn, now_s: float) -> None:
    """Forget the foreseen requests that have not come after all."""
    for row in range(len(cdn.caches.stores)):
        cache = cache_at(cdn.caches, row)
        for index in range(QUEUES, cache.store[0].highest_entry + 1):
            cache.entries[index].score = score(cdn.hits, cache.entries[index].key, row, now_s, 0.0)
        ask(cache, RESCORED, 0, 0.0, 0.0)

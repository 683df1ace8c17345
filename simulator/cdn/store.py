"""One cache's tables: a hash table of entries, and the queues that policies keep them in."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simulator.arrays import Ints, Record, Records, record_type
from simulator.jit import LINE_BYTES, compiled, entry, prefetch, unsigned
from simulator.tailoring import tailored
from simulator.tournament import NODE, ROOT, doubled

# The first entries hold no object. Entry 0 ends hash chains; each of the others anchors a circular queue.
NOWHERE, QUEUES = 0, 5
OWN_BYTES = 512
HUGE_PAGE_BYTES = 2**21

# Indices are `unsigned`, for speed.
ENTRY = record_type(
    key=np.int64,
    bytes=np.float64,
    score=np.float64,  # what the caller foresees: its hits, or for a bound, minus the time of its next use
    rank=np.float64,  # for policies that evict the lowest
    ready_s=np.float64,  # when it has all arrived, from which its age counts
    chain=np.uint32,
    older=np.uint32,
    newer=np.uint32,
    group=np.uint32,  # for LFU
    hits=np.int32,  # since it was stored; a policy may lower it
    queue=np.uint8,  # or NOWHERE. One that is in a queue but not stored is a ghost.
    stored=np.bool_,
    unused_copy=np.bool_,  # pushed, and not yet requested
)
STORE = record_type(
    policy=np.int64,  # an address for `jit.call`
    admission=np.int64,
    capacity_bytes=np.float64,
    used_bytes=np.float64,
    stored=np.int64,
    now_s=np.float64,
    age_s=np.float64,  # at time 0. A user's policy counts time from when its cache was empty.
    ttl_s=np.float64,
    requests=np.int64,
    evictions=np.int64,
    requests_to_fill=np.int64,  # `requests` at the first eviction
    last_rank=np.float64,  # of the latest victim
    entries_used=np.int64,  # entries, ghosts and anchors included
    highest_entry=np.uint32,
    free_entry=np.uint32,
    sketched=np.int64,
    queue_bytes=(np.float64, QUEUES),
    own=(np.uint8, OWN_BYTES),
)


class Cache(NamedTuple):
    store: Records  # just its own; numba cannot return a bare record in a tuple
    entries: Records
    buckets: Ints
    nodes: Records  # a tournament of the entries, for the policies that rank them
    groups: Ints  # for LFU
    sketch: Records  # counters, for those that estimate frequency


class Caches(NamedTuple):
    """A row for each cache."""

    stores: Records
    entries: Records
    buckets: Ints
    nodes: Records
    groups: Ints
    sketches: Records

    def part(self, first: int, count: int) -> "Caches":
        return Caches._make(table[first : first + count] for table in self)

    def tailored(self) -> "Caches":
        return self._replace(stores=tailored(self.stores, ["admission"], "policy"))


def new_caches(stores: Records, room: int = 1024) -> Caches:
    """Empty caches with the settings in `stores`. Pages that a policy never touches cost nothing."""
    count = len(stores)
    caches = Caches(
        stores.copy(),
        _aligned_zeros(count, room, ENTRY),
        _aligned_zeros(count, 16 * room, np.uint32),  # sparse, since the processor mispredicts walks along a chain
        np.zeros((count, 2 * room), NODE),
        np.zeros((count, room), np.uint32),
        _aligned_zeros(count, 64 * room, np.uint8),
    )
    caches.stores["entries_used"], caches.stores["highest_entry"] = QUEUES, QUEUES - 1
    caches.entries["older"][:, :QUEUES] = caches.entries["newer"][:, :QUEUES] = np.arange(QUEUES)
    return caches


def _aligned_zeros(rows: int, columns: int, dtype: Any) -> Records:
    """Zeros, aligned so that an entry lies in one line of the processor's cache, and a large table in huge pages."""
    size = rows * columns * np.dtype(dtype).itemsize
    boundary = HUGE_PAGE_BYTES if size >= HUGE_PAGE_BYTES else LINE_BYTES
    memory = np.zeros(size + boundary, np.uint8)
    return np.ndarray((rows, columns), dtype, memory, offset=-memory.ctypes.data % boundary)


def enlarged(caches: Caches) -> Caches:
    room = caches.entries.shape[1]
    larger = new_caches(caches.stores, 2 * room)._replace(stores=caches.stores)
    larger.entries[:, :room], larger.groups[:, :room] = caches.entries, caches.groups
    if caches.nodes["priority"][:, ROOT].any():
        larger = larger._replace(nodes=doubled(caches.nodes))
    if caches.stores["sketched"].any():
        larger.sketches[:] = np.tile(caches.sketches, 2)
    _rehash(larger)
    return larger


@entry()
def _rehash(caches: Caches) -> None:
    for row in range(len(caches.stores)):
        cache = cache_at(caches, row)
        for index in range(QUEUES, cache.store[0].highest_entry + 1):
            if cache.entries[index].stored or cache.entries[index].queue != NOWHERE:
                chain(cache, index)


@compiled
def cache_at(caches: Caches, row: int) -> Cache:
    return Cache(
        caches.stores[row : row + 1],
        caches.entries[row],
        caches.buckets[row],
        caches.nodes[row],
        caches.groups[row],
        caches.sketches[row],
    )


@compiled
def is_table_full(cache: Cache) -> bool:
    """Whether there is no entry for a segment and its audio. Tables start small, and are `enlarged` as they fill."""
    no_room: bool = cache.store[0].entries_used + 1 >= len(cache.entries)
    return no_room


@compiled
def scramble(key: int) -> int:
    return np.int64(np.multiply(np.uint64(key), np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(33))  # type: ignore[return-value]


@compiled
def bucket_of(cache: Cache, key: int) -> int:
    """Keys that are near share memory: a video's segments, or a log's first objects, which are its most popular."""
    return (key + scramble(key >> 20)) & unsigned(len(cache.buckets) - 1)  # the length is a power of two


@compiled
def chain(cache: Cache, index: int) -> None:
    bucket = bucket_of(cache, cache.entries[index].key)
    cache.entries[index].chain, cache.buckets[bucket] = cache.buckets[bucket], index


@compiled
def find(cache: Cache, key: int) -> int:
    """A key's entry, which may be a ghost, or NOWHERE."""
    index = int(cache.buckets[bucket_of(cache, key)])
    while index != NOWHERE and cache.entries[index].key != key:
        index = cache.entries[index].chain
    return index


@compiled
def holds(cache: Cache, index: int, now_s: float) -> bool:
    """Whether an entry is stored, and has not expired."""
    is_fresh: bool = cache.entries[index].stored and cache.entries[index].ready_s > now_s - cache.store[0].ttl_s
    return is_fresh


def purge(caches: Caches, chosen: Callable[[Ints], NDArray[np.bool_]] | None = None) -> None:
    """Let all objects expire, or those whose keys are `chosen`."""
    caches.entries["ready_s"][chosen(caches.entries["key"]) if chosen else ...] = -np.inf


@compiled
def add(cache: Cache, key: int) -> int:
    store = cache.store[0]
    index: int = store.free_entry
    if index == NOWHERE:
        index = store.highest_entry = store.highest_entry + 1
    else:
        store.free_entry = cache.entries[index].chain
    cache.entries[index].key = key
    chain(cache, index)
    store.entries_used += 1
    return index


@compiled
def forget(cache: Cache, index: int) -> None:
    """Free an entry that is neither stored nor in a queue."""
    store, entries, gone = cache.store[0], cache.entries, cache.entries[index]
    bucket = bucket_of(cache, gone.key)
    before = cache.buckets[bucket]
    if before == index:
        cache.buckets[bucket] = gone.chain
    else:
        while entries[before].chain != index:
            before = entries[before].chain
        entries[before].chain = gone.chain
    gone.chain, store.free_entry = store.free_entry, index
    store.entries_used -= 1


@compiled
def link_after(cache: Cache, index: int, before: int, queue: int) -> None:
    entries, joining = cache.entries, cache.entries[index]
    joining.older, joining.newer, joining.queue = before, entries[before].newer, queue
    entries[joining.newer].older = entries[before].newer = index
    cache.store[0].queue_bytes[queue] += joining.bytes


@compiled
def enqueue(cache: Cache, index: int, queue: int) -> None:
    """Add an entry to a queue, as its newest. Queues are numbered from 1."""
    link_after(cache, index, cache.entries[queue].older, queue)


@compiled
def dequeue(cache: Cache, index: int) -> int:
    entries, leaving = cache.entries, cache.entries[index]
    entries[leaving.older].newer, entries[leaving.newer].older = leaving.newer, leaving.older
    cache.store[0].queue_bytes[leaving.queue] -= leaving.bytes
    leaving.queue = NOWHERE
    return index


@compiled
def move(cache: Cache, index: int, queue: int) -> None:
    enqueue(cache, dequeue(cache, index), queue)


@compiled
def oldest(cache: Cache, queue: int) -> int:
    """The queue's own number if it is empty."""
    index: int = cache.entries[queue].newer
    following = cache.entries[cache.entries[index].newer]  # likely the next to go, so start to fetch what that needs
    prefetch(cache.buckets, bucket_of(cache, following.key))
    prefetch(cache.entries, following.newer)
    return index


@compiled
def queued_bytes(cache: Cache, queue: int) -> float:
    size: float = cache.store[0].queue_bytes[queue]
    return size


@compiled
def is_full(cache: Cache, incoming: Record) -> bool:
    full: bool = cache.store[0].used_bytes + incoming.bytes > cache.store[0].capacity_bytes
    return full

"""One cache: a hash table of entries, and the one request routine under every policy."""

from typing import NamedTuple

import numpy as np

from simulator.arrays import Ints, Records, record_type
from simulator.heap import NODE
from simulator.jit import call, compiled, entry

HIT, INSERTED, EVICT, RESCORED = range(4)
NOWHERE = 0  # entry 0 holds no object: it ends chains, and anchors a policy's list

ENTRY = record_type(
    key=np.int64,
    bytes=np.float64,
    ready_s=np.float64,  # when the origin has delivered it
    worth=np.float64,  # forecast hits
    chain=np.int32,
    older=np.int32,
    newer=np.int32,
    place=np.int32,
)
STORE = record_type(
    policy=np.int64,  # an address for `jit.call`
    capacity_bytes=np.float64,
    used_bytes=np.float64,
    count=np.int64,
    highest_entry=np.int64,
    free_entry=np.int64,
    evictions=np.int64,
)


class Cache(NamedTuple):
    store: Records  # just its own; numba cannot return a bare record in a tuple
    entries: Records
    buckets: Ints
    nodes: Records  # a heap, for the policies that keep one


class Caches(NamedTuple):
    """A row for each cache."""

    stores: Records
    entries: Records
    buckets: Ints
    nodes: Records


def new_caches(count: int, policy: int, capacity_bytes: float, room: int = 1024) -> Caches:
    stores = np.zeros(count, STORE)
    stores["policy"], stores["capacity_bytes"] = policy, capacity_bytes
    shape = (count, room)
    return Caches(stores, np.zeros(shape, ENTRY), np.zeros((count, 2 * room), np.int32), np.zeros(shape, NODE))


@compiled
def cache_at(caches: Caches, index: int) -> Cache:
    return Cache(caches.stores[index : index + 1], caches.entries[index], caches.buckets[index], caches.nodes[index])


@compiled
def is_cramped(cache: Cache) -> bool:
    """Has it no entry for one more object? Tables start small and grow with what they hold."""
    cramped: bool = cache.store[0].count + 1 >= len(cache.entries)
    return cramped


@compiled
def bucket_of(cache: Cache, key: int) -> int:
    # Fibonacci hashing; the number of buckets is a power of two.
    return int(np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(33)) & (len(cache.buckets) - 1)


@compiled
def chain(cache: Cache, index: int) -> None:
    bucket = bucket_of(cache, cache.entries[index].key)
    cache.entries[index].chain, cache.buckets[bucket] = cache.buckets[bucket], index


@compiled
def find(cache: Cache, key: int) -> int:
    index = int(cache.buckets[bucket_of(cache, key)])
    while index != NOWHERE and cache.entries[index].key != key:
        index = cache.entries[index].chain
    return index


@compiled
def add(cache: Cache, key: int, size: float) -> int:
    store = cache.store[0]
    index: int = store.free_entry
    if index == NOWHERE:
        index = store.highest_entry = store.highest_entry + 1
    else:
        store.free_entry = cache.entries[index].chain
    cache.entries[index].key, cache.entries[index].bytes = key, size
    chain(cache, index)
    store.used_bytes += size
    store.count += 1
    return index


@compiled
def discard(cache: Cache, index: int) -> None:
    store, entries, gone = cache.store[0], cache.entries, cache.entries[index]
    bucket = bucket_of(cache, gone.key)
    before = cache.buckets[bucket]
    if before == index:
        cache.buckets[bucket] = gone.chain
    else:
        while entries[before].chain != index:
            before = entries[before].chain
        entries[before].chain = gone.chain
    store.used_bytes -= gone.bytes
    store.count -= 1
    store.evictions += 1
    gone.bytes, gone.chain, store.free_entry = 0.0, store.free_entry, index


@compiled
def ask_policy(cache: Cache, event: int, index: int) -> int:
    return call(cache.store[0].policy, (event, cache, np.int64(index)))


@compiled
def request(cache: Cache, key: int, size: float, worth: float) -> tuple[bool, int]:
    """Was it a hit, and which entry has the object?"""
    index = find(cache, key)
    if index != NOWHERE:
        cache.entries[index].worth = worth
        ask_policy(cache, HIT, index)
        return True, index
    if size <= cache.store[0].capacity_bytes:
        index = add(cache, key, size)
        cache.entries[index].worth = worth
        ask_policy(cache, INSERTED, index)
        while cache.store[0].used_bytes > cache.store[0].capacity_bytes:  # a policy may pick the newcomer itself
            discard(cache, ask_policy(cache, EVICT, index))
    return False, index


def enlarged(caches: Caches) -> Caches:
    count, room = caches.entries.shape
    larger = new_caches(count, 0, 0.0, 2 * room)._replace(stores=caches.stores)
    larger.entries[:, :room], larger.nodes[:, :room] = caches.entries, caches.nodes
    _rehash(larger)
    return larger


@entry()
def _rehash(caches: Caches) -> None:
    for row in range(len(caches.stores)):
        cache = cache_at(caches, row)
        for index in range(1, cache.store[0].highest_entry + 1):
            if cache.entries[index].bytes > 0:
                chain(cache, index)

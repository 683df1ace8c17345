"""What a cache policy is, and the one request routine under all of them."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from simulator import jit
from simulator.arrays import Record, Records
from simulator.cdn import admission
from simulator.cdn.store import (
    NOWHERE,
    OWN_BYTES,
    STORE,
    Cache,
    add,
    cache_at,
    find,
    forget,
    holds,
    is_full,
    new_caches,
)
from simulator.jit import call, compiled, rarely
from simulator.parameters import Parameter, new_own

REQUEST, PUSH, RESCORED = range(3)
Hook: TypeAlias = Callable[[Cache, int, Record], Any]


@compiled
def no_hook(cache: Cache, index: int, own: Record) -> bool:
    return True


@compiled
def no_rank(cache: Cache, index: int, own: Record) -> float:
    return 0.0


@dataclass(eq=False)
class Policy:
    """Each hook takes the cache, the entry that was requested, and the policy's own record."""

    about: str
    hit: Hook
    insert: Hook  # once there is room; returns whether the object is stored after all
    # Takes an entry out of its queue or tournament and returns it. It stays a ghost if it is put in another queue.
    # NOWHERE asks to be called again, and the newcomer's own entry refuses it.
    evict: Hook
    admit: Hook = no_hook  # on a miss, before any eviction. The entry may be a ghost.
    rank: Hook = no_rank  # before `hit` and `admit`
    rescored: Hook = no_hook  # every entry's score has changed
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    state: Mapping[str, Any] = field(default_factory=dict)
    foresight: str = ""  # what the caller must give as `score`: "forecast" or "future"
    # How many times the requests that fill a cache it takes to settle. The default suits one that counts hits for ever.
    turnovers: float = 12.0

    def new_own(self, values: Mapping[str, Any]) -> Record:
        return new_own(self.parameters, {"_": 0, **self.state}, values)


def adapter(policy: Policy) -> Callable[..., int]:
    """The request routine with a policy's hooks inlined. It returns the entry on a hit, and less than 1 otherwise."""
    hit, insert, evict, rescored = policy.hit, policy.insert, policy.evict, policy.rescored
    rank, admit, own_type = policy.rank, policy.admit, policy.new_own({}).dtype

    def handle(event: int, cache: Cache, key: int, size: float, score: float) -> int:
        store, entries = cache.store[0], cache.entries
        own = jit.as_record(store.own, own_type)
        if event == RESCORED:
            rescored(cache, NOWHERE, own)
            return NOWHERE
        store.requests += 1
        index = find(cache, key)
        if entries[index].stored:
            entries[index].score = score
            entries[index].hits += 1
            entries[index].rank = rank(cache, index, own)
            hit(cache, index, own)
            if rarely(not holds(cache, index, store.now_s)):  # it is fetched again, and keeps its place
                entries[index].ready_s, entries[index].unused_copy = store.now_s, event == PUSH
                return -int(np.int64(index))
            return index
        if size > store.capacity_bytes:
            return NOWHERE
        if index == NOWHERE:
            index = add(cache, key)
        incoming = entries[index]
        store.queue_bytes[incoming.queue] += size - incoming.bytes  # a ghost's size may have changed
        incoming.bytes, incoming.score, incoming.hits, incoming.unused_copy = size, score, 0, event == PUSH
        incoming.rank = rank(cache, index, own)
        admitted = (event == PUSH or admission.lets_in(cache, incoming)) and admit(cache, index, own)
        while admitted and is_full(cache, incoming):
            victim = evict(cache, index, own)
            admitted = victim != index
            if admitted and victim != NOWHERE:
                release(cache, victim)
        if admitted and insert(cache, index, own):
            incoming.stored, incoming.ready_s = True, store.now_s
            store.used_bytes += size
            store.stored += 1
            return -int(np.int64(index))  # it was unsigned
        if incoming.queue == NOWHERE:
            forget(cache, index)
        return NOWHERE

    return handle


@compiled
def release(cache: Cache, index: int) -> None:
    store, victim = cache.store[0], cache.entries[index]
    victim.stored = False
    store.used_bytes -= victim.bytes
    store.stored -= 1
    if rarely(store.evictions == 0):
        store.requests_to_fill = store.requests
    store.evictions += 1
    store.last_rank = victim.rank
    if victim.queue == NOWHERE:
        forget(cache, index)


@compiled
def ask(cache: Cache, event: int, key: int, size: float, score: float) -> tuple[bool, int]:
    """Was the object there, and which entry has it now? NOWHERE if none does."""
    answer = call(cache.store[0].policy, (np.int64(event), cache, np.int64(key), np.float64(size), np.float64(score)))
    return answer > 0, abs(answer)


def example_arguments() -> tuple[Any, ...]:
    return REQUEST, cache_at(new_caches(np.zeros(1, STORE)), 0), 0, 0.0, 0.0


@functools.cache
def link_built_in(name: str, policy: Policy) -> int:
    return jit.link(adapter(policy), example_arguments(), name=f"policy_{name}", **jit.LEAN | jit.INLINE)


def new_stores(address: int, own: Record, admits: str, capacities_bytes: Any, ttl_s: float | None = None) -> Records:
    """The settings of one cache for each capacity."""
    stores = np.zeros(len(capacities_bytes), STORE)
    stores["policy"], stores["capacity_bytes"] = address, capacities_bytes
    stores["ttl_s"] = ttl_s or np.inf
    stores["admission"] = list(admission.ADMISSIONS).index(admits)
    stores["own"] = np.frombuffer(own.tobytes().ljust(OWN_BYTES, b"\0"), np.uint8)
    return stores

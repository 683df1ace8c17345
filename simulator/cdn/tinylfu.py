"""W-TinyLFU (Einziger, Friedman and Manes): what leaves a small window stays only if it is the more frequent."""

from simulator.arrays import Record
from simulator.cdn import sketch
from simulator.cdn.policy import Policy
from simulator.cdn.store import Cache, dequeue, enqueue, move, oldest, queued_bytes
from simulator.jit import compiled
from simulator.parameters import Parameter

WINDOW, PROBATION, PROTECTED = 1, 2, 3


@compiled
def hit(cache: Cache, index: int, own: Record) -> None:
    sketch.count(cache, cache.entries[index].key)
    move(cache, index, WINDOW if cache.entries[index].queue == WINDOW else PROTECTED)
    most_bytes = own.protected_share * (1 - own.window_share) * cache.store[0].capacity_bytes
    while queued_bytes(cache, PROTECTED) > most_bytes and oldest(cache, PROTECTED) != PROTECTED:
        move(cache, oldest(cache, PROTECTED), PROBATION)


@compiled
def admit(cache: Cache, index: int, own: Record) -> bool:
    sketch.count(cache, cache.entries[index].key)
    return True


@compiled
def overflows(cache: Cache, own: Record, more_bytes: float) -> bool:
    over: bool = queued_bytes(cache, WINDOW) + more_bytes > own.window_share * cache.store[0].capacity_bytes
    return over


@compiled
def evict(cache: Cache, index: int, own: Record) -> int:
    victim = oldest(cache, PROBATION if oldest(cache, PROBATION) != PROBATION else PROTECTED)
    candidate = oldest(cache, WINDOW)
    if victim == PROTECTED:
        return dequeue(cache, candidate)
    if overflows(cache, own, cache.entries[index].bytes):
        candidate = index if candidate == WINDOW else candidate  # an object too large for the window competes itself
        if sketch.frequency(cache, cache.entries[candidate].key) <= sketch.frequency(cache, cache.entries[victim].key):
            return index if candidate == index else dequeue(cache, candidate)
    return dequeue(cache, victim)


@compiled
def insert(cache: Cache, index: int, own: Record) -> bool:
    enqueue(cache, index, WINDOW)
    while overflows(cache, own, 0.0) and oldest(cache, WINDOW) != WINDOW:
        move(cache, oldest(cache, WINDOW), PROBATION)
    return True


POLICY = Policy(
    "A small LRU window, then a segmented LRU that admits by estimated frequency",
    hit,
    insert,
    evict,
    admit,
    parameters={
        "window_share": Parameter(0.01, "share of the capacity for the LRU window", 0, 1),
        "protected_share": Parameter(0.8, "share of the main cache for objects that were hit there", 0, 1),
    },
    turnovers=6,
)

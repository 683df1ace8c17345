"""S3-FIFO (Yang et al.), with libCacheSim's conventions: a small queue filters what reaches the main one."""

from simulator.arrays import Record
from simulator.cdn.policy import Policy, no_hook
from simulator.cdn.store import NOWHERE, Cache, dequeue, enqueue, forget, move, oldest, queued_bytes
from simulator.jit import compiled
from simulator.parameters import Parameter

SMALL, MAIN, GHOSTS = 1, 2, 3
MOST_HITS = 3


@compiled
def small_bytes(cache: Cache, own: Record) -> int:
    return int(own.small_share * cache.store[0].capacity_bytes)


@compiled
def admit(cache: Cache, index: int, own: Record) -> bool:
    own.was_ghost = cache.entries[index].queue == GHOSTS
    if own.was_ghost:
        dequeue(cache, index)
    fits: bool = cache.entries[index].bytes <= small_bytes(cache, own)
    return fits


@compiled
def insert(cache: Cache, index: int, own: Record) -> bool:
    if not own.was_ghost and cache.entries[index].bytes >= small_bytes(cache, own):
        return False
    still_filling = cache.store[0].evictions == 0 and queued_bytes(cache, SMALL) >= small_bytes(cache, own)
    enqueue(cache, index, MAIN if own.was_ghost or still_filling else SMALL)
    return True


@compiled
def evict_small(cache: Cache, own: Record) -> int:
    while oldest(cache, SMALL) != SMALL:
        victim = oldest(cache, SMALL)
        entry = cache.entries[victim]
        if entry.hits >= own.promoting_hits:
            entry.hits = 0
            move(cache, victim, MAIN)
            continue
        dequeue(cache, victim)
        room = int(own.ghost_share * cache.store[0].capacity_bytes) - entry.bytes
        if room >= 0:
            while queued_bytes(cache, GHOSTS) > room and oldest(cache, GHOSTS) != GHOSTS:
                forget(cache, dequeue(cache, oldest(cache, GHOSTS)))
            enqueue(cache, victim, GHOSTS)
        return victim
    return NOWHERE


@compiled
def evict(cache: Cache, index: int, own: Record) -> int:
    main_is_over = queued_bytes(cache, MAIN) > cache.store[0].capacity_bytes - small_bytes(cache, own)
    if not main_is_over and oldest(cache, SMALL) != SMALL:
        return evict_small(cache, own)
    while cache.entries[oldest(cache, MAIN)].hits:
        spared = cache.entries[oldest(cache, MAIN)]
        spared.hits = min(spared.hits, MOST_HITS) - 1
        move(cache, oldest(cache, MAIN), MAIN)
    return dequeue(cache, oldest(cache, MAIN))


POLICY = Policy(
    "Three FIFO queues: a small one for newcomers, a main one, and ghosts",
    no_hook,
    insert,
    evict,
    admit,
    parameters={
        "small_share": Parameter(
            0.1, "share of the capacity for the small queue; no larger object is stored", 0.001, 0.999
        ),
        "ghost_share": Parameter(0.9, "share of the capacity that is remembered after eviction", 0, 100),
        "promoting_hits": Parameter(2, "hits in the small queue that earn the main one", 1),
    },
    state={"was_ghost": False},
    turnovers=8,
)

"""The hooks of every policy that evicts the lowest `rank`, and of equal ones the least recently requested."""

from typing import Any

from simulator import heap
from simulator.arrays import Record
from simulator.cdn.policy import Hook, Policy
from simulator.cdn.store import Cache, is_full
from simulator.jit import compiled


@compiled
def hit(cache: Cache, index: int, own: Record) -> None:
    store, entry = cache.store[0], cache.entries[index]
    heap.settle(cache.nodes, cache.entries, store.stored, entry.place, entry.rank, store.requests, index)


@compiled
def insert(cache: Cache, index: int, own: Record) -> bool:
    store = cache.store[0]
    heap.settle(
        cache.nodes, cache.entries, store.stored + 1, store.stored, cache.entries[index].rank, store.requests, index
    )
    return True


@compiled
def evict(cache: Cache, index: int, own: Record) -> int:
    return heap.remove(cache.nodes, cache.entries, cache.store[0].stored, 0)


@compiled
def displaces_only_lower(cache: Cache, index: int, own: Record) -> bool:
    """Admit an object if room can be made without evicting one of higher rank."""
    store, incoming = cache.store[0], cache.entries[index]
    if not is_full(cache, incoming):
        return True
    needed_bytes, place = store.used_bytes + incoming.bytes - store.capacity_bytes, 0
    while True:  # depth first through the part of the heap that ranks no higher
        if place < store.stored and cache.nodes[place].key <= incoming.rank:
            needed_bytes -= cache.entries[cache.nodes[place].owner].bytes
            if needed_bytes <= 0:
                return True
            place = 2 * place + 1
            continue
        while place > 0 and place % 2 == 0:
            place = (place - 1) // 2
        if place == 0:
            return False
        place += 1


@compiled
def by_worth(cache: Cache, index: int, own: Record) -> float:
    worth: float = cache.entries[index].worth
    return worth


@compiled
def rank_again_by_worth(cache: Cache, index: int, own: Record) -> None:
    stored = cache.store[0].stored
    for place in range(stored - 1, -1, -1):
        node = cache.nodes[place]
        entry = cache.entries[node.owner]
        entry.rank = entry.worth
        heap.sink(cache.nodes, cache.entries, stored, place, entry.rank, node.order, node.owner)


def ranked_policy(about: str, rank: Hook, **more: Any) -> Policy:
    return Policy(about, hit, insert, evict, rank=rank, **more)

"""The hooks of every policy that evicts the lowest `rank`, and of equal ones the least recently requested."""

from typing import Any

from simulator import tournament
from simulator.arrays import Record
from simulator.cdn.policy import Hook, Policy
from simulator.cdn.store import QUEUES, Cache
from simulator.jit import compiled
from simulator.tournament import ROOT, leaf_of, priority_of


@compiled
def enter(cache: Cache, index: int, own: Record) -> bool:
    tournament.enter(cache.nodes, index, cache.entries[index].rank, cache.store[0].requests)
    return True


@compiled
def evict(cache: Cache, index: int, own: Record) -> int:
    return tournament.remove(cache.nodes, cache.nodes[ROOT].owner)


@compiled
def displaces_only_lower(cache: Cache, index: int, own: Record) -> bool:
    """Admit an object if room can be made without evicting one of higher rank."""
    store, incoming, nodes = cache.store[0], cache.entries[index], cache.nodes
    needed_bytes, place = store.used_bytes + incoming.bytes - store.capacity_bytes, ROOT
    while needed_bytes > 0:  # depth first through the nodes that rank no higher
        if place < len(nodes) and nodes[place].priority >= priority_of(incoming.rank):
            if place == ROOT or nodes[place].owner != nodes[place // 2].owner:
                needed_bytes -= cache.entries[nodes[place].owner].bytes
            place *= 2
            continue
        while place % 2:
            place //= 2
        if place == 0:
            return False
        place += 1
    return True


@compiled
def by_score(cache: Cache, index: int, own: Record) -> float:
    score: float = cache.entries[index].score
    return score


@compiled
def rank_again_by_score(cache: Cache, index: int, own: Record) -> None:
    for each in range(QUEUES, cache.store[0].highest_entry + 1):
        entry = cache.entries[each]
        if entry.stored:
            entry.rank = entry.score
            cache.nodes[leaf_of(cache.nodes, each)].priority = priority_of(entry.rank)
    tournament.rebuild(cache.nodes)


def ranked_policy(about: str, rank: Hook, **more: Any) -> Policy:
    return Policy(about, enter, enter, evict, rank=rank, **more)

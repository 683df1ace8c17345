"""Least frequently used, in constant time: one queue sorted by hits, then by when they were reached.

Entries with equal hits form a group. An entry's `place` is its group's node, whose `owner` is its newest.
"""

from simulator.arrays import Record
from simulator.cdn.fifo import QUEUE
from simulator.cdn.policy import Policy
from simulator.cdn.store import Cache, dequeue, link_after, oldest
from simulator.jit import compiled


@compiled
def leave_group(cache: Cache, index: int, own: Record) -> int:
    entry = cache.entries[index]
    group = cache.nodes[entry.place]
    if group.owner == index:
        if entry.older != QUEUE and cache.entries[entry.older].place == entry.place:
            group.owner = entry.older
        else:
            group.owner, own.free_group = own.free_group, entry.place
    return dequeue(cache, index)


@compiled
def join_group(cache: Cache, index: int, before: int, own: Record) -> None:
    """`before` is the last entry with fewer hits."""
    entry, following = cache.entries[index], cache.entries[before].newer
    if following != QUEUE and cache.entries[following].hits == entry.hits:
        entry.place = cache.entries[following].place
        before = cache.nodes[entry.place].owner
    elif own.free_group:
        entry.place, own.free_group = own.free_group, cache.nodes[own.free_group].owner
    else:
        entry.place = own.groups = own.groups + 1
    cache.nodes[entry.place].owner = index
    link_after(cache, index, before, QUEUE)


@compiled
def hit(cache: Cache, index: int, own: Record) -> None:
    newest = cache.nodes[cache.entries[index].place].owner
    before = cache.entries[index].older if newest == index else newest
    join_group(cache, leave_group(cache, index, own), before, own)


@compiled
def insert(cache: Cache, index: int, own: Record) -> bool:
    join_group(cache, index, QUEUE, own)
    return True


@compiled
def evict(cache: Cache, index: int, own: Record) -> int:
    return leave_group(cache, oldest(cache, QUEUE), own)


POLICY = Policy(
    "Evicts what has had the fewest hits while stored", hit, insert, evict, state={"groups": 0, "free_group": 0}
)

"""Least frequently used, in constant time: one queue sorted by hits, then by when they were reached.

Entries with equal hits form a group. `groups` holds the newest entry of each, or for a free one the next free.
"""

from simulator.arrays import Record
from simulator.cdn.fifo import QUEUE
from simulator.cdn.policy import Policy
from simulator.cdn.store import Cache, dequeue, link_after, oldest
from simulator.jit import compiled


@compiled
def leave_group(cache: Cache, index: int, own: Record) -> int:
    entry = cache.entries[index]
    if cache.groups[entry.group] == index:
        if entry.older != QUEUE and cache.entries[entry.older].group == entry.group:
            cache.groups[entry.group] = entry.older
        else:
            cache.groups[entry.group], own.free_group = own.free_group, entry.group
    return dequeue(cache, index)


@compiled
def join_group(cache: Cache, index: int, before: int, own: Record) -> None:
    """`before` is the last entry with fewer hits."""
    entry, following = cache.entries[index], cache.entries[before].newer
    if following != QUEUE and cache.entries[following].hits == entry.hits:
        entry.group = cache.entries[following].group
        before = cache.groups[entry.group]
    elif own.free_group:
        entry.group, own.free_group = own.free_group, cache.groups[own.free_group]
    else:
        entry.group = own.groups = own.groups + 1
    cache.groups[entry.group] = index
    link_after(cache, index, before, QUEUE)


@compiled
def hit(cache: Cache, index: int, own: Record) -> None:
    newest = cache.groups[cache.entries[index].group]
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

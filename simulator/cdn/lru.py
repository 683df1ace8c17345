"""Least recently used, on a circular list through entry 0."""

from simulator.cdn.policy import Policy
from simulator.cdn.store import NOWHERE, Cache
from simulator.jit import compiled


@compiled
def unlink(cache: Cache, index: int) -> None:
    entries, entry = cache.entries, cache.entries[index]
    entries[entry.older].newer, entries[entry.newer].older = entry.newer, entry.older


@compiled
def inserted(cache: Cache, index: int) -> None:
    entries, newest = cache.entries, cache.entries[NOWHERE].older
    entries[index].older, entries[index].newer = newest, NOWHERE
    entries[newest].newer = entries[NOWHERE].older = index


@compiled
def hit(cache: Cache, index: int) -> None:
    unlink(cache, index)
    inserted(cache, index)


@compiled
def evict(cache: Cache, index: int) -> int:
    oldest: int = cache.entries[NOWHERE].newer
    unlink(cache, oldest)
    return oldest


POLICY = Policy("Evicts the least recently requested segment", hit, inserted, evict)

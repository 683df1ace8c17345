"""Keeps the objects with the most forecast hits. A byte costs and saves the same in any, so size plays no part."""

from simulator import heap
from simulator.cdn.policy import Policy
from simulator.cdn.store import Cache
from simulator.jit import compiled
from simulator.parameters import Parameter


@compiled
def inserted(cache: Cache, index: int) -> None:
    size = cache.store[0].count
    heap.settle(cache.nodes, cache.entries, size, size - 1, cache.entries[index].worth, index)


@compiled
def hit(cache: Cache, index: int) -> None:
    entry = cache.entries[index]
    heap.settle(cache.nodes, cache.entries, cache.store[0].count, entry.place, entry.worth, index)


@compiled
def evict(cache: Cache, index: int) -> int:
    return heap.remove(cache.nodes, cache.entries, cache.store[0].count, 0)


@compiled
def rescored(cache: Cache, index: int) -> None:
    for place in range(cache.store[0].count - 1, -1, -1):
        item = cache.nodes[place].owner
        heap.sink(cache.nodes, cache.entries, cache.store[0].count, place, cache.entries[item].worth, item)


POLICY = Policy(
    "Keeps the segments with the most hits forecast from past requests",
    hit,
    inserted,
    evict,
    rescored,
    parameters={
        "half_life_hours": Parameter(24.0, "how fast past views are forgotten", 0.01),
        "refresh_minutes": Parameter(240.0, "how often the forecast and all priorities are renewed", 1),
    },
)

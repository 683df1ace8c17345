"""The queues in which a `twin.queue_policy` keeps its objects. They are numbered from 1 to 4.

A *slot* is the number of a stored object, which it keeps until it is evicted. Slot 0 stands for none.
"""

from typing import Any

import numpy as np

from simulator.cdn import store
from simulator.cdn.store import NOWHERE, QUEUES
from simulator.jit import compiled

CacheView = Any  # the `cache` that a hook is given


@compiled
def oldest(cache: CacheView, queue: int = 1) -> int:
    """The slot that has been in the queue longest."""
    return _slot(cache.tables.entries[_checked_queue(queue)].newer)


@compiled
def newest(cache: CacheView, queue: int = 1) -> int:
    return _slot(cache.tables.entries[_checked_queue(queue)].older)


@compiled
def newer(cache: CacheView, slot: int) -> int:
    """The slot that joined the same queue next."""
    return _slot(entry(cache, slot).newer)


@compiled
def older(cache: CacheView, slot: int) -> int:
    return _slot(entry(cache, slot).older)


@compiled
def move(cache: CacheView, slot: int, queue: int = 1) -> None:
    """Make the object the newest of a queue, which may be the one that it is in."""
    entry(cache, slot)
    store.move(cache.tables, slot, _checked_queue(queue))


@compiled
def queue_of(cache: CacheView, slot: int) -> int:
    return int(np.int64(entry(cache, slot).queue))


@compiled
def queued_bytes(cache: CacheView, queue: int = 1) -> float:
    return store.queued_bytes(cache.tables, _checked_queue(queue))


@compiled
def hits(cache: CacheView, slot: int) -> int:
    """The object's hits since it was stored, or since `set_hits`."""
    return int(np.int64(entry(cache, slot).hits))


@compiled
def set_hits(cache: CacheView, slot: int, count: int) -> None:
    entry(cache, slot).hits = count


@compiled
def entry(cache: CacheView, slot: int) -> Any:
    """The engine's record of a stored object. Any other slot would corrupt the queues."""
    entries = cache.tables.entries
    if not QUEUES <= slot < len(entries) or entries[slot].queue == NOWHERE:
        raise ValueError("it used a slot that holds no object")
    return entries[slot]


@compiled
def _checked_queue(queue: int) -> int:
    if not NOWHERE < queue < QUEUES:
        raise ValueError("queues are numbered from 1 to 4")
    return queue


@compiled
def _slot(index: int) -> int:
    """A queue is a ring, closed by an entry that holds no object."""
    return int(np.int64(index)) if index >= QUEUES else 0

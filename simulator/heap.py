"""A binary min-heap whose items know their `place` in it, so that any of them can be re-keyed."""

import numpy as np

from simulator.arrays import Records, record_type
from simulator.jit import compiled

NODE = record_type(key=np.float64, owner=np.int64)


@compiled
def put(nodes: Records, items: Records, place: int, key: float, item: int) -> None:
    nodes[place].key, nodes[place].owner = key, item
    items[item].place = place


@compiled
def sink(nodes: Records, items: Records, size: int, place: int, key: float, item: int) -> None:
    while 2 * place + 1 < size:
        child = 2 * place + 1
        child += nodes[min(child + 1, size - 1)].key < nodes[child].key
        if key <= nodes[child].key:
            break
        put(nodes, items, place, nodes[child].key, nodes[child].owner)
        place = child
    put(nodes, items, place, key, item)


@compiled
def settle(nodes: Records, items: Records, size: int, place: int, key: float, item: int) -> None:
    """Write an item at a place, then move it to where it belongs. At `size - 1`, this is a push."""
    while place > 0 and key < nodes[(place - 1) // 2].key:
        parent = (place - 1) // 2
        put(nodes, items, place, nodes[parent].key, nodes[parent].owner)
        place = parent
    sink(nodes, items, size, place, key, item)


@compiled
def remove(nodes: Records, items: Records, size: int, place: int) -> int:
    """Take an item out of a heap of `size`. It is left just past the new end."""
    item: int = nodes[place].owner
    if place < size - 1:
        settle(nodes, items, size - 1, place, nodes[size - 1].key, nodes[size - 1].owner)
    nodes[size - 1].owner = item
    return item

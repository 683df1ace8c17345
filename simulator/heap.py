"""A binary min-heap whose items know their `place` in it, so that any of them can be re-keyed."""

import numpy as np

from simulator.arrays import Record, Records, record_type
from simulator.jit import compiled

NODE = record_type(key=np.float64, order=np.int64, owner=np.int64)  # of equal keys, the lowest order is first


@compiled
def precedes(node: Record, key: float, order: int) -> bool:
    first: bool = (node.key < key) | ((node.key == key) & (node.order < order))  # no branch to mispredict
    return first


@compiled
def put(nodes: Records, items: Records, place: int, key: float, order: int, item: int) -> None:
    node = nodes[place]
    node.key, node.order, node.owner = key, order, item
    items[item].place = place


@compiled
def sink(nodes: Records, items: Records, size: int, place: int, key: float, order: int, item: int) -> None:
    while 2 * place + 1 < size:
        child = 2 * place + 1
        child += precedes(nodes[min(child + 1, size - 1)], nodes[child].key, nodes[child].order)
        if not precedes(nodes[child], key, order):
            break
        put(nodes, items, place, nodes[child].key, nodes[child].order, nodes[child].owner)
        place = child
    put(nodes, items, place, key, order, item)


@compiled
def settle(nodes: Records, items: Records, size: int, place: int, key: float, order: int, item: int) -> None:
    """Write an item at a place, then move it to where it belongs. At `size - 1`, this is a push."""
    while place > 0 and not precedes(nodes[(place - 1) // 2], key, order):
        parent = nodes[(place - 1) // 2]
        put(nodes, items, place, parent.key, parent.order, parent.owner)
        place = (place - 1) // 2
    sink(nodes, items, size, place, key, order, item)


@compiled
def remove(nodes: Records, items: Records, size: int, place: int) -> int:
    """Take an item out of a heap of `size`. It is left just past the new end."""
    item: int = nodes[place].owner
    last = nodes[size - 1]
    if place < size - 1:
        settle(nodes, items, size - 1, place, last.key, last.order, last.owner)
    last.owner = item
    return item

"""A priority queue as a tournament: each item has its own leaf, and each node holds the first of those below it.

Unlike a heap's, the path that a change takes is known beforehand, so the processor loads all of it at once.
"""

import numpy as np

from simulator.arrays import Record, Records, record_type
from simulator.jit import compiled, either

# The lowest key has the highest priority, and an empty node has none. Of equal keys, the lowest order is first.
NODE = record_type(priority=np.uint64, order=np.int64, owner=np.uint32)
ROOT = 1


def doubled(nodes: Records) -> Records:
    """A copy of the nodes with room for twice the items. There may be a row for each of several tournaments."""
    larger = np.zeros((*nodes.shape[:-1], 2 * nodes.shape[-1]), NODE)
    larger[..., ROOT] = nodes[..., ROOT]
    for width in 2 ** np.arange(nodes.shape[-1].bit_length() - 1):
        larger[..., 2 * width : 3 * width] = nodes[..., width : 2 * width]
    return larger


@compiled
def priority_of(key: float) -> np.uint64:
    bits = np.float64(key + 0.0).view(np.uint64)  # the sum turns -0 into 0
    return bits if key < 0 else bits ^ np.uint64(2**63 - 1)


@compiled
def leaf_of(nodes: Records, item: int) -> int:
    return len(nodes) // 2 + item


@compiled
def precedes(node: Record, priority: np.uint64, order: int) -> bool:
    first: bool = (node.priority > priority) | ((node.priority == priority) & (node.order < order))
    return first


@compiled
def update(nodes: Records, changed: int, priority: np.uint64, order: int) -> None:
    """Play an item's matches again, as far up as it was or is the winner."""
    place, item = leaf_of(nodes, changed), changed
    while place >= ROOT and (nodes[place].owner != item) | (item == changed):
        node, rival = nodes[place], nodes[place ^ 1]
        node.priority, node.order, node.owner = priority, order, item
        lost = precedes(rival, priority, order)
        priority = either(lost, rival.priority, priority)
        order = either(lost, rival.order, order)
        item = either(lost, rival.owner, item)
        place >>= 1


@compiled
def enter(nodes: Records, item: int, key: float, order: int) -> None:
    """Add an item, or give it a new key."""
    update(nodes, item, priority_of(key), order)


@compiled
def remove(nodes: Records, item: int) -> int:
    update(nodes, item, np.uint64(0), 0)
    return item


@compiled
def rebuild(nodes: Records) -> None:
    """Work out every node again, after the leaves have been written directly."""
    for place in range(len(nodes) // 2 - 1, ROOT - 1, -1):
        left = nodes[2 * place]
        nodes[place] = nodes[2 * place + precedes(nodes[2 * place + 1], left.priority, left.order)]

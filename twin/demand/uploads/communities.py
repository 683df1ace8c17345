"""Communities of a weighted graph, by the Louvain method (Blondel and others, 2008)."""

import numpy as np

from simulator.arrays import Floats, Ints


def communities(weights: Floats) -> Ints:
    """Each node's community. `weights` is a symmetric matrix."""
    members = np.arange(len(weights))
    while (groups := _regrouped(weights)).max() + 1 < len(weights):
        merged = np.eye(groups.max() + 1)[groups]
        members, weights = groups[members], merged.T @ weights @ merged
    return members


def _regrouped(weights: Floats) -> Ints:
    """Move each node to the community that raises modularity most, until no move does."""
    groups, degrees = np.arange(len(weights)), weights.sum(axis=1)
    totals, whole, has_moved = degrees.copy(), max(degrees.sum(), 1e-9), True
    while has_moved:
        has_moved = False
        for node, degree in enumerate(degrees):
            own = groups[node]
            totals[own] -= degree
            gains = np.bincount(groups, weights[node], len(weights)) - degree * totals / whole
            gains[own] += 1e-9 - weights[node, node]  # it stays if no other is better
            groups[node] = gains.argmax()
            totals[groups[node]] += degree
            has_moved |= groups[node] != own
    return np.unique(groups, return_inverse=True)[1]

"""Sums by trace, viewer, replication and batch. They are all that the statistics need of the sessions."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np

from simulator.arrays import Floats, Ints

BATCHES = 1024  # sessions dealt out in turn, which share nothing

Tally: TypeAlias = dict[str, Floats]  # by way of clustering: [sum, cluster]


def new_tally(sums: Floats, clusters: Mapping[str, tuple[Ints, int]]) -> Tally:
    """`sums` is [sum, session]. Each clustering gives each session's cluster, and how many there are."""
    tally = {}
    for name, (cluster, count) in clusters.items():
        cluster = np.ascontiguousarray(cluster)
        tally[name] = np.array([np.bincount(cluster, column, count) for column in sums], np.float64)
    return tally


def add_up(tallies: Iterable[Tally]) -> Tally:
    total: Tally = {}
    for tally in tallies:
        total = {name: total.get(name, 0.0) + sums for name, sums in tally.items()}
    return total

"""Sums by trace, viewer, replication and batch. They are all that the statistics need of the sessions."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np

from simulator.arrays import Floats, Ints
from simulator.jit import entry

CLUSTERINGS = ("batch", "replication", "trace", "viewer", "device")
BATCHES = 512  # sessions dealt out in turn, which share nothing

Tally: TypeAlias = dict[str, Floats]  # by way of clustering: [sum, cluster]


def new_tally(sums: Floats, clusters: Mapping[str, tuple[Ints | int, int]]) -> Tally:
    """`sums` is [sum, session]. Each clustering gives each session's cluster, or one for all, and their count."""
    tally, by_session = {}, np.ascontiguousarray(sums.T)
    for name, (cluster, count) in clusters.items():
        totals = np.zeros((count, len(sums)))
        if isinstance(cluster, int):
            totals[cluster] = sums.sum(axis=1)
        else:
            _add_rows(totals, by_session, np.ascontiguousarray(cluster))
        tally[name] = totals.T.copy()  # laid out as when it is loaded, so that sums round alike
    return tally


@entry()
def _add_rows(totals: Floats, rows: Floats, cluster: Ints) -> None:
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            totals[cluster[row], column] += rows[row, column]


def add_up(tallies: Iterable[Tally]) -> Tally:
    total: Tally = {}
    for tally in tallies:
        total = {name: total.get(name, 0.0) + sums for name, sums in tally.items()}
    return total

"""Sums by trace, viewer, replication and batch. They are all that the statistics need of the sessions."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np

from simulator.arrays import Floats, Ints, Records
from simulator.jit import entry
from twin.experiment.judging.metrics import SUMS

CLUSTERINGS = ("batch", "replication", "trace", "viewer", "device")
BATCHES = 512  # sessions dealt out in turn, which share nothing

Tally: TypeAlias = dict[str, Floats]  # by way of clustering: [sum, cluster]


def new_tally(sums: Mapping[str, Floats], clusters: Mapping[str, tuple[Ints | int, int]]) -> Tally:
    """Each clustering gives each session's cluster, or one for all, and their count. An absent sum is 0."""
    columns = {row: np.ascontiguousarray(sums[name], float) for row, name in enumerate(SUMS) if name in sums}
    tally = {}
    for name, (cluster, count) in clusters.items():
        totals = tally[name] = np.zeros((len(SUMS), count))
        places = np.array(cluster, np.uint32)
        for row, values in columns.items():
            if places.ndim:
                _add(totals[row], places, values)
            else:
                totals[row, places] = values.sum()
    return tally


@entry()
def _add(totals: Floats, places: Records, values: Floats) -> None:
    """Faster than `np.bincount`, which checks the places at each call."""
    for session in range(len(values)):
        totals[places[session]] += values[session]


def for_device(tally: Tally, device: int) -> Tally:
    """One device's tally, named so that it can join the whole variant's."""
    return {f"{device}/{name}": values for name, values in tally.items()}


def of_device(tally: Tally, device: int) -> Tally:
    return {name.partition("/")[2]: values for name, values in tally.items() if name.startswith(f"{device}/")}


def add_up(tallies: Iterable[Tally]) -> Tally:
    total: Tally = {}
    for tally in tallies:
        total = {name: total.get(name, 0.0) + sums for name, sums in tally.items()}
    return total

"""From wanted videos to the objects that are worth moving."""

import math
from collections.abc import Callable

import numpy as np

from simulator.arrays import Floats, Ints
from simulator.cdn.hits import Hits, object_key
from twin.storage.placement import Wanted


def objects_for(
    wanted: Wanted, edge: int, hits: Hits, sizes_of: Callable[[int], Floats], least_chance: float, most_bytes: float
) -> tuple[Ints, Floats]:
    """Keys and sizes, the most useful first.

    A copy costs the same bytes as the miss that it saves, only earlier. So it pays only if it will very
    likely be requested: with at least `least_chance`, if requests are Poisson.
    """
    least_hits = -math.log1p(-least_chance)
    keys, sizes, expected = [np.zeros(0, np.int64)], [np.zeros(0)], [np.zeros(0)]
    likeliest = wanted.views[:, edge] * hits.requests_per_view.max()
    for row in np.flatnonzero(wanted.views[:, edge] > 0 if wanted.whole else likeliest >= least_hits):
        video = int(wanted.videos[row])
        table = sizes_of(video)
        requests = wanted.views[row, edge] * hits.requests_per_view[hits.shape[video], : len(table), : table.shape[1]]
        segments, rungs = np.nonzero(wanted.whole | (requests >= least_hits))
        keys.append(object_key(video, segments, rungs))
        sizes.append(table[segments, rungs])
        expected.append(requests[segments, rungs] * (not wanted.whole))
    order = np.argsort(-np.concatenate(expected), kind="stable")
    all_keys, all_sizes = np.concatenate(keys)[order], np.concatenate(sizes)[order]
    within = all_sizes.cumsum() <= most_bytes
    return all_keys[within], all_sizes[within]

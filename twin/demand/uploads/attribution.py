"""What set uploads off: the uploader's own earlier ones, more popular ones, or something else."""

import math

import numpy as np
import polars as pl

from simulator.arrays import Floats, Ints
from simulator.jit import entry

SHARES = ("self_share", "popularity_share", "overlap_share", "outside_share")


def with_usual_popularity(rows: pl.DataFrame) -> pl.DataFrame:
    """Adds `usual`, the mean popularity of the uploader's earlier uploads, or 0."""
    earlier = (pl.col("popularity").cum_sum() - pl.col("popularity")) / pl.int_range(pl.len()).clip(1)
    return rows.with_columns(usual=earlier.over("uploader"))


def attribute(rows: pl.DataFrame, days: Floats, intensity: Floats, decay: float) -> dict[str, float]:
    """The SHARES of triggered uploads, by what triggered them. The overlap counts in both of the first two."""
    uploader, popularity, usual = (rows[name].to_numpy() for name in ("uploader", "popularity", "usual"))
    levels = np.unique(popularity)
    rank, above = np.searchsorted(levels, popularity), np.searchsorted(levels, usual, side="right")
    own = uploader * len(levels)

    def chances(keys: Ints, low: Ints, high: Ints) -> float:
        known = np.unique(keys)
        places = (np.searchsorted(known, ends) for ends in (keys, low, high))
        return float((_echoes_between(days, decay, len(known), *places) / intensity).sum())

    top = np.full(len(days), len(levels))
    total = max(chances(0 * rank, 0 * rank, top), 1e-300)
    by_self, by_popular = chances(own, own, own + top) / total, chances(rank, above, top) / total
    by_both = chances(own + rank, own + above, own + top) / total
    shares = np.clip([by_self, by_popular, by_both, 1 - by_self - by_popular + by_both], 0, 1)
    return dict(zip(SHARES, shares.tolist(), strict=True))


@entry(allocates=True)
def _echoes_between(days: Floats, decay: float, size: int, keys: Ints, low: Ints, high: Ints) -> Floats:
    """At each event, the sum of exp(-decay * age) over earlier ones with low <= key < high.

    A Fenwick tree whose nodes fade only when they are visited makes it n log n.
    """
    sums, as_of, found = np.zeros(size + 1), np.zeros(size + 1), np.zeros(len(days))
    for index, now in enumerate(days):
        upper, lower = high[index], low[index]
        while upper != lower:
            node, sign = (upper, 1.0) if upper > lower else (lower, -1.0)
            found[index] += sign * sums[node] * math.exp(-decay * (now - as_of[node]))
            upper, lower = (upper & (upper - 1), lower) if upper > lower else (upper, lower & (lower - 1))
        node = keys[index] + 1
        while node <= size:
            sums[node], as_of[node] = sums[node] * math.exp(-decay * (now - as_of[node])) + 1, now
            node += node & -node
    return found

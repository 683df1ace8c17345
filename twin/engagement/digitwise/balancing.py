"""Sampling the training views so that ten bins of engagement hold the same number."""

import math

import numpy as np
import polars as pl
from numpy.typing import NDArray

BINS = 10
# Without a floor, one nearly empty bin would throw the whole log away.
SMALLEST_QUOTA_SHARE = 0.02


def engagement_bin(watch_share: NDArray[np.float64]) -> NDArray[np.int64]:
    return np.minimum((watch_share * BINS).astype(np.int64), BINS - 1)


def balance(views: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Cuts each bin to the size of the smallest that has views, and keeps the order."""
    bins = engagement_bin(views["watch_share"].to_numpy())
    members = [np.flatnonzero(bins == each) for each in np.unique(bins)]
    quota = max(min(map(len, members)), math.ceil(SMALLEST_QUOTA_SHARE * views.height))
    rng = np.random.default_rng(seed)
    return views[np.sort(np.concatenate([rng.permutation(rows)[:quota] for rows in members]))]

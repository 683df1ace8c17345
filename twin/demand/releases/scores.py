"""How good the calls were, with intervals from resampling the titles."""

import numpy as np

from simulator.arrays import Floats
from twin.demand.releases.features import Mask

RESAMPLES = 1000


def measures(hot: Mask, chance: Floats, called: Mask, weights: Floats) -> Floats:
    """Precision, recall, F1 and average precision, for titles in order of falling chance."""
    right, calls, hits = (weights @ mask for mask in (hot & called, called, hot))
    ends = np.append(np.flatnonzero(np.diff(chance)), -1)  # tied titles are called together
    found, tried = np.cumsum(weights * hot)[ends], np.cumsum(weights)[ends]
    average = np.diff(found, prepend=0) @ (found / np.maximum(tried, 1))
    return np.array([right, right, 2 * right, average]) / np.maximum([calls, hits, calls + hits, hits], 1)


def resampled(hot: Mask, chance: Floats, called: Mask) -> Floats:
    """`measures` as observed, then on each resample. All models get the same resamples, so differences are paired."""
    random, size, order = np.random.default_rng(0), len(hot), np.argsort(-chance)
    ordered = hot[order], chance[order], called[order]
    draws = (np.bincount(random.integers(size, size=size), minlength=size)[order] for _ in range(RESAMPLES))
    return np.array([measures(*ordered, np.ones(size)), *(measures(*ordered, draw.astype(float)) for draw in draws)])


def with_interval(name: str, values: Floats) -> dict[str, float]:
    low, high = np.quantile(values[1:], [0.025, 0.975])
    return {name: float(values[0]), f"{name}_low": float(low), f"{name}_high": float(high)}

"""What the edges have been asked for, and what is foreseen of each object."""

import math
from typing import Any, NamedTuple

import numpy as np

from simulator.arrays import Floats, Ints
from simulator.encoding import MAX_RUNGS, MAX_SEGMENTS
from simulator.jit import compiled

SAME_REQUEST_S = 1.0  # a foreseen request may come this much early


class Hits(NamedTuple):
    """An object's score is its video's view rate times the requests a view for its segment and rung.

    Videos of one shape (length and ladder) share the latter.
    """

    shape: Ints  # [video]
    views: Floats  # [video], since the last forecast
    requests: Floats  # [shape, segment, rung], likewise
    view_rate: Floats  # [video]
    rate_step: Floats  # [video]: what one more view adds to its rate
    planned_rate: Floats  # [video]: what copies were pushed for
    requests_per_view: Floats  # [shape, segment, rung]
    # For a bound: the requests to come, sorted by key and then time
    future_keys: Ints
    future_s: Floats


def new_hits(shape: Ints, segments: int, rungs: int) -> Hits:
    by_video, by_segment = (len(shape),), (int(shape.max()) + 1, segments, rungs)
    views, view_rate, rate_step, planned_rate = np.zeros((4, *by_video))
    requests, per_view = np.zeros((2, *by_segment))
    return Hits(
        shape, views, requests, view_rate, rate_step, planned_rate, per_view, np.zeros(0, np.int64), np.zeros(0)
    )


@compiled
def object_key(video: Any, segment: Any, rung: Any) -> Any:
    """The cache key of a segment at a rung.

    It takes numbers or arrays. A rung's segments are consecutive, so their buckets share memory.
    """
    return (video * MAX_RUNGS + rung) * MAX_SEGMENTS + segment


@compiled
def at_cache(key: Any, cache: Any) -> Any:
    return key * 1024 + cache


@compiled
def count_view(hits: Hits, video: int) -> None:
    hits.views[video] += 1
    hits.view_rate[video] += hits.rate_step[video]


@compiled
def score(hits: Hits, key: int, cache: int, now_s: float) -> float:
    if len(hits.future_s):
        return -next_use_s(hits, at_cache(key, cache), now_s)
    video, rung, segment = key // (MAX_RUNGS * MAX_SEGMENTS), key // MAX_SEGMENTS % MAX_RUNGS, key % MAX_SEGMENTS
    rate = max(hits.view_rate[video], hits.planned_rate[video])
    forecast: float = rate * hits.requests_per_view[hits.shape[video], segment, rung]
    return forecast


@compiled
def next_use_s(hits: Hits, key: int, now_s: float) -> float:
    keys, times_s = hits.future_keys, hits.future_s
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) // 2
        if keys[middle] < key or (keys[middle] == key and times_s[middle] <= now_s + SAME_REQUEST_S):
            low = middle + 1
        else:
            high = middle
    return times_s[low] if low < len(keys) and keys[low] == key else math.inf

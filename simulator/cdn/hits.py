"""What the edges have been asked for, and what is foreseen of each object."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simulator.arrays import Floats, Ints
from simulator.cdn.replay import PROMISED
from simulator.cdn.store import QUEUES, Cache
from simulator.encoding import MAX_RUNGS, MAX_SEGMENTS
from simulator.jit import compiled, entry

SAME_REQUEST_S = 1.0  # a foreseen request may come this much early


class Hits(NamedTuple):
    """An object's score is that of its video, times the requests that a view makes for its segment and rung.

    Videos of one shape (length and ladder) share the latter. Audio counts as one more rung, after the last.
    """

    shape: Ints  # [video]
    requests: Floats  # [shape, segment, rung], since they were last counted
    requests_per_view: Floats  # [shape, segment, rung]
    view_scores: Floats  # [session]: the score of its video at its edge, as it began; empty without a forecast
    # For a bound: the requests to come, sorted by key and then time
    future_keys: Ints
    future_s: Floats


def new_hits(shape: Ints, segments: int, rungs: int, sessions: int) -> Hits:
    requests, per_view = np.zeros((2, int(shape.max()) + 1, segments, rungs + 1))
    return Hits(shape, requests, per_view, np.zeros(sessions), np.zeros(0, np.int64), np.zeros(0))


@compiled
def audio_rung(hits: Hits) -> int:
    rung: int = hits.requests.shape[2] - 1
    return rung


@compiled
def object_key(video: Any, segment: Any, rung: Any) -> Any:
    """The cache key of a segment at a rung.

    It takes numbers or arrays. A rung's segments are consecutive, so their buckets share memory.
    """
    return (video * MAX_RUNGS + rung) * MAX_SEGMENTS + segment


@compiled
def key_parts(key: Any) -> tuple[Any, Any, Any]:
    """The video, segment and rung of a key, or of an array of them."""
    return key // (MAX_RUNGS * MAX_SEGMENTS), key % MAX_SEGMENTS, key // MAX_SEGMENTS % MAX_RUNGS


@compiled
def at_cache(key: Any, cache: Any) -> Any:
    return key * 1024 + cache


@compiled
def score(hits: Hits, key: int, cache: int, now_s: float, video_score: float) -> float:
    if len(hits.future_s):
        return -next_use_s(hits, at_cache(key, cache), now_s)
    video, segment, rung = key_parts(key)
    forecast: float = video_score * hits.requests_per_view[hits.shape[video], segment, rung]
    return forecast


@entry()
def held_videos(cache: Cache, is_held: NDArray[np.bool_]) -> None:
    """Mark the videos of which a cache holds anything."""
    for index in range(QUEUES, cache.store[0].highest_entry + 1):
        is_held[key_parts(cache.entries[index].key)[0]] |= cache.entries[index].stored


@entry()
def rescore_videos(cache: Cache, hits: Hits, video_scores: Floats) -> None:
    """Score what a cache holds anew, from its videos' scores, but keep what is PROMISED."""
    for index in range(QUEUES, cache.store[0].highest_entry + 1):
        held = cache.entries[index]
        if held.stored and held.score != PROMISED:
            held.score = score(hits, held.key, 0, 0.0, video_scores[key_parts(held.key)[0]])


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

"""Edge caches in front of an origin, and what a request costs there."""

from typing import NamedTuple

import numpy as np

from simulator.arrays import Floats, Ints, Record, record_type
from simulator.cdn.store import RESCORED, Caches, ask_policy, cache_at, request
from simulator.encoding import MAX_RUNGS, MAX_SEGMENTS
from simulator.jit import compiled, entry

ORIGIN = record_type(
    rtt_s=np.float64,
    download_bps=np.float64,
    total_bps=np.float64,
    busy_until_s=np.float64,
)


class Hits(NamedTuple):
    """What has been requested since the last forecast, and that forecast.

    An object's worth is its video's view rate times the requests a view for its segment and rung.
    Videos of one shape (length and ladder) share the latter.
    """

    shape: Ints  # [video]
    views: Floats  # [video]
    requests: Floats  # [shape, segment, rung]
    view_rate: Floats  # [video]
    rate_step: Floats  # [video]: what one more view adds to its rate
    requests_per_view: Floats  # [shape, segment, rung]


def new_hits(shape: Ints, segments: int, rungs: int) -> Hits:
    by_video, by_segment = (len(shape),), (int(shape.max()) + 1, segments, rungs)
    return Hits(shape, *(np.zeros(size) for size in (by_video, by_segment, by_video, by_video, by_segment)))


@compiled
def count_view(hits: Hits, video: int) -> None:
    hits.views[video] += 1
    hits.view_rate[video] += hits.rate_step[video]


@compiled
def worth(hits: Hits, video: int, segment: int, rung: int) -> float:
    forecast: float = hits.view_rate[video] * hits.requests_per_view[hits.shape[video], segment, rung]
    return forecast


@compiled
def serve(caches: Caches, origin: Record, hits: Hits, session: Record, size: float) -> None:
    """Tell the session's next download when its bytes can leave the edge."""
    video, segment, rung = session.plan.video, session.segment, session.rung
    cache, download = cache_at(caches, session.plan.edge), session.download
    hits.requests[hits.shape[video], segment, rung] += 1
    key = (video * MAX_SEGMENTS + segment) * MAX_RUNGS + rung
    download.cache_hit, index = request(cache, key, size, worth(hits, video, segment, rung))
    if download.cache_hit:
        session.outcome.hit_bytes += size
        download.source_wait_s = 0.0
    else:
        # The origin sends whole objects in turn, even to viewers who have left, so it never exceeds its rate.
        origin.busy_until_s = max(origin.busy_until_s, session.now_s) + 8 * size / origin.total_bps
        sent_s = max(origin.busy_until_s, session.now_s + 8 * size / origin.download_bps)
        cache.entries[index].ready_s = sent_s + origin.rtt_s
        session.outcome.origin_bytes += size
        download.source_wait_s = origin.rtt_s
    download.source_ready_s = cache.entries[index].ready_s  # a hit on an object in flight waits for it too


@entry()
def rescore(caches: Caches, hits: Hits) -> None:
    for edge in range(len(caches.stores)):
        cache = cache_at(caches, edge)
        for index in range(1, cache.store[0].highest_entry + 1):
            place, rung = divmod(cache.entries[index].key, MAX_RUNGS)
            video, segment = divmod(place, MAX_SEGMENTS)
            cache.entries[index].worth = worth(hits, video, segment, rung)
        ask_policy(cache, RESCORED, 0)

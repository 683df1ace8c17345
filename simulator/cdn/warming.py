"""Views from before the clock starts, replayed as bare requests: no player, no link and no traffic counted."""

from typing import NamedTuple

import numpy as np

from simulator.arrays import Floats, Ints, Record, Records, record_type
from simulator.cdn.edges import NO_EDGE, Cdn, Wanted, holding_neighbour, look_up
from simulator.cdn.hits import audio_rung, object_key
from simulator.cdn.policy import REQUEST
from simulator.jit import compiled, entry

EARLIER_VIEW = record_type(
    time_s=np.float64,
    video=np.int64,
    title=np.int64,
    edge=np.int64,
    pattern=np.int64,
    score=np.float64,
    videos=np.float64,
)


class Patterns(NamedTuple):
    """The media requests of some played sessions, end to end. One session's requests are a pattern."""

    starts: Ints  # [pattern], and then the number of requests
    segment: Ints  # [request]
    rung: Ints
    audio_bytes: Floats


@entry()
def replay_views(
    cdn: Cdn, titles: Records, sizes: Floats, patterns: Patterns, views: Records, first_view: int, first_request: int
) -> tuple[int, int]:
    """Make each view's requests, all at its start. `sizes` is the table of `titles`.

    It stops early if a cache needs entries, and returns the view and the request within it to go on from.
    """
    for index in range(first_view, len(views)):
        view = views[index]
        start, bytes_row = patterns.starts[view.pattern], titles[view.title].bytes_row
        for request in range(start + first_request, patterns.starts[view.pattern + 1]):
            if cdn.common.needs_entries:
                return index, request - start
            segment, rung = patterns.segment[request], patterns.rung[request]
            ask_for(cdn, view, segment, rung, sizes[bytes_row + segment, rung])
            if patterns.audio_bytes[request] > 0:
                ask_for(cdn, view, segment, audio_rung(cdn.hits), patterns.audio_bytes[request])
        first_request = 0
    return len(views), 0


@compiled
def ask_for(cdn: Cdn, view: Record, segment: int, rung: int, size: float) -> None:
    cdn.hits.requests[cdn.hits.shape[view.video], segment, rung] += 1
    wanted = Wanted(object_key(view.video, segment, rung), size, view.videos, view.time_s, view.score)
    layout, hit = cdn.layouts[cdn.edges[view.edge].provider], look_up(cdn, view.edge, REQUEST, wanted)[0]
    if layout.has_shield and not hit and holding_neighbour(cdn, layout, view.edge, wanted)[0] == NO_EDGE:
        look_up(cdn, layout.first_edge + layout.edges, REQUEST, wanted)

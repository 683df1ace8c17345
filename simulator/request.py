"""The boundary between a player and whatever serves it."""

import math
from typing import NamedTuple

SOURCES = ("edge", "neighbour", "shield", "origin")
FROM_EDGE, FROM_NEIGHBOUR, FROM_SHIELD, FROM_ORIGIN = range(len(SOURCES))
SERVED, ERROR, SILENCE = range(3)  # a response's status


class Request(NamedTuple):
    """A request for one media segment. Manifests and initialisation segments are always at the edge."""

    time_s: float
    session: int
    region: int  # the viewer's. With one provider, it is the number of their own edge.
    video: int
    segment: int
    rung: int
    bytes: float
    audio_bytes: float  # of those. A cache holds them as an object of their own, which all rungs share.
    errors: int  # of this session, so far
    moves_on: bool  # the player has given up on its provider, and wants the next
    # In a sampled run, what it stands for: as in PLAN
    viewers: float
    videos: float


class Response(NamedTuple):
    """What the server adds to the time that the viewer's link takes. Without one, it adds nothing."""

    source: int  # an index of SOURCES
    wait_s: float  # before the first byte
    ready_s: float  # on the clock: when the edge has the last byte
    audio_source: int = FROM_EDGE
    bps: float = math.inf  # the most at which it is sent
    status: int = SERVED
    has_fallback: bool = False  # there is a provider that the player has not given up on

"""The boundary between a player and whatever serves it."""

from typing import NamedTuple

SOURCES = ("edge", "neighbour", "shield", "origin")
FROM_EDGE, FROM_NEIGHBOUR, FROM_SHIELD, FROM_ORIGIN = range(len(SOURCES))


class Request(NamedTuple):
    """A request for one media segment. Manifests and initialisation segments are always at the edge."""

    time_s: float
    session: int
    edge: int  # the viewer's own
    video: int
    segment: int
    rung: int
    bytes: float
    audio_bytes: float = 0.0  # of those. A cache holds them as an object of their own, which all rungs share.


class Response(NamedTuple):
    """What the server adds to the time that the viewer's link takes. Without one, it adds nothing."""

    source: int  # an index of SOURCES
    wait_s: float  # before the first byte
    ready_s: float  # on the clock: when the edge has the last byte
    audio_source: int = FROM_EDGE

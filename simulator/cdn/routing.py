"""Where a request goes: to the provider that its player was steered to, and there to an edge that is working."""

from typing import Any

import numpy as np

from simulator.arrays import Floats, Record, record_type
from simulator.cdn.edges import NO_EDGE, Cdn
from simulator.jit import compiled
from simulator.request import Request

# Where a session's requests go, by the steering manifest that its player holds
ROUTE = record_type(
    provider=np.int64,
    expires_s=np.float64,
    given_up=np.int64,  # a bit for each provider
    edge=np.int64,  # that served the latest request
    # What the session has asked for, in the window of its edge's meter that ends then
    bytes=np.float64,
    window_end_s=np.float64,
)
# Multiples of these spread consecutive sessions evenly, and apart from each other's.
FOR_PROVIDER, FOR_EDGE, FOR_FAILOVER = 0.8191725133961645, 0.6710436067037893, 0.5497004779019703


@compiled
def place(session: Any, purpose: float) -> Any:
    """A session's place from 0 to 1. It takes a number or an array."""
    return (session + 1) * purpose % 1.0


@compiled
def nearest_edge(region: Any, within: Any, regions: int, edges: int) -> Any:
    """Which of a provider's edges serves a viewer at this place `within` a region. It takes numbers or arrays."""
    return np.floor((region + within) * (edges / regions))


@compiled
def home_edge(cdn: Cdn, route: Record, request: Request) -> int:
    """The viewer's own edge at their provider, which changes only when their manifest expires or they give up."""
    shares = cdn.shares[request.region]
    if request.time_s >= route.expires_s:
        route.provider, route.given_up = pick(shares, place(request.session, FOR_PROVIDER)), 0
        route.expires_s = request.time_s + cdn.common.steering_ttl_s
    if request.moves_on and has_fallback(cdn, route):
        route.given_up |= 1 << route.provider
        best = -1.0
        for other in range(len(shares)):
            if not route.given_up >> other & 1 and shares[other] > best:
                route.provider, best = other, shares[other]
    layout = cdn.layouts[route.provider]
    edge: int = layout.first_edge + int(
        nearest_edge(request.region, place(request.session, FOR_EDGE), len(cdn.shares), layout.edges)
    )
    return edge


@compiled
def pick(shares: Floats, uniform: float) -> int:
    chosen = 0
    for index in range(len(shares)):
        if uniform >= 0 and shares[index] > 0:
            chosen, uniform = index, uniform - shares[index]
    return chosen


@compiled
def has_fallback(cdn: Cdn, route: Record) -> bool:
    is_left: bool = cdn.common.players_move and (route.given_up | 1 << route.provider) != (1 << len(cdn.layouts)) - 1
    return is_left


@compiled
def failover_edge(cdn: Cdn, home: int, session: int) -> int:
    """A failed edge's sessions are spread over its provider's others, by their size. NO_EDGE if none works."""
    layout, whole, chosen = cdn.layouts[cdn.edges[home].provider], 0.0, NO_EDGE
    for edge in range(layout.first_edge, layout.first_edge + layout.edges):
        whole += cdn.edges[edge].failover_share * (not cdn.edges[edge].down)
    left = whole * place(session, FOR_FAILOVER)
    for edge in range(layout.first_edge, layout.first_edge + layout.edges):
        if left >= 0 and not cdn.edges[edge].down:
            chosen, left = edge, left - cdn.edges[edge].failover_share
    return chosen

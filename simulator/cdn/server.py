"""The CDN as a player meets it: a Request goes in, and a Response comes out."""

import math

import numpy as np

from simulator.arrays import Record
from simulator.cdn import routing
from simulator.cdn.edges import NO_EDGE, Cdn, serve_object
from simulator.cdn.links import count
from simulator.jit import compiled, rarely, unsigned
from simulator.request import ERROR, FROM_EDGE, SERVED, SILENCE, Request, Response


@compiled
def serve(cdn: Cdn, route: Record, request: Request) -> Response:
    """Answer a request, and leave in `route` the edge that did."""
    edge, rtt_s, has_fallback = request.region, 0.0, False
    if rarely(len(cdn.layouts) > 1):
        edge = routing.home_edge(cdn, route, request)
        has_fallback = routing.has_fallback(cdn, route)
    if rarely(cdn.edges[edge].down):
        rtt_s = cdn.layouts[cdn.edges[edge].provider].failover_rtt_s
        edge = routing.failover_edge(cdn, edge, request.session)
        if edge == NO_EDGE:
            return Response(FROM_EDGE, rtt_s, 0.0, FROM_EDGE, math.inf, ERROR, has_fallback)
    route.edge = edge = unsigned(edge)
    condition = cdn.edges[edge].condition
    rtt_s += condition.rtt_s
    if rarely(condition.error_share + condition.timeout_share > 0):
        luck = _luck(cdn.common.seed, request)
        if luck < condition.error_share + condition.timeout_share:
            status = ERROR if luck < condition.error_share else SILENCE
            return Response(FROM_EDGE, rtt_s, 0.0, FROM_EDGE, math.inf, status, has_fallback)

    source = audio_source = FROM_EDGE
    wait_s = ready_s = 0.0
    for track in range(1 + (request.audio_bytes > 0)):
        found = serve_object(cdn, edge, request, track > 0)
        source, audio_source = (source, found[0]) if track else (found[0], audio_source)
        wait_s, ready_s = max(wait_s, found[1]), max(ready_s, found[2])
    _meter(cdn, cdn.egress[unsigned(cdn.edges[edge].egress)], route, request)
    return Response(source, wait_s + rtt_s, ready_s + rtt_s, audio_source, condition.bps, SERVED, has_fallback)


@compiled
def _meter(cdn: Cdn, egress: Record, route: Record, request: Request) -> None:
    """Count a request's bytes, unless they will be counted as they flow."""
    meter, viewers = egress.meter, request.viewers
    if rarely(meter.deviations > 0):
        viewers /= egress.edges
    count(meter, request.time_s, request.bytes * viewers * (not cdn.common.shares_egress))
    if rarely(meter.deviations > 0):  # viewers meet an edge by chance, so its variance is the sum of their squares
        route.bytes, route.window_end_s = route.bytes * (route.window_end_s == meter.end_s), meter.end_s
        meter.variance += viewers * request.bytes * (2 * route.bytes + request.bytes)
        route.bytes += request.bytes


@compiled
def _luck(seed: int, request: Request) -> float:
    """A uniform draw that is the same in every variant for the same attempt at a segment, by SplitMix64's mixer."""
    bits = np.uint64(seed + (request.session << 32) + (request.errors << 20) + request.segment)
    for shift, factor in (
        (30, np.uint64(0xBF58476D1CE4E5B9)),
        (27, np.uint64(0x94D049BB133111EB)),
        (31, np.uint64(0x9E3779B97F4A7C15)),
    ):
        bits = np.multiply(bits ^ (bits >> np.uint64(shift)), factor)
    return float(bits >> np.uint64(11)) / 2.0**53

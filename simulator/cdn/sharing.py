"""An edge's egress, shared among its downloads: each gets an equal rate, or its own link's if that is less.

A download comes as a series of *flows*, each of what its link could take in the next SPAN_S. An edge moves all its
flows on together, in steps that are short beside one of them, and then tells each player the rate that it got.
"""

import math

import numpy as np

from simulator.arrays import Record, Records, record_type
from simulator.cdn.links import METER, count
from simulator.jit import compiled

SPAN_S = 0.5
STEP_SHARE = 0.1  # of the time that a flow takes, while an edge is contended
SHORTEST_STEP_S, LONGEST_STEP_S = 1e-4, SPAN_S / 4
ROUNDING_S = 1e-6
FILLED = 0.999  # of what an edge can send in a step
PROBE_BPS = 50e6  # the link of a steering service's probes

FLOW = record_type(
    slot=np.int32,
    edge=np.int32,
    viewers=np.float64,  # on one edge, that it stands for
    bps=np.float64,  # what its own link and its source allow
    bits=np.float64,
    left_bits=np.float64,
    start_s=np.float64,
    at_s=np.float64,  # how far it has been moved on
    is_slowed=np.bool_,
)
# That of one edge; or in a sampled run, the mean of a pool of edges that are alike
EGRESS = record_type(
    meter=METER,
    edges=np.int64,  # that are working
    flows=np.int64,
    stepped_s=np.float64,  # the latest step's start and end
    at_s=np.float64,
    due_s=np.float64,
    level_bps=np.float64,  # the rate of those that it slowed, in the latest step that slowed any
    # Over its flows
    first_s=np.float64,
    bits=np.float64,
    bps=np.float64,
    # What a probe would have received beside each flow, and in how long
    probe_bits=np.float64,
    probe_s=np.float64,
)


@compiled
def join(
    egress: Record, flows: Records, slot: int, edge: int, viewers: float, start_s: float, bits: float, bps: float
) -> None:
    """Add a flow. One that began before the latest step, as after an abandoned download, counts from that step."""
    flow = flows[egress.flows]
    flow.slot, flow.edge, flow.viewers, flow.bps, flow.is_slowed = slot, edge, viewers / egress.edges, bps, False
    flow.bits = flow.left_bits = bits
    flow.start_s = flow.at_s = max(start_s, egress.stepped_s)
    if egress.flows == 0:
        egress.first_s, egress.bits, egress.bps = math.inf, 0.0, 0.0
    egress.flows += 1
    include(egress, flow)
    plan_step(egress)


@compiled
def include(egress: Record, flow: Record) -> None:
    egress.first_s = min(egress.first_s, flow.at_s)
    egress.bits += flow.viewers * flow.bits
    egress.bps += flow.viewers * flow.bps


@compiled
def plan_step(egress: Record) -> None:
    limit_bps = egress.meter.limit_bps
    step_s = STEP_SHARE * egress.bits / limit_bps if egress.bps > limit_bps else egress.bits / max(egress.bps, 1.0)
    step_s = min(max(step_s + ROUNDING_S, SHORTEST_STEP_S), LONGEST_STEP_S) if egress.bits > 0 else LONGEST_STEP_S
    egress.due_s = max(egress.first_s, egress.at_s) + step_s


@compiled
def fair_level(egress: Record, flows: Records, now_s: float) -> float:
    """The highest rate at which the flows fit into this step, each within its own. Infinite if all get their own."""
    if egress.bps <= egress.meter.limit_bps:
        return math.inf
    room_bits = egress.meter.limit_bps * (now_s - max(egress.first_s, egress.at_s))
    level_bps = egress.level_bps
    while True:  # Newton's method, which on this concave curve rises to the answer after its first step
        whole_bits = sharing_s = all_s = 0.0
        for index in range(egress.flows):
            flow = flows[index]
            span_s = max(now_s - flow.at_s, 0.0)
            wanted_bits = min(flow.bps * span_s, flow.left_bits)
            is_slowed = wanted_bits > level_bps * span_s
            whole_bits += flow.viewers * wanted_bits * (not is_slowed)
            sharing_s += flow.viewers * span_s * is_slowed
            all_s += flow.viewers * span_s
        sent_bits = whole_bits + level_bps * sharing_s
        if sharing_s == 0 and sent_bits <= room_bits:
            return math.inf
        if FILLED * room_bits <= sent_bits <= room_bits / FILLED:
            egress.level_bps = level_bps
            return float(level_bps)
        level_bps = max((room_bits - whole_bits) / sharing_s if sharing_s else 0.0, room_bits / all_s)


@compiled
def step(egress: Record, flows: Records, edges: Records, ended: Records) -> int:
    """Move the flows on to the time that is due. Those that end, with `at_s` as their end, go to `ended`: how many?"""
    now_s, limit_bps = egress.due_s, egress.meter.limit_bps
    level_bps = fair_level(egress, flows, now_s)
    egress.stepped_s, egress.at_s = max(egress.at_s, min(egress.first_s, now_s)), now_s
    egress.first_s, egress.bits, egress.bps = math.inf, 0.0, 0.0
    kept = done = 0
    sent_bits = flowing_s = 0.0
    for index in range(egress.flows):
        flow = flows[index]
        if now_s > flow.at_s:
            bps = min(flow.bps, level_bps, limit_bps / max(flow.viewers, 1.0))
            bits = min(bps * (now_s - flow.at_s), flow.left_bits)
            span_s = now_s - flow.at_s
            if bits == flow.left_bits and bits > 0:  # last bits fit into any step, but do not go faster for that
                span_s = min(bits / (min(bps, egress.level_bps) if flow.is_slowed else bps), span_s)
            flow.left_bits, flow.at_s = flow.left_bits - bits, flow.at_s + span_s
            flow.is_slowed |= bps < flow.bps
            sent_bits, flowing_s = sent_bits + flow.viewers * bits, flowing_s + span_s
        if (flow.left_bits == 0 and flow.bits > 0) or now_s >= flow.start_s + SPAN_S or edges[flow.edge].down:
            ended[done] = flow
            done += 1
        else:
            include(egress, flow)
            if kept < index:
                flows[kept] = flow
            kept += 1
    egress.flows = kept
    count(egress.meter, now_s, sent_bits / 8)
    egress.probe_bits += flowing_s * min(level_bps, PROBE_BPS)
    egress.probe_s += flowing_s
    plan_step(egress)
    return done


@compiled
def granted_bps(flow: Record) -> float:
    """The rate to which its edge held a flow that has ended."""
    return (flow.bits - flow.left_bits) / (flow.at_s - flow.start_s) if flow.is_slowed else math.inf

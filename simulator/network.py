"""A session's link: a cursor that walks a looping trace and carries bits."""

from collections.abc import Sequence

import numpy as np

from simulator.arrays import Ints, Record, Records, record_type
from simulator.jit import compiled
from simulator.trace import Trace

ROW = record_type(duration_s=np.float64, bps=np.float64, rtt_s=np.float64, end_s=np.float64)
LINK = record_type(
    first_row=np.int64,
    last_row=np.int64,
    row=np.int64,
    row_end_s=np.float64,  # on the simulation's clock
    share=np.float64,  # of the trace's rate that reaches this player as payload
)


def pack_traces(traces: Sequence[Trace], default_rtt_ms: float) -> tuple[Records, Ints]:
    """All traces as one table, and the row at which each starts (with one more for the end)."""
    starts = np.cumsum([0, *(len(trace.kbps) for trace in traces)])
    rows = np.empty(starts[-1], ROW)
    rows["duration_s"] = np.concatenate([trace.duration_s for trace in traces])
    rows["end_s"] = np.concatenate([trace.duration_s.cumsum() for trace in traces])
    rows["bps"] = np.concatenate([trace.kbps for trace in traces]) * 1000
    rtt_ms = np.concatenate([trace.rtt_ms for trace in traces])
    rows["rtt_s"] = np.where(np.isnan(rtt_ms), default_rtt_ms, rtt_ms) / 1000
    return rows, starts


@compiled
def connect(link: Record, rows: Records, offset_s: float, now_s: float) -> None:
    """Put the cursor `offset_s` into the trace."""
    offset_s %= rows[link.last_row].end_s
    low, high = link.first_row, link.last_row
    # Most traces have even rows, and then this guess spares a search that would wait for memory at each step.
    guess = min(low + int(offset_s / rows[high].end_s * (high - low + 1)), high)
    if offset_s < rows[guess].end_s and (guess == low or rows[guess - 1].end_s <= offset_s):
        low = high = guess
    while low < high:
        middle = (low + high) // 2
        if rows[middle].end_s <= offset_s:
            low = middle + 1
        else:
            high = middle
    link.row = low
    link.row_end_s = now_s + (rows[low].end_s - offset_s)


@compiled
def move_to(link: Record, rows: Records, now_s: float) -> None:
    row, row_end_s = link.row, link.row_end_s
    while row_end_s <= now_s:
        row = row + 1 if row < link.last_row else link.first_row
        row_end_s += rows[row].duration_s
    link.row, link.row_end_s = row, row_end_s


@compiled
def round_trip(link: Record, rows: Records, now_s: float) -> float:
    """When a request sent now is answered. What is left of it at a row's end pays the next row's RTT."""
    left = 1.0
    while True:
        move_to(link, rows, now_s)
        rtt_s = rows[link.row].rtt_s
        answer_s: float = now_s + left * rtt_s
        if answer_s <= link.row_end_s:
            return answer_s
        left -= (link.row_end_s - now_s) / rtt_s
        now_s = link.row_end_s


@compiled
def carry(
    link: Record, rows: Records, now_s: float, until_s: float, bits: float, cap_bps: float
) -> tuple[float, float]:
    """Send `bits`, stopping at `until_s` at the latest. Returns the time and the bits left."""
    while now_s < until_s:
        move_to(link, rows, now_s)
        bps = min(rows[link.row].bps * link.share, cap_bps)
        stop_s = min(link.row_end_s, until_s)
        room = bps * (stop_s - now_s)
        if room >= bits and bps > 0:
            return now_s + bits / bps, 0.0
        bits -= room
        now_s = stop_s
    return now_s, bits

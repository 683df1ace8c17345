"""Links that send whole objects in turn, and the meters that find any link's peak."""

import math

import numpy as np

from simulator.arrays import Record, new_record, record_type
from simulator.jit import compiled, rarely

PEAK_S = 10.0  # a peak is the mean over a window of this length
FULL = 0.95  # of a link's limit, over such a window

METER = record_type(
    limit_bps=np.float64,
    window_s=np.float64,
    end_s=np.float64,  # of the window that is open
    bytes=np.float64,  # in it
    # For a pool of edges, whose `bytes` are their mean: the variance of one edge's, and how many deviations above
    # the mean the busiest is expected to be
    variance=np.float64,
    deviations=np.float64,
    peak_bps=np.float64,
    full_s=np.float64,
    # The start of the first window in which the link was full, and the end of the last
    first_full_s=np.float64,
    last_full_s=np.float64,
)
# It sends an object even for a viewer who has left, and never exceeds its rate.
PIPE = record_type(rtt_s=np.float64, download_bps=np.float64, busy_until_s=np.float64, meter=METER)


def bps(mbps: float | None) -> float:
    """None is no limit."""
    return 1e6 * (mbps or math.inf)


def new_pipe(rtt_ms: float, download_mbps: float | None, total_mbps: float | None, window_s: float = PEAK_S) -> Record:
    meter = new_record(METER, limit_bps=bps(total_mbps), window_s=window_s)
    return new_record(PIPE, rtt_s=rtt_ms / 1000, download_bps=bps(download_mbps), meter=meter)


@compiled
def transmit(pipe: Record, now_s: float, upstream_s: float, size: float, objects: float) -> float:
    """When an object has crossed the link, if the far end has all of it at `upstream_s`. It stands for `objects`."""
    pipe.busy_until_s = max(pipe.busy_until_s, now_s) + 8 * size * objects / pipe.meter.limit_bps
    count(pipe.meter, pipe.busy_until_s, size * objects)
    arrival_s: float = max(pipe.busy_until_s, now_s + 8 * size / pipe.download_bps, upstream_s) + pipe.rtt_s
    return arrival_s


@compiled
def count(meter: Record, time_s: float, size: float) -> None:
    """Add bytes that were sent at this time."""
    if rarely(time_s >= meter.end_s):
        close_window(meter)
        meter.end_s = (np.floor(time_s / meter.window_s) + 1) * meter.window_s
    meter.bytes += size


@compiled
def close_window(meter: Record) -> None:
    sent_bps, busiest_bytes = (
        8 * meter.bytes / meter.window_s,
        meter.bytes + meter.deviations * math.sqrt(meter.variance),
    )
    # The last object may have begun before the window.
    meter.peak_bps = max(meter.peak_bps, min(8 * busiest_bytes / meter.window_s, meter.limit_bps))
    meter.bytes = meter.variance = 0.0
    if sent_bps >= FULL * meter.limit_bps:
        if meter.full_s == 0:
            meter.first_full_s = meter.end_s - meter.window_s
        meter.full_s, meter.last_full_s = meter.full_s + meter.window_s, meter.end_s

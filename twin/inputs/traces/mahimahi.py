"""Mahimahi's link files: a line for each millisecond at which one packet may pass."""

from collections.abc import Iterator

import numpy as np

from simulator.units import HOUR_S
from twin.inputs.traces.source import Reading, Source
from twin.inputs.traces.timeline import time_order

PACKET_BITS = 1500 * 8
BIN_MS = 100
FEWEST_PACKETS = 200  # fewer rising numbers could as well be a staircase of rates
MAX_MS = 7 * 24 * HOUR_S * 1000


def recognises(source: Source) -> bool:
    return source.bare_width == 1


def read(source: Source) -> Iterator[Reading]:
    table = source.bare_table("time")
    time_ms = table.amounts("time")
    _, moved = time_order(time_ms)
    fix = "If these are rates, add a column of durations and the header `duration_s,bandwidth_kbps`."
    table.refuse("time", time_ms % 1 != 0, f"is not a whole millisecond, as in a Mahimahi file. {fix}")
    table.refuse("time", time_ms > MAX_MS, "is over the limit of 7 days. Count milliseconds from 0.")
    if source.format != "mahimahi":
        falls = np.diff(time_ms, prepend=0) < 0
        table.refuse("time", falls, f"is out of order. If these are packet times, name the format. {fix}")
        few = np.full(len(time_ms), len(time_ms) < FEWEST_PACKETS)
        table.refuse("time", few, f"starts a very short list. If these are packet times, name the format. {fix}")
    # The file loops at its last time, so a packet at t closes the millisecond before t.
    packets = np.bincount(np.maximum(time_ms.astype(np.int64) - 1, 0) // BIN_MS)
    duration_ms = np.minimum(BIN_MS, time_ms.max() - BIN_MS * np.arange(len(packets)))
    yield Reading(table, duration_ms / 1000, packets * PACKET_BITS / np.maximum(duration_ms, 1), notes=moved)

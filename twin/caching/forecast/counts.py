"""What is remembered of each object's requests.

Time is counted in requests. So the scales follow the log's own pace, and need no clock.
"""

import math

import numpy as np
from numpy.typing import NDArray

from simulator.arrays import Ints, Record, Records, record_type
from simulator.jit import compiled, entry

Rows = NDArray[np.float32]

MEMORIES = 8
MEMORY_REQUESTS = 50.0 * 5.0 ** np.arange(MEMORIES)  # up to 4 million
BURST_REQUESTS = 250  # a request sooner than this after the last is a repeat, not a return
FORGOTTEN = 20  # memories, after which a count is taken as 0
COUNT, IDLE, AGE, GAP, RETURNS, DECAYED = range(6)
RETURN_SCALES, FIRST_RETURN_SCALE = 3, 3  # the memories over which returns are counted too
DECAYED_RETURNS = DECAYED + MEMORIES
WIDTH = DECAYED_RETURNS + RETURN_SCALES

COUNTS = record_type(
    first=np.int64,
    last=np.int64,
    requests=np.int64,
    gap=np.float32,
    returns=np.float32,
    decayed=(np.float32, MEMORIES),
    decayed_returns=(np.float32, RETURN_SCALES),
)


@compiled
def _describe(counts: Record, now: int, row: Rows) -> None:
    row[COUNT], row[IDLE] = counts.requests, now - counts.last
    row[GAP], row[RETURNS] = counts.gap, counts.returns
    row[AGE] = now - counts.first if counts.requests else 0
    for scale in range(MEMORIES):
        faded = (now - counts.last) / MEMORY_REQUESTS[scale]
        kept = math.exp(-faded) if faded < FORGOTTEN else 0.0
        row[DECAYED + scale] = counts.decayed[scale] * kept
        own = scale - FIRST_RETURN_SCALE
        if 0 <= own < RETURN_SCALES:
            row[DECAYED_RETURNS + own] = counts.decayed_returns[own] * kept


@entry()
def count(table: Records, places: Ints, start: int, rows: Rows, column: int) -> None:
    """Take in requests from number `start`. A row is as after its request, but IDLE is minus the gap that it ends."""
    for i in range(len(places)):
        counts, row = table[places[i]], rows[i, column:]
        _describe(counts, start + i, row)
        row[COUNT], row[IDLE] = counts.requests + 1, -row[IDLE] if counts.requests else 0
        is_repeat = counts.requests > 0 and start + i - counts.last <= BURST_REQUESTS
        if not counts.requests:
            counts.first = start + i
        elif not is_repeat:
            row[GAP] = counts.gap = start + i - counts.last
            row[RETURNS] = counts.returns = counts.returns + 1
        counts.last = start + i
        counts.requests += 1
        for scale in range(MEMORIES):
            row[DECAYED + scale] += 1
            counts.decayed[scale] = row[DECAYED + scale]
        for scale in range(RETURN_SCALES):
            row[DECAYED_RETURNS + scale] += not is_repeat
            counts.decayed_returns[scale] = row[DECAYED_RETURNS + scale]


@entry()
def describe(table: Records, places: Ints, now: int, rows: Rows, column: int) -> None:
    for i in range(len(places)):
        _describe(table[places[i]], now, rows[i, column:])

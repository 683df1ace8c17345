"""Optional logs: a row for each media request, and a row for each stretch of one thing on screen."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from simulator.arrays import Record, Records, new_record, record_type
from simulator.jit import compiled, unsigned

Answer = TypeVar("Answer")

OUTCOMES = ("ok", "abandoned", "unfinished", "failed")
OK, ABANDONED, UNFINISHED, FAILED = range(len(OUTCOMES))

REQUEST = record_type(
    session=np.int64,
    segment=np.int32,
    rung=np.int32,
    bytes=np.float64,
    request_s=np.float64,
    end_s=np.float64,
    buffer_s=np.float64,
    stall_s=np.float64,
    outcome=np.int8,
    cache_hit=np.bool_,
    first_byte_s=np.float64,
    request_buffer_s=np.float64,
    estimate_kbps=np.float64,
)
STRETCH = record_type(
    session=np.int64,
    state=np.int64,
    duration_s=np.float64,
    position_s=np.float64,
    kbps=np.float64,
    picture_kbps=np.float64,
    jumps=np.int64,
)
# As much of a REQUEST as it takes to draw it
SKETCH = record_type(
    session=np.int32,
    **dict.fromkeys(("request_s", "end_s", "buffer_s", "stall_s"), np.float32),
    rung=np.int8,
    outcome=np.int8,
)
COUNTS = record_type(requests=np.int64, stretches=np.int64, recent=np.int64)


class Journal(NamedTuple):
    """An empty array turns its log off. Rows past the end of one are counted but not kept."""

    counts: Record
    requests: Records
    stretches: Records
    recent: Records  # a ring of every session's latest requests, whose length is a power of two

    def so_far(self) -> "Journal":
        counts = self.counts
        return self._replace(requests=self.requests[: counts.requests], stretches=self.stretches[: counts.stretches])


def new_journal(requests: int = 0, stretches: int = 0, recent: int = 0) -> Journal:
    ring = np.zeros(recent and 1 << (recent - 1).bit_length(), SKETCH)
    return Journal(new_record(COUNTS), np.zeros(requests, REQUEST), np.zeros(stretches, STRETCH), ring)


def with_journal(
    run: Callable[[Journal], Answer], requests: int, stretches: int, recent: int = 0
) -> tuple[Answer, Journal]:
    """Run with room for these many rows. If that proves too little, run again with enough."""
    journal = new_journal(requests, stretches, recent)
    answer = run(journal)
    counts = journal.counts
    if counts.requests > requests or counts.stretches > stretches:
        return with_journal(run, counts.requests, counts.stretches, recent)
    return answer, journal.so_far()


def recent_requests(journal: Journal, session: int) -> Records:
    """Those of one session that the ring still holds, in order."""
    ring = journal.recent[: journal.counts.recent]
    rows = ring.take(np.flatnonzero(ring["session"] == session))
    return rows.take(np.argsort(rows["end_s"], kind="stable"))


@compiled
def log_request(journal: Journal, session: Record, size: float, buffer_s: float, outcome: int) -> None:
    counts, download = journal.counts, session.download
    if len(journal.recent):
        _sketch(journal.recent[unsigned(counts.recent & (len(journal.recent) - 1))], session, buffer_s, outcome)
        counts.recent += 1
    if len(journal.requests) and session.plan.logged:
        row = journal.requests[min(counts.requests, len(journal.requests) - 1)]
        counts.requests += 1
        _sketch(row, session, buffer_s, outcome)
        row.segment, row.bytes, row.cache_hit = session.stream.segment, size, download.served.cache_hit
        row.first_byte_s = min(download.first_byte_s, session.now_s) - session.plan.start_s
        row.request_buffer_s, row.estimate_kbps = download.buffer_s, download.estimate_kbps
    download.stall_before_s = session.outcome.stall_s


@compiled
def _sketch(row: Record, session: Record, buffer_s: float, outcome: int) -> None:
    download, start_s = session.download, session.plan.start_s
    row.session, row.rung, row.buffer_s, row.outcome = session.plan.session, session.stream.rung, buffer_s, outcome
    row.request_s, row.end_s = download.request_s - start_s, session.now_s - start_s
    row.stall_s = session.outcome.stall_s - download.stall_before_s


@compiled
def log_stretch(journal: Journal, screen: Record, duration_s: float) -> None:
    if not screen.logged or len(journal.stretches) == 0:
        return
    counts, last = journal.counts, len(journal.stretches) - 1
    row = journal.stretches[min(max(counts.stretches - 1, 0), last)]
    same_view = row.session == screen.session and row.jumps == screen.jumps
    if counts.stretches == 0 or not (same_view and row.state == screen.state and row.kbps == screen.kbps):
        row = journal.stretches[min(counts.stretches, last)]
        counts.stretches += 1
        row.session, row.state, row.jumps = screen.session, screen.state, screen.jumps
        row.duration_s, row.position_s = 0.0, screen.stretch_start_s
        row.kbps, row.picture_kbps = screen.kbps, screen.picture_kbps
    row.duration_s += duration_s

"""Optional logs: a row for each media request, and a row for each stretch of one thing on screen."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from simulator.arrays import Record, Records, new_record, record_type
from simulator.jit import compiled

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
COUNTS = record_type(requests=np.int64, stretches=np.int64)


class Journal(NamedTuple):
    """An empty array turns its log off. Rows past the end of one are counted but not kept."""

    counts: Record
    requests: Records
    stretches: Records

    def so_far(self) -> "Journal":
        return Journal(self.counts, self.requests[: self.counts.requests], self.stretches[: self.counts.stretches])


def with_journal(run: Callable[[Journal], Answer], requests: int, stretches: int) -> tuple[Answer, Journal]:
    """Run with room for these many rows. If that proves too little, run again with enough."""
    journal = Journal(new_record(COUNTS), np.zeros(requests, REQUEST), np.zeros(stretches, STRETCH))
    answer = run(journal)
    counts = journal.counts
    if counts.requests > requests or counts.stretches > stretches:
        return with_journal(run, counts.requests, counts.stretches)
    return answer, journal.so_far()


@compiled
def log_request(journal: Journal, session: Record, size: float, buffer_s: float, outcome: int) -> None:
    if len(journal.requests) == 0 or not session.plan.logged:
        return
    row = journal.requests[min(journal.counts.requests, len(journal.requests) - 1)]
    journal.counts.requests += 1
    download, start_s = session.download, session.plan.start_s
    row.session, row.segment, row.rung = session.plan.session, session.stream.segment, session.stream.rung
    row.bytes, row.buffer_s = size, buffer_s
    row.request_s, row.end_s = download.request_s - start_s, session.now_s - start_s
    row.first_byte_s = min(download.first_byte_s, session.now_s) - start_s
    row.request_buffer_s, row.estimate_kbps = download.buffer_s, download.estimate_kbps
    row.stall_s = session.outcome.stall_s - download.stall_before_s
    row.outcome, row.cache_hit = outcome, download.served.cache_hit
    download.stall_before_s = session.outcome.stall_s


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

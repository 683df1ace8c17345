"""A recording as the engine would have logged it, up to where its viewer leaves."""

from collections import defaultdict

import numpy as np

from simulator.arrays import Record, Records
from simulator.journal import OK, OUTCOMES, REQUEST, with_journal
from simulator.recorded import show
from simulator.screen import INSTANT_S
from twin.emulation.recording import Recording, Request
from twin.emulation.sample import Session, Viewing


def replay(session: Session, recording: Recording, *, to_the_end: bool) -> Viewing:
    world, plan = session.world(to_the_end=to_the_end), session.plan
    title, downloads = world.titles[plan.title], defaultdict[int, list[Request]](list)
    for request in recording.requests:
        downloads[request.segment].append(request)

    def rung_at(segment: int, time_s: float) -> int | None:
        """The last download to be whole in time. A live segment plays while it is still arriving."""
        whole = [each.rung for each in downloads[segment] if each.outcome == "ok" and each.end_s <= time_s]
        arriving = [each.rung for each in downloads[segment] if each.outcome != "abandoned"]
        return whole[-1] if whole else next(iter(arriving), None)

    outcome, journal = with_journal(lambda journal: show(world, plan, recording.runs, rung_at, journal), 0, 1000)
    requests = [
        _up_to(request, outcome.wall_s)
        for request in recording.requests
        if request.request_s < outcome.wall_s and request.segment < title.segments
    ]
    outcome.segments, outcome.abandoned = (sum(each.outcome == kind for each in requests) for kind in OUTCOMES[:2])
    outcome.bytes = sum(request.bytes for request in requests)
    outcome.transfer_s = sum(max(request.end_s - request.first_byte_s, 0) for request in requests)
    if live := session.player.scenario.live:
        outcome.latency_area = _latency_area(recording, plan.join_s, live.target_latency_s or 0, outcome.wall_s)
    rows = _request_rows(plan, title, requests, recording)
    journal.counts.requests = len(rows)
    return Viewing(np.array([outcome], outcome.dtype), journal._replace(requests=rows))


def _up_to(request: Request, time_s: float) -> Request:
    """A download stops when its viewer leaves. Its bytes until then are taken to have come evenly."""
    if request.end_s <= time_s:
        return request
    share = max(time_s - request.first_byte_s, 0) / max(request.end_s - request.first_byte_s, INSTANT_S)
    return request._replace(bytes=int(request.bytes * share), end_s=time_s, outcome="unfinished")


def _latency_area(recording: Recording, join_s: float, target_latency_s: float, wall_s: float) -> float:
    times_s, positions_s = recording.ticks.T
    grid_s = np.linspace(0, wall_s, len(times_s))
    playhead_s = np.interp(grid_s, times_s, np.maximum(positions_s, join_s))
    return float(np.trapezoid(grid_s + (join_s + target_latency_s) - playhead_s, grid_s))


def _request_rows(plan: Record, title: Record, requests: list[Request], recording: Recording) -> Records:
    rows = np.zeros(len(requests), REQUEST)
    rows["session"], rows["outcome"] = plan.session, [OUTCOMES.index(request.outcome) for request in requests]
    for name in ("segment", "rung", "bytes", "request_s", "first_byte_s", "end_s", "buffer_s"):
        rows[name] = [getattr(request, name) for request in requests]
    rows["request_buffer_s"] = rows["estimate_kbps"] = np.nan  # a real player does not tell
    edges_s = np.cumsum([(run.wait_s, run.play_s) for run in recording.runs])
    stalled_s = np.cumsum([(run.wait_s * (index > 0), 0) for index, run in enumerate(recording.runs)])
    rows["stall_s"] = np.diff(np.interp(rows["end_s"], edges_s, stalled_s), prepend=0)
    # The page reads the buffer before the segment is appended, and a run's rows give it after.
    playhead_s = np.interp(rows["end_s"], edges_s, np.ravel([(run.from_s, run.to_s) for run in recording.runs]))
    appended_s = np.minimum((rows["segment"] + 1) * title.segment_s, title.duration_s) - playhead_s
    rows["buffer_s"] = np.maximum(rows["buffer_s"], appended_s * (rows["outcome"] == OK))
    return rows

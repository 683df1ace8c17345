"""A viewer watches a recording. The engine's own screen shows it, so they leave just as a simulated viewer would."""

import numpy as np

from simulator import engine, player
from simulator.arrays import Record, Records
from simulator.journal import OK, OUTCOMES, REQUEST, Journal, with_journal
from simulator.playback import INSTANT_S, place_playhead, start_playing, watch
from simulator.session import BUFFERED_SEGMENTS, ENDED, World
from simulator.titles import segment_at, segment_end_s
from twin.emulation.recording import Recording, Request, follows
from twin.emulation.sample import Session, Viewing


def replay(session: Session, recording: Recording, *, to_the_end: bool) -> Viewing:
    world = session.world(to_the_end=to_the_end)
    state, journal = with_journal(lambda journal: _show(world, session.plan, recording, journal), 0, 1000)
    outcome = state.outcome
    outcome.wall_s, outcome.quit = state.now_s, state.viewer.patience_left <= 0
    requests = [
        _up_to(request, state.now_s)
        for request in recording.requests
        if request.request_s < state.now_s and request.segment < state.title.segments
    ]
    outcome.segments, outcome.abandoned = (sum(each.outcome == kind for each in requests) for kind in OUTCOMES[:2])
    outcome.bytes = sum(request.bytes for request in requests)
    outcome.transfer_s = sum(max(request.end_s - request.first_byte_s, 0) for request in requests)
    if session.setup.scenario.live:
        outcome.latency_area = _latency_area(recording, state)
    rows = _request_rows(state, requests, recording)
    return Viewing(np.array([outcome], outcome.dtype), journal._replace(requests=rows))


def _show(world: World, plan: Record, recording: Recording, journal: Journal) -> Record:
    """The session's state once the video has ended, or the viewer has left."""
    (state,), (memory,) = engine.new_seats(world, 1)
    player.begin(state, memory, plan, world)
    playback, title = state.playback, state.title
    downloads: dict[int, list[Request]] = {}
    for request in recording.requests:
        downloads.setdefault(request.segment, []).append(request)

    def watch_until(time_s: float) -> None:
        watch(state, world.behaviour, world.videos, journal, time_s)

    clock_s, rung = 0.0, state.rung
    for index, run in enumerate(recording.runs):
        start_s, clock_s = clock_s + run.wait_s, clock_s + run.wait_s + run.play_s
        watch_until(start_s)
        if playback.state == ENDED:
            break
        # A live player starts a moment after the planned point. That is no jump, and no loss of viewing.
        if not follows(playback.position_s, run) and (index or run.from_s > plan.join_s + title.segment_s):
            place_playhead(state, min(run.from_s, title.duration_s))
        from_s = playback.position_s
        to_s = title.duration_s if index == len(recording.runs) - 1 else min(run.to_s, title.duration_s)
        if to_s <= from_s:
            continue
        playback.buffered_s, playback.rate = to_s, (to_s - from_s) / max(run.play_s, INSTANT_S)
        start_playing(state)
        for segment in range(segment_at(title, from_s), segment_at(title, to_s) + 1):
            rung = _rung_shown(downloads.get(segment, []), state.now_s, rung)
            state.buffered_rungs[segment % BUFFERED_SEGMENTS] = rung
            watch_until(start_s + (min(segment_end_s(title, segment), to_s) - from_s) / playback.rate - INSTANT_S)
        watch_until(clock_s + INSTANT_S)
    return state


def _rung_shown(downloads: list[Request], time_s: float, otherwise: int) -> int:
    """The last to be whole in time. A live segment plays while it is still arriving."""
    whole = [each.rung for each in downloads if each.outcome == "ok" and each.end_s <= time_s]
    arriving = [each.rung for each in downloads if each.outcome != "abandoned"]
    return whole[-1] if whole else arriving[0] if arriving else otherwise


def _up_to(request: Request, time_s: float) -> Request:
    """A download stops when its viewer leaves. Its bytes until then are taken to have come evenly."""
    if request.end_s <= time_s:
        return request
    share = max(time_s - request.first_byte_s, 0) / max(request.end_s - request.first_byte_s, INSTANT_S)
    return request._replace(bytes=int(request.bytes * share), end_s=time_s, outcome="unfinished")


def _latency_area(recording: Recording, state: Record) -> float:
    times_s, positions_s = recording.ticks.T
    grid_s = np.linspace(0, state.now_s, len(times_s))
    playhead_s = np.interp(grid_s, times_s, np.maximum(positions_s, state.plan.join_s))
    return float(np.trapezoid(grid_s + state.live_offset_s - playhead_s, grid_s))


def _request_rows(state: Record, requests: list[Request], recording: Recording) -> Records:
    rows = np.zeros(len(requests), REQUEST)
    rows["session"], rows["outcome"] = state.plan.session, [OUTCOMES.index(request.outcome) for request in requests]
    for name in ("segment", "rung", "bytes", "request_s", "end_s", "buffer_s"):
        rows[name] = [getattr(request, name) for request in requests]
    edges_s = np.cumsum([(run.wait_s, run.play_s) for run in recording.runs])
    stalled_s = np.cumsum([(run.wait_s * (index > 0), 0) for index, run in enumerate(recording.runs)])
    rows["stall_s"] = np.diff(np.interp(rows["end_s"], edges_s, stalled_s), prepend=0)
    # The page reads the buffer before the segment is appended, and a run's rows give it after.
    playhead_s = np.interp(rows["end_s"], edges_s, np.ravel([(run.from_s, run.to_s) for run in recording.runs]))
    appended_s = np.minimum((rows["segment"] + 1) * state.title.segment_s, state.title.duration_s) - playhead_s
    rows["buffer_s"] = np.maximum(rows["buffer_s"], appended_s * (rows["outcome"] == OK))
    return rows

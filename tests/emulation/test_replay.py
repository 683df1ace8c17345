import pytest

from simulator.journal import OK
from twin.emulation.recording import Run, join_logs, runs_of
from twin.emulation.replay import replay


def test_bursts_of_waiting_are_one_stall_and_a_blink_is_none():
    screen = [(1, 0), (5, 4), (6, 4), (6.1, 4.1), (7, 4.1), (9, 6.1), (9.05, 6.1), (12, 9)]
    assert runs_of(screen) == [Run(1, 4, 0, 4), pytest.approx(Run(1.9, 5.1, 4, 9))]


def test_a_jump_is_kept_however_short():
    assert [run.from_s for run in runs_of([(1, 0), (5, 4), (5.05, 17), (8, 20)])] == [0, 17]


@pytest.mark.parametrize(("end_s", "lag_s", "late"), [(3.01, 0, False), (3.3, 0, True), (3.01, 0.3, True)])
def test_the_logs_are_joined_and_lateness_is_seen(end_s, lag_s, late):
    responses = [
        {"path": "/2/0", "url": "/2/0", "arrival_s": start_s, "first_byte_s": start_s, "due_s": start_s + 1, "bytes": 9}
        for start_s in (0, 2, 4)
    ]
    ends = [["/2/0", 101, "abandoned", 0], ["/2/0", 100 + end_s, "ok", 0]]
    page = {"ends": ends, "sent": [], "lag_s": lag_s, "screen": [], "ticks": [], "version": ""}
    recording = join_logs(page, {"zero_s": 100, "responses": responses}, {})
    assert [request.outcome for request in recording.requests] == ["abandoned", "ok", "unfinished"]
    assert recording.is_late == late


@pytest.mark.parametrize("rule", ["dashjs", "dashjs-bola"])
def test_a_viewer_leaves_a_recording_just_where_they_leave_the_same_simulation(sessions_of, as_recorded, rule):
    scenario = {"network": {"traces": "3g"}, "viewers": {"model": "population"}, "player": {"abr": rule}}
    quits, stalls = set(), 0
    for session in sessions_of(scenario | {"video": {"duration_s": 61}}, 25):
        (expected,), journal = session.simulate(to_the_end=False)
        (outcome,), replayed = replay(session, as_recorded(session), to_the_end=False)
        for name in ("quit", "wall_s", "startup_s", "played_s", "stall_s", "stall_count", "switches", "segments"):
            assert outcome[name] == pytest.approx(expected[name], abs=1e-3), name
        assert outcome.played_kbit == pytest.approx(expected.played_kbit, abs=1)
        assert replayed.requests["stall_s"] == pytest.approx(journal.requests["stall_s"], abs=1e-3)
        if rule != "dashjs":  # this recording lacks the buffer that lies beyond a replaced segment
            whole = journal.requests["outcome"] == OK
            assert replayed.requests["buffer_s"][whole] == pytest.approx(journal.requests["buffer_s"][whole], abs=1e-3)
        quits.add(bool(outcome.quit))
        stalls += outcome.stall_count
    assert quits == {True, False}
    assert stalls

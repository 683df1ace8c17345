"""Requests that fail. The waits are those of each player's source."""

import numpy as np
import polars as pl
import pytest

import twin
from tests.helpers import SERVICE, serve, verdicts

LADDER = {"video__ladder_kbps": [200, 500], "player__abr": {"name": "fixed", "rung": 1}}


def in_incident(profile, start_s=0.0, seconds=900, **trouble):
    incident = {"day": start_s / 86400, "hours": seconds / 3600} | (trouble or {"error_share": 1})
    keys = {"player__profile": profile, "player__turnaround_s": 0, "viewers__model": "none"}
    return serve([(0, "a", 0), (1000, "a", 0)], cdn__incidents=[incident], **keys, **LADDER)


@pytest.mark.parametrize(
    ("profile", "waits_s", "rungs"),
    [
        ("dashjs", [1, 1, 1], [1] * 4),
        ("hlsjs", [1, 2, 4, 8, 8, 8, 0], [1] * 7 + [0]),
        ("shaka", [1, 1, 1], [1, 1, 0, 0]),
        ("exoplayer", [0, 1, 2], [1] * 4),
    ],
)
def test_errors_are_retried_until_the_session_fails(profile, waits_s, rungs):
    result = in_incident(profile)
    requests = result.segments.filter(session=0)
    assert np.diff(requests["request_s"]) == pytest.approx(waits_s, abs=0.01)
    assert (requests["rung"].to_list(), set(requests["outcome"])) == (rungs, {"failed"})
    assert result.sessions["failed", "errors", "played_s"].rows() == [(True, len(rungs), 0), (False, 0, 10)]
    assert result.summary["failed_sessions"].item() == 0.5


@pytest.mark.parametrize(
    ("profile", "gaps_s"), [("dashjs", [21] * 3), ("hlsjs", [10] * 5), ("shaka", [11]), ("exoplayer", [8, 9, 10])]
)
def test_silence_times_out(profile, gaps_s):
    requests = in_incident(profile, timeout_share=1).segments.filter(session=0)
    assert np.diff(requests["request_s"]) == pytest.approx(gaps_s, abs=0.01)


def test_a_server_that_is_too_slow_times_out_and_a_slow_link_does_not():
    requests = in_incident("dashjs", mbps=0.04).segments.filter(session=0)
    assert requests["outcome", "bytes"].row(0) == ("failed", pytest.approx(100_000, rel=0.01))
    keys = {"player__profile": "dashjs", "viewers__model": "none", "network__scale": 1}
    assert set(serve([(0, "a", 0)], kbps=40, **keys).segments["outcome"]) == {"ok"}


def test_a_short_incident_costs_only_its_wait():
    sessions = in_incident("dashjs", seconds=1.5).sessions
    assert (sessions["failed"][0], sessions["startup_s"][0] - sessions["startup_s"][1]) == (False, pytest.approx(2))


def test_a_player_that_gives_up_plays_out_its_buffer():
    session = in_incident("dashjs", start_s=0.3).sessions.row(0, named=True)
    assert (session["failed"], session["played_s"], session["stall_s"]) == (True, 6, 0)


def test_exoplayer_retries_while_it_has_something_to_play():
    assert in_incident("exoplayer", start_s=0.45, seconds=5).sessions["failed", "errors"].row(0) == (False, 4)


def test_failing_is_no_way_to_win():
    trouble = [{"day": 0.5, "hours": 12, "error_share": 0.5}]
    keys = {"viewers.model": "none", "cdn.incidents": trouble, "sweep": {"player.retries": [20, 0]}}
    result = twin.run(SERVICE, keys)
    assert verdicts(result, "failed_sessions") == {"retries=0": "worse"}
    assert verdicts(result, "stall_ratio") == verdicts(result, "cost") == {"retries=0": "trade-off"}


@pytest.mark.parametrize(
    ("profile", "path", "value"),
    [
        ("dashjs", "streaming.retryAttempts.MediaSegment", 9),
        ("hlsjs", "fragLoadPolicy.default.errorRetry.maxNumRetry", 9),
        ("shaka", "streaming.retryParameters.maxAttempts", 10),
    ],
)
def test_retries_are_exported(profile, path, value):
    settings = twin.export(SERVICE | {"player": {"profile": profile, "retries": 9}}, profile)
    for name in path.split("."):
        settings = settings[name]
    assert settings == value


def test_a_viewer_who_leaves_during_retries_is_a_failed_session():
    trouble = [{"day": 0.5, "hours": 12, "error_share": 1}]
    result = twin.run(SERVICE, {"player.retries": 1000, "cdn.incidents": trouble})
    met = result.sessions.filter(played_s=0, quit=True).filter(pl.col("errors") > 0)
    assert len(met) > 1000
    assert met["failed"].all()

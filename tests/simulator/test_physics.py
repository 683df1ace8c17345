"""What must hold for any trace, rule and player."""

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from simulator.abr import RULES
from tests.helpers import play

rows = st.tuples(st.floats(0.05, 20), st.sampled_from([0.0]) | st.floats(50, 30_000), st.floats(0, 400))
traces = st.builds(lambda rest, first: [first, *rest], st.lists(rows, max_size=6), st.just((1.0, 900.0, 30.0)))
players = st.fixed_dictionaries(
    {
        "player__abr": st.sampled_from(
            [name for name, rule in RULES.items() if not (rule.is_searched or rule.weights_key)]
        ),
        "player__profile": st.sampled_from(["dashjs", "sabre"]),
        "player__abandonment": st.booleans(),
        "player__start_buffer_s": st.sampled_from([0, 5, 16]),
        "video__segment_s": st.sampled_from([0.7, 2, 3]),
        "video__duration_s": st.floats(0.3, 90),
        "video__variation": st.just(0.3),
        "video__audio_kbps": st.sampled_from([0, 128]),
        "network__slow_start": st.booleans(),
        "network__players_per_link": st.sampled_from([1, 1, 3]),
        "viewers__model": st.sampled_from(["none", "population"]),
        "seed": st.integers(0, 99),
    }
)
modes = st.sampled_from(
    [{}, {}, {"live": {}}, {"live": {"chunk_s": 3, "target_latency_s": 6, "max_drift_s": 2}}]
    + [{"viewers__seeks_per_minute": 3, "viewers__seek_s": jump_s} for jump_s in (5, 30, -6)]
)
in_scratch = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)


def capacity_bytes(trace, until_s):
    duration_s, kbps, _ = np.array(trace).T
    laps, rest_s = np.divmod(until_s, duration_s.sum())
    sent = np.append(0, np.cumsum(duration_s * kbps * 125))
    return laps * sent[-1] + np.interp(rest_s, np.append(0, duration_s.cumsum()), sent)


@in_scratch
@given(traces, players, modes)
def test_bytes_and_time_are_conserved(trace, player, mode):
    if "live" in mode or player["player__abr"] in (
        "fixed",
        "exoplayer",
    ):  # these never drop a download, so asking for it is refused
        player = player | {"player__abandonment": False}
    result = play(trace, **player, **mode)
    sessions = result.sessions
    requests = result.segments.join(sessions.select("session", "start_s"), on="session")
    requests = requests.with_columns(pl.col("request_s", "end_s") + pl.col("start_s")).sort("end_s")

    sent, ended = (
        capacity_bytes(trace, requests["request_s"].to_numpy()),
        capacity_bytes(trace, requests["end_s"].to_numpy()),
    )
    assert (requests["bytes"].to_numpy() <= ended - sent + 1).all()
    assert (requests["bytes"].cum_sum().to_numpy() <= ended + 1).all()  # of all the players on the link
    assert sessions["bytes"].sum() == requests["bytes"].sum()

    waits = [name for name in ("startup_s", "stall_s", "seek_wait_s") if name in sessions.columns]
    playing_s = (sessions["wall_s"] - sessions.select(waits).sum_horizontal()).to_numpy()
    played_s = sessions["played_s"].to_numpy()
    if "live" in mode:
        assert (played_s / 1.5 - 1e-6 <= playing_s).all()
        assert (playing_s <= played_s / 0.5 + 1e-6).all()
    else:
        assert playing_s == pytest.approx(played_s, abs=1e-6)
    if not mode and player["viewers__model"] == "none":
        assert played_s == pytest.approx(player["video__duration_s"])
    assert sessions["watch_share"].is_between(0, 1).all()


@in_scratch
@given(traces, st.floats(2, 12), st.sampled_from(["bola", "bba", "dashjs"]))
def test_the_buffer_stays_within_its_target(trace, buffer_s, rule):
    result = play(trace, player__buffer_s=buffer_s, player__abr=rule, player__profile="dashjs", viewers__model="none")
    assert result.segments["buffer_s"].max() <= buffer_s + 1e-9

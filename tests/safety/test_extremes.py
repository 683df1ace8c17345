"""The smallest worlds give the right answer, and numbers that are none give a message."""

import math

import pytest

import twin
from tests.helpers import play
from twin.experiment.scenario.validation import all_keys

RULES = [
    row["name"] for row in twin.available() if row["kind"] == "rule" and row["name"] not in ("learned", "pensieve")
]
SESSIONS = {"sessions": 2, "video": {"duration_s": 10}, "network": {"traces": ["synthetic/lte/001"]}}
SERVICE = SESSIONS | {"sessions": None, "replications": 1, "cdn": {"edges": 1}}
SERVICE |= {"demand": {"days": 1, "videos": 1, "uploads_per_day": 0, "views_per_day": 50}}


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("duration_s", [2, 20])
def test_one_rung_and_one_segment_leave_no_choice(rule, duration_s):
    result = play([(10, 2000, 0)], video__ladder_kbps=[1000], video__duration_s=duration_s, player__abr=rule)
    row = result.summary.select("segments", "startup_s", "stall_ratio", "mean_bitrate_kbps", "switches_per_minute")
    assert row.row(0) == pytest.approx((duration_s / 2, 1, 0, 1000, 0))


def test_one_viewer_and_one_session_give_a_report_and_no_winner():
    one = {"sessions": 1, "viewers": {"model": "population", "count": 1}, "sweep": {"player.abr": ["bola", "bba"]}}
    result = twin.run(SESSIONS | one, out="one")
    assert set(result.comparison["verdict"]) == {"unknown"}
    assert twin.load("one").summary["engagement"].is_between(0, 1).all()


def test_one_video_on_one_edge_is_fetched_once():
    video = {"duration_s": 2, "ladder_kbps": [1000], "variation": 0}
    changes = {"video": video, "demand.warmup_days": 0, "cdn.capacity": "1GB", "player.profile": "sabre"}
    summary = twin.run(SERVICE, changes).summary
    assert summary["origin_gb"][0] == pytest.approx(250_000 / 1e9)


@pytest.mark.parametrize("rate", [0, 1e-9, "nan", "inf", -1])
def test_a_link_that_never_delivers_is_refused(rate):
    with pytest.raises(twin.TwinError, match=r"trace\.csv"):
        play([(10, rate, 20)])


def test_a_link_that_all_but_dies_stalls_until_its_trace_loops():
    result = play([(1, 2000, 0), (999, 0, 0)], video__ladder_kbps=[500], video__duration_s=6)
    assert result.sessions["stall_s"][0] == pytest.approx(1000.5 - 4.5)


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf])
def test_no_key_takes_a_number_that_is_not_finite(value):
    for key in all_keys():
        with pytest.raises(twin.TwinError):
            twin.check(SERVICE if key.startswith(("demand", "cdn")) else SESSIONS, {key: value})


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("player.first_rung", 10**30),
        ("demand.days", 1e-300),
        ("demand.views_per_day", 1e308),
        ("cdn.prices.edge_gb", 1e308),
        ("qoe.switch_penalty", 1e308),
    ],
)
def test_a_number_that_would_overflow_is_refused(key, value):
    with pytest.raises(twin.TwinError, match=key):
        twin.check(SERVICE, {key: value})

"""Live streams through a CDN, and premieres that are announced."""

import polars as pl
import pytest

import twin
from tests.helpers import SERVICE, verdicts

STREAM = {"kind": "live", "day": 0.5, "hours": 0.05, "views": 200, "join_minutes": 0.5}
LIVE = SERVICE | {"replications": 1, "record": "segments", "demand": SERVICE["demand"] | {"events": [STREAM]}}


def live_requests(result):
    sessions = result.sessions.filter(duration_s=180)["session", "start_s", "edge"]
    return result.segments.join(sessions, "session").with_columns(time_s=pl.col("start_s") + pl.col("request_s"))


@pytest.mark.parametrize(("profile", "ready_s", "opens_s"), [("dashjs", 0.2, 3 + 2), ("hlsjs", 2, 6 + 2)])
def test_all_viewers_follow_one_clock(profile, ready_s, opens_s):
    requests = live_requests(twin.run(LIVE, {"player.profile": profile}))
    encoded_s = 43200 - opens_s + 2 * requests["segment"] + ready_s
    late_s = requests.with_columns(late_s=requests["time_s"] - encoded_s).group_by("segment").agg(pl.min("late_s"))
    assert late_s["late_s"].min() > -1e-6
    assert late_s["late_s"].median() < 0.2


def test_viewers_join_around_the_start_and_the_catalogue_plays_on_demand():
    result = twin.run(LIVE, {"viewers.model": "none", "network.traces": "broadband"})
    live, others = (result.sessions.filter(duration_s=length_s) for length_s in (180, 60))
    assert len(live) == 200
    assert (live["start_s"] - 43200).mean() == pytest.approx(30, rel=0.2)
    assert live["watch_share"].mean() > 0.97
    assert (set(others["played_s"]), others["latency_s"].count()) == ({60}, 0)
    assert result.summary["latency_s"].item() == pytest.approx(3, abs=0.5)


@pytest.mark.parametrize("policy", ["lru", "predicted"])
def test_requests_collapse_at_the_edge(policy):
    requests = live_requests(twin.run(LIVE, {"cdn.policy": policy}))
    assert (~requests["cache_hit"]).sum() == requests.n_unique(["edge", "segment", "rung"]) < len(requests) / 5


def test_the_default_warm_up_ends_before_a_stream():
    result = twin.run(LIVE, {"demand.days": 3, "record": "sessions"})
    assert len(result.sessions.filter(duration_s=180)) == 200


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"demand.events": [STREAM | {"hours": 20}]}, "end during the live stream"),
        ({"demand.events": [], "live": {}}, "no live stream"),
        ({"live.join_s": 3}, "where it has got to"),
        ({"cdn.placement": "announced"}, "Nothing is announced"),
    ],
)
def test_refusals(keys, said):
    with pytest.raises(twin.TwinError, match=said):
        twin.check(LIVE, keys)


@pytest.mark.parametrize("day", [0.875, 1.25])
def test_an_announced_premiere_is_copied_ahead(day):
    premiere = {"kind": "premiere", "day": day, "views": 2000, "hours": 0.02}
    keys = {
        "demand": {"days": 1.4, "warmup_days": 0.1, "events": [premiere]},
        "cdn": {"edges": 8, "capacity": "10GB", "origin_mbps": 20},
        "sweep": {"cdn.placement": ["none", "announced"]},
    }
    result = twin.run(SERVICE, keys)
    assert verdicts(result, "engagement") == {"announced": "better"}
    assert result.summary["unused_copies_gb"][1] < 0.1 * result.summary["pushed_gb"][1]

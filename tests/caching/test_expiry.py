"""TTLs and purges, in a replay and in a run."""

import numpy as np
import polars as pl
import pytest

import twin
from simulator.cdn import POLICIES
from tests.helpers import serve, write


def poisson(rates, length_s, seed=0):
    rng = np.random.default_rng(seed)
    objects = np.repeat(np.arange(len(rates)), rng.poisson(rates * length_s))
    return pl.DataFrame({"time": rng.uniform(0, length_s, len(objects)), "video": objects}).sort("time")


@pytest.mark.parametrize("ttl_s", [20, 300])
def test_poisson_requests_hit_as_the_closed_form_says(ttl_s):
    """A miss is followed by rate * TTL hits."""
    rates = 0.2 / np.arange(1, 51)
    expected = rates @ (rates * ttl_s / (1 + rates * ttl_s)) / rates.sum()
    log = poisson(rates, 100_000)
    log.rename({"video": "object"}).write_csv("log.csv")
    assert 1 - twin.cache("log.csv", "lru", "200%", ttl=ttl_s)["miss_ratio"].item() == pytest.approx(expected, rel=0.01)
    result = serve(log.with_columns(site=0).rows(), video__duration_s=2, record="summary", cdn__ttl_s=ttl_s)
    assert result.summary["byte_hit_ratio"].item() == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("policy", POLICIES)
def test_a_hit_does_not_renew_an_object_under_any_policy(policy):
    write("log.csv", "time,object\n" + "".join(f"{time},a\n" for time in (0, 6, 12, 18, 21.5, 23)))
    assert twin.cache("log.csv", policy, "100", score_from="start", ttl="10s")["misses"].item() == 3


def test_a_purge_makes_the_next_request_miss():
    times = (0, 600, 1200, 1800)
    write("log.csv", "time,object\n" + "".join(f"{time},a\n" for time in times))
    assert twin.cache("log.csv", "lru", "1", score_from="start", purge="15min")["misses"].item() == 2
    result = serve([(time, "a", 0) for time in times], cdn__purges=[{"day": 900 / 86400}])
    assert result.sessions["origin_bytes"].to_list() == [625_000, 0, 625_000, 0]


def test_a_purge_may_take_a_share_of_the_videos():
    views = [(start + video, video, 0) for start in (0, 2000) for video in range(200)]
    result = serve(views, cdn__purges=[{"day": 1000 / 86400, "share": 0.3}])
    assert (result.sessions["origin_bytes"][200:] > 0).mean() == pytest.approx(0.3, abs=0.02)


def test_a_neighbours_expired_copy_is_not_used():
    result = serve([(0, "a", 0), (50, "a", 1), (500, "a", 2)], cdn__ttl_s=100, cdn__neighbours={})
    assert result.sessions["origin_bytes"].to_list() == [625_000, 0, 625_000]


@pytest.mark.parametrize(
    ("options", "said"), [({"ttl": "soon"}, "not a time"), ({"ttl": 0}, "not a time"), ({"purge": "9d"}, "not within")]
)
def test_bad_times_are_refused(options, said):
    write("log.csv", "time,object\n0,a\n600,a\n")
    with pytest.raises(twin.TwinError, match=said):
        twin.cache("log.csv", "lru", **options)


def test_the_bound_allows_for_expiry():
    poisson(0.2 / np.arange(1, 51), 5000).rename({"video": "object"}).write_csv("log.csv")
    row = twin.cache("log.csv", "lru", "100%", ttl=60, purge="2000s").row(0, named=True)
    assert row["least_miss_bytes"] == row["miss_bytes"] > 0


@pytest.mark.parametrize("purge", ["0", "2d"])
def test_a_purge_outside_the_log_is_refused(purge):
    write("log.csv", "time,object\n10,a\n3610,a\n")
    with pytest.raises(twin.TwinError, match="which lasts 1 hours"):
        twin.cache("log.csv", "lru", "1", purge=purge)

"""Arrivals, edges and viewers in one loop."""

import numpy as np
import polars as pl
import pytest

import twin
from tests.helpers import SERVICE, verdicts


def test_demand_has_the_stated_volume_skew_and_cycle():
    demand = {"days": 2, "warmup_days": 0, "videos": 500, "uploads_per_day": 20, "views_per_day": 20_000}
    keys = {"demand": demand, "cdn": None, "replications": 8, "video.duration_s": 2}
    result = twin.run(SERVICE, keys)
    views = result.sessions.filter(replication=0)
    counts = views["video"].value_counts(sort=True)["count"]
    hour = (views["start_s"] / 3600 % 24).to_numpy()
    assert len(result.sessions) / 8 == pytest.approx(40_000, rel=0.03)
    assert counts[:54].sum() / len(views) == pytest.approx(0.8, abs=0.03)
    assert np.mean(abs(hour - 21) < 2) > 2 * np.mean(abs(hour - 9) < 2)
    assert views["video"].max() == pytest.approx(540, abs=25)


def test_a_smaller_cache_costs_viewers_something():
    result = twin.run(SERVICE, {"cdn.miss_mbps": 1.5, "sweep": {"cdn.capacity": ["50%", "0.2%"]}})
    for metric in ("engagement", "mean_bitrate_kbps", "startup_s", "byte_hit_ratio"):
        assert verdicts(result, metric) == {"capacity=0.2%": "worse"}


@pytest.mark.parametrize(
    ("key", "values"), [("miss_mbps", [50, 1]), ("miss_rtt_ms", [10, 1500]), ("origin_mbps", [500, 1])]
)
def test_a_slower_origin_costs_viewers_something(key, values):
    result = twin.run(SERVICE, {"sweep": {f"cdn.{key}": values}})
    assert list(verdicts(result, "engagement").values()) == ["worse"]
    assert list(verdicts(result, "origin_gb").values()) != ["better"]


def test_the_origin_never_exceeds_its_rate():
    result = twin.run(SERVICE, {"cdn.origin_mbps": 0.5, "record": "segments", "replications": 1})
    misses = result.segments.filter(cache_hit=False, outcome="ok").join(
        result.sessions.select("session", "start_s"), on="session"
    )
    misses = misses.with_columns(pl.col("request_s", "end_s") + pl.col("start_s")).sort("request_s")
    sending_s = misses["bytes"].to_numpy() * 8 / 0.5e6
    done_s = 0.0
    for request_s, end_s, needs_s in zip(misses["request_s"], misses["end_s"], sending_s, strict=True):
        done_s = max(done_s, request_s) + needs_s
        assert end_s >= done_s - 1e-6


def test_predicted_beats_lru_on_origin_traffic():
    assert verdicts(twin.run(SERVICE, {"sweep": {"cdn.policy": ["lru", "predicted"]}}), "origin_gb") == {
        "predicted": "better"
    }


def test_the_forecast_does_not_see_the_future(monkeypatch):
    """Views after hour 12 are swapped for others; nothing before then may change."""
    from twin.experiment.world.arrivals import Arrivals

    def early_requests():
        result = twin.run(SERVICE, {"cdn.policy": "predicted", "record": "segments", "replications": 1})
        requests = result.segments.join(
            result.sessions.select("session", "start_s"), on="session", maintain_order="left"
        )
        return requests.filter(pl.col("start_s") + pl.col("end_s") < 12 * 3600), result.summary["origin_gb"][0]

    def other_future(self, true_future=Arrivals.plans):
        plans = true_future(self)
        late = plans["start_s"] >= 12 * 3600
        plans["video"][late], plans["title"][late] = 0, self.titles[0]
        return plans

    before, origin_gb = early_requests()
    monkeypatch.setattr(Arrivals, "plans", other_future)
    after, other_origin_gb = early_requests()
    assert len(before) > 500
    assert after.equals(before)
    assert other_origin_gb != origin_gb


def test_warm_up_is_simulated_but_not_scored():
    result = twin.run(SERVICE, {"demand.warmup_days": 0.5, "record": "segments"})
    assert result.sessions["start_s"].min() >= 43_200
    assert result.summary["sessions"][0] == len(result.sessions)
    assert result.summary["segments"][0] > 1.3 * len(result.segments)
    assert result.summary["origin_gb"][0] == pytest.approx(result.sessions["origin_bytes"].sum() / 5e9)


def test_a_run_says_when_an_edge_has_not_filled():
    twin.run(SERVICE, {"replications": 1, "demand.warmup_days": 0}).sessions.select("start_s", "video").write_csv(
        "views.csv"
    )

    def says_so(capacity):
        notes = twin.run(SERVICE | {"demand": {"log": "views.csv"}}, {"cdn.capacity": capacity}).notes
        return any("had not filled" in note for note in notes)

    assert says_so("90%")
    assert not says_so("1%")


def test_an_instant_cdn_plays_as_no_cdn_does():
    instant = {"miss_rtt_ms": 0, "miss_mbps": 1e9}
    result = twin.run(SERVICE, {"sweep": {"cdn": {"without": None, "with": instant}}})
    without, with_it = (result.sessions.filter(variant=name)["played_s"].to_numpy() for name in ("without", "with"))
    assert with_it == pytest.approx(without, abs=1e-6)

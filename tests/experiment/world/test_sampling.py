"""Weighted samples beside full runs, batches, and what a run needs."""

import pytest

import twin
from tests.helpers import SERVICE, write
from twin.experiment.running import budget
from twin.experiment.world import arrivals

SUMMARY = SERVICE | {"record": "summary", "player": {"profile": "hlsjs"}}


def both(keys, sample):
    full, sampled = (twin.run(SUMMARY, keys | {"demand.sample": size}) for size in (10**9, sample))
    assert sampled.summary["segments"].item() < full.summary["segments"].item() / 3
    assert any("weighted sample" in note for note in sampled.notes)
    assert not any("weighted sample" in note for note in full.notes)
    return full.summary.row(0, named=True), sampled.summary.row(0, named=True)


@pytest.mark.parametrize("cdn", [{}, {"shield": {}, "edge_mbps": 3000}])
def test_a_sample_of_a_live_crowd_keeps_its_loads(cdn):
    stream = {"kind": "live", "day": 0.5, "hours": 0.1, "views": 10_000, "join_minutes": 1}
    full, sampled = both({"demand.events": [stream], "demand.views_per_day": 10, "cdn": {"edges": 6} | cdn}, 2000)
    for metric in (
        "sessions",
        "delivered_gb",
        "origin_gb",
        "byte_hit_ratio",
        "mean_bitrate_kbps",
        "cost",
        "engagement",
    ):
        assert sampled[metric] == pytest.approx(full[metric], rel=0.03), metric
    assert sampled["edge_peak_mbps"] == pytest.approx(full["edge_peak_mbps"], rel=0.06)
    assert sampled["stall_ratio_low"] < full["stall_ratio"] < sampled["stall_ratio_high"]


def test_a_scale_model_of_a_catalogue_keeps_its_hit_ratio():
    demand = {"videos": 8000, "uploads_per_day": 80, "views_per_day": 100_000}
    full, sampled = both({"demand": demand, "video.duration_s": 20, "cdn.capacity": "10GB"}, 20_000)
    assert sampled["byte_hit_ratio"] == pytest.approx(full["byte_hit_ratio"], abs=0.02)
    for metric in ("sessions", "delivered_gb", "origin_gb", "cost"):
        assert sampled[metric] == pytest.approx(full[metric], rel=0.06), metric


def test_a_crowd_whose_titles_would_not_stay_cached_is_played_in_full():
    premiere = {"kind": "premiere", "day": 0.5, "views": 5 * 10**6}
    keys = {"demand.events": [premiere], "demand.sample": 2000}
    sizes = [twin.check(SUMMARY, keys | {"cdn.capacity": size})[0]["sessions"] / 5 for size in ("1GB", "50MB")]
    assert sizes == [3500, 5_001_500]


def test_batches_change_no_result(monkeypatch):
    whole = twin.run(SERVICE, {"viewers.model": "twins"})
    monkeypatch.setattr(arrivals, "BATCH_VIEWS", 100)
    batched = twin.run(SERVICE, {"viewers.model": "twins"})
    assert batched.sessions.equals(whole.sessions)
    assert batched.summary.row(0)[1:] == pytest.approx(whole.summary.row(0)[1:], rel=1e-4)


def test_memory_does_not_grow_with_the_length_of_a_run():
    keys = {"demand.views_per_day": 50_000, "demand.uploads_per_day": 0}
    short, long = (twin.check(SUMMARY, keys | {"demand.days": days})[0] for days in (2, 200))
    assert long["memory_gb"] == short["memory_gb"]
    assert long["cpu_s"] > 50 * short["cpu_s"]


@pytest.mark.parametrize("command", [twin.check, twin.run])
def test_a_run_that_cannot_fit_is_refused(monkeypatch, command):
    monkeypatch.setattr(budget, "_machine_bytes", lambda: 8e9)
    with pytest.raises(twin.TwinError, match=r"about \d+ GB of memory, and there are 8\. Set `record: summary`"):
        command({"demand": {"days": 10, "views_per_day": 9_900_000}, "cdn": {}})


@pytest.mark.parametrize(
    "trouble",
    [
        {"incidents": [{"provider": "a", "edge": 0, "day": 0.49, "error_share": 1}]},
        {"steering": "by_region.py"},
    ],
)
def test_a_sample_keeps_the_peak_of_one_region(trouble):
    write("by_region.py", "def steer(region, day, providers):\n    return 'b' if region == '0' else 'a'\n")
    stream = {"kind": "live", "day": 0.5, "hours": 0.05, "views": 16_000, "join_minutes": 1}
    cdn = {"providers": {"a": {"share": 0.7}, "b": {}}} | trouble
    keys = {"demand.events": [stream], "demand.views_per_day": 10, "cdn": cdn | {"edges": 4}, "replications": 2}
    full, sampled = (twin.run(SUMMARY, keys | {"demand.sample": size}).links for size in (10**9, 4000))
    peaks = [links.filter(link="edge 0 of b")["peak_mbps"].item() for links in (full, sampled)]
    assert peaks[1] == pytest.approx(peaks[0], rel=0.08)

"""Edges that fill up and fail."""

import polars as pl
import pytest

import twin
from tests.helpers import SERVICE, serve, verdicts

CROWD = SERVICE | {
    "demand": SERVICE["demand"] | {"events": [{"kind": "premiere", "day": 0.9, "views": 1500, "hours": 0.03}]},
    "cdn": {"edges": 4, "capacity": "10GB"},
}
THREE_DOWN = [{"edge": edge, "day": 0.9, "hours": 1} for edge in (1, 2, 3)]


def first_downloads_s(result):
    return result.segments.filter(segment=0).select(pl.col("end_s") - pl.col("first_byte_s")).to_series().to_list()


@pytest.mark.parametrize(("load", "rungs"), [(0.3, (1, 1)), (0.6, (0, 2)), (0.9, (1, 1)), (0.9, (0, 2))])
def test_a_loaded_edge_is_processor_sharing(load, rungs):
    """With Poisson arrivals, the mean time is that of an idle edge over (1 - load), whatever the sizes."""
    days, mbps = 200_000 * 0.1 / load / 86400, 20
    demand = {"videos": 50, "uploads_per_day": 0, "view_branching": 0, "fading": 0, "daily_swing": 0}
    scenario = {
        "replications": 2,
        "record": "segments",
        "video": {"ladder_kbps": [100, 1000, 1900], "duration_s": 2},
        "viewers": {
            "devices": {
                name: {"share": 0.5, "player": {"abr": {"name": "fixed", "rung": rung}}}
                for name, rung in zip("ab", rungs, strict=True)
            }
        },
        "network": {"traces": "broadband", "min_kbps": 1e6, "max_kbps": 1e6},
        "player": {"profile": "sabre"},
        "demand": demand | {"days": days, "warmup_days": days / 100, "views_per_day": 200_000 / days},
        "cdn": {"edges": 1, "capacity": "1TB", "edge_mbps": mbps},
    }
    requests = twin.run(scenario).segments
    idle_s = 8e-6 * requests["bytes"] / mbps
    assert requests["bytes"].n_unique() == len(set(rungs))
    met = idle_s.sum() / (2 * 0.99 * days * 86400)
    assert met == pytest.approx(load, rel=0.01)
    assert (requests["end_s"] - requests["first_byte_s"]).mean() == pytest.approx(idle_s.mean() / (1 - met), rel=0.05)


def test_downloads_get_equal_shares_of_their_own_edge():
    keys = {"video__duration_s": 2, "cdn__edge_mbps": 3, "cdn__sites": {"b": {"edge_mbps": 4}}}
    result = serve([(0, "x", "a")] * 3 + [(0, "x", "b"), (0, "x", "c")], **keys)
    assert first_downloads_s(result) == pytest.approx([1, 1, 1, 1 / 4, 1 / 3], rel=0.02)


def test_what_a_slow_source_leaves_goes_to_the_others():
    keys = {"video__duration_s": 2, "cdn__edge_mbps": 3, "cdn__miss_mbps": 1}
    result = serve([(0, "x", 0), (100, "x", 0), (100, "y", 0)], **keys)
    assert first_downloads_s(result)[1:] == pytest.approx([1 / 2, 1], rel=0.03)


def test_a_limit_that_is_never_reached_changes_nothing():
    summary = twin.run(SERVICE, {"sweep": {"cdn.edge_mbps": [None, 1e5]}}).summary
    for metric in ("engagement", "stall_ratio", "mean_bitrate_kbps", "origin_gb"):
        assert summary[metric][1] == pytest.approx(summary[metric][0], rel=1e-3)


def test_a_full_edge_sends_its_limit_and_the_run_says_when_and_where():
    result = twin.run(CROWD, {"cdn.sites": {"2": {"edge_mbps": 100}}})
    assert result.summary["edge_load"].item() == pytest.approx(1, abs=0.01)
    (full,) = result.links.filter(pl.col("full_s") > 0).to_dicts()
    assert (full["link"], full["limit_mbps"]) == ("edge 2", 100)
    assert 0.9 <= full["full_from_day"] < full["full_until_day"] < 0.91
    assert any(
        note.startswith("Links were full: edge 2 (100 Mbit/s)") and "21:36 on day 0" in note for note in result.notes
    )


def test_an_outage_never_comes_out_free():
    sweep = {"sweep": {"cdn.outages": {"healthy": [], "down": THREE_DOWN}}}
    unlimited = twin.run(CROWD, sweep)
    assert set(unlimited.comparison["verdict"]) == {"unknown"}
    assert "cdn.edge_mbps" in unlimited.comparison["reason"][0]
    limited = twin.run(CROWD, sweep | {"cdn.edge_mbps": unlimited.summary["edge_peak_mbps"][0]})
    assert verdicts(limited, "engagement") == {"down": "worse"}
    assert verdicts(limited, "cost") != {"down": "better"}


def test_an_outage_breaks_downloads_and_the_next_edge_is_further():
    outages = [{"edge": "a", "day": 1.5 / 86400}]
    result = serve([(0, "x", "a"), (500, "x", "b")], kbps=1000, cdn__outages=outages, cdn__failover_rtt_ms=70)
    broken, retried = result.segments.filter(session=0, segment=1).to_dicts()
    assert (broken["outcome"], broken["end_s"]) == ("failed", pytest.approx(1.5, abs=0.13))
    assert retried["request_s"] == pytest.approx(broken["end_s"] + 1)
    assert retried["first_byte_s"] - retried["request_s"] == pytest.approx(0.07)


def test_a_failed_edges_viewers_go_to_the_others_by_their_size():
    views = [(1 + at / 50, "x", "a") for at in range(400)] + [(900, "x", "b"), (900, "x", "c")]
    sites = {"b": {"edge_mbps": 3e4}}
    keys = {"cdn__edge_mbps": 1e4, "cdn__sites": sites, "cdn__outages": [{"edge": "a", "day": 0}]}
    peaks = dict(serve([(0, "x", "b"), *views], **keys).links["link", "peak_mbps"].rows())
    assert peaks["edge b"] / peaks["edge c"] == pytest.approx(3, rel=0.05)


def test_sites_take_their_shares_of_the_views():
    edges = twin.run(SERVICE, {"cdn.edges": 3, "cdn.sites": {"0": {"share": 0.6}}}).sessions["edge"]
    assert [(edges == edge).mean() for edge in range(3)] == pytest.approx([0.6, 0.2, 0.2], abs=0.03)


def test_a_link_of_twice_the_origins_peak_carries_a_premiere():
    keys = {"cdn.edges": 16, "cdn.miss_mbps": 200}
    free = twin.run(CROWD, keys).summary
    sized = twin.run(CROWD, keys | {"cdn.origin_mbps": 2 * free["origin_peak_mbps"].item()}).summary
    assert sized["stall_ratio"].item() == pytest.approx(free["stall_ratio"].item(), abs=0.002)
    tight = twin.run(CROWD, keys | {"cdn.origin_mbps": free["origin_peak_mbps"].item() / 10})
    assert any("Links were full: the origin" in note for note in tight.notes)

"""Caches are steady when scoring begins, or the run knows that they are not."""

import numpy as np
import pytest

import twin
from tests.helpers import SERVICE, verdicts, write
from twin.experiment.world import past, platform

# The simulated warm-up has 30 views, which fill a tenth of an edge.
QUIET = SERVICE | {
    "video": {"duration_s": 20},
    "demand": {"days": 3, "warmup_days": 0.1, "videos": 200, "uploads_per_day": 0, "views_per_day": 300, "fading": 0},
    "cdn": {"edges": 2, "capacity": "10%"},
    "record": "summary",
}


def fills(result):
    return [variant.metadata.fill_after_warmup for variant in result.variants]


def no_past(*arguments):
    drawn = past.draw_past(*arguments)
    return drawn._replace(views=drawn.views[:0])


@pytest.fixture
def pasts(monkeypatch):
    drawn = []

    def remember(*arguments):
        drawn.append(past.draw_past(*arguments))
        return drawn[-1]

    monkeypatch.setattr(platform, "draw_past", remember)
    return drawn


def test_policies_do_not_tie_for_want_of_views():
    demand = {"days": 1, "videos": 400, "uploads_per_day": 10, "views_per_day": 200}
    result = twin.run(QUIET | {"demand": demand, "sweep": {"cdn.policy": ["lru", "fifo"]}}, {"cdn.capacity": "5%"})
    assert fills(result) == [1, 1]
    assert verdicts(result, "byte_hit_ratio") == {"fifo": "worse"}


def test_the_past_gives_what_a_long_warm_up_by_players_does(monkeypatch):
    keys = QUIET | {"replications": 8, "sweep": {"cdn.policy": ["lru", "s3fifo", "predicted"]}}
    changes = {"cdn.shield.capacity": "20%", "demand.view_branching": 0, "video.duration_s": 6}  # little noise or work
    short = twin.run(keys, changes).summary
    monkeypatch.setattr(platform, "draw_past", no_past)
    long = twin.run(keys, changes | {"demand.days": 43, "demand.warmup_days": 40}).summary
    for metric in ("byte_hit_ratio", "shield_hit_ratio"):
        assert short[metric].to_list() == pytest.approx(long[metric].to_list(), abs=0.015)


def test_variants_share_as_much_of_the_past_as_both_need(pasts):
    cdns = {"small": {"capacity": "5%"}, "large": {"capacity": "20%", "policy": "s3fifo", "shield": {}}}
    twin.run(QUIET | {"replications": 1, "sweep": {"cdn": cdns}}, jobs=1)
    small, large = (each.views for each in pasts)
    assert 0 < len(small) < len(large)
    assert np.array_equal(small, large[-len(small) :])


def test_a_premiere_and_later_uploads_stay_cold(pasts):
    events = [{"kind": "premiere", "day": 1, "views": 50}]
    keys = {"replications": 1, "record": "sessions", "demand.events": events, "demand.uploads_per_day": 5}
    result = twin.run(QUIET, keys)
    new = result.sessions.filter(result.sessions["video"] >= 200)["video"]
    assert len(new) > 50
    assert not np.isin(pasts[0].views["video"], new).any()
    assert any("premiere is scored from cold" in note for note in result.notes)


def test_a_cache_larger_than_the_catalogue_is_steady_and_policies_truly_tie():
    keys = {"cdn.capacity": "200%", "demand.uploads_per_day": 10, "sweep": {"cdn.policy": ["lru", "fifo", "lfu"]}}
    result = twin.run(QUIET, keys)
    assert fills(result) == [1, 1, 1]
    assert result.summary["origin_gb"].n_unique() == 1


def test_a_cold_start_is_scored_and_said(pasts):
    result = twin.run(QUIET, {"demand.warmup_days": 0, "replications": 1})
    assert (pasts, fills(result)) == ([], [1])
    assert any("scores a cold start" in note for note in result.notes)


def test_a_past_that_is_cut_short_is_not_steady(monkeypatch):
    monkeypatch.setattr(past, "MOST_VIEWS", 10)
    assert fills(twin.run(QUIET, {"cdn.capacity": "50%", "replications": 1}))[0] < 1


def test_a_users_policy_never_sees_a_negative_time():
    write("own.py", "import math\n\ndef priority(item, cache, own):\n    return math.sqrt(cache.time_s)\n")
    result = twin.run(QUIET | {"replications": 2, "sweep": {"cdn.policy": ["lru", "own.py:priority"]}})
    assert result.summary["byte_hit_ratio"][1] == pytest.approx(result.summary["byte_hit_ratio"][0], abs=0.005)


@pytest.mark.parametrize(
    ("videos", "cdn", "fill"),
    [
        (100, {"capacity": "10%"}, 1),
        (100, {"capacity": "80%"}, 50 / 80),
        (100, {"capacity": "10%", "shield": {"capacity": "100%"}}, 50 / 100),
        (100, {"capacity": "20%", "policy": "sieve"}, 50 / 21 / 4),  # full, but it needs 4 turnovers to settle
        (10, {"capacity": "500%"}, 1),  # it has stopped growing
    ],
)
def test_half_of_a_log_is_warm_up_which_may_not_be_enough(videos, cdn, fill):
    write("views.csv", "time,video\n" + "".join(f"{100 * view},{view % videos}\n" for view in range(100)))
    keys = {"video": {"duration_s": 2, "ladder_kbps": [300]}, "demand": {"log": "views.csv"}, "replications": 1}
    result = twin.run(QUIET | keys | {"viewers": {"model": "none"}, "cdn": cdn | {"edges": 1}})
    assert (result.summary["sessions"][0], fills(result)) == (50, [pytest.approx(fill)])
    assert any("had not filled" in note for note in result.notes) == (fill < 1)


def test_caches_that_are_not_steady_give_no_tie_and_pass_no_gate():
    write("views.csv", "time,video\n" + "".join(f"{100 * view},{view}\n" for view in range(100)))
    keys = {"video": {"duration_s": 2}, "demand": {"log": "views.csv"}, "cdn": {"edges": 1, "capacity": "90%"}}
    scenario = QUIET | keys | {"replications": 5, "expect": {"origin_gb": {"max": 1000}}}
    policies = twin.run(scenario | {"sweep": {"cdn.policy": ["lru", "s3fifo"]}})
    assert set(policies.comparison["verdict"]) == {"unknown"}
    rules = twin.run(scenario | {"sweep": {"player.abr": ["throughput", {"name": "fixed", "rung": 5}]}})
    found = dict(rules.comparison.select("metric", "verdict").rows())
    assert (found["origin_gb"], found["mean_bitrate_kbps"]) == ("unknown", "better")
    (failure,) = twin.run(scenario).failures
    assert "the caches were not steady" in failure

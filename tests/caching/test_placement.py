import numpy as np
import polars as pl
import pytest

import twin
from tests.caching.replays import as_log, new_forecast, new_placement, new_run, steady_requests
from twin.caching.replay import replay


def totals(log, name, capacity, policy="lru", **settings):
    forecast = new_forecast(log)
    placement = None if name == "none" else new_placement(log, name, forecast, **settings)
    run = new_run(log, policy, capacity, forecast, placement)
    replay(log, [run], 0, forecast)
    return run.sites.tallies["misses"].sum(), run.sites.tallies["pushed_bytes"].sum()


@pytest.fixture
def spreading():
    """Each day's title is watched 30 times at site 0, and the next day at site 1."""
    day, hour, site = np.indices((5, 30, 2)).reshape(3, -1)
    return as_log(pl.DataFrame({"time": 86400 * (day + site) + 2000 * (hour + 3), "object": day, "site": site}))


@pytest.mark.parametrize("name", ["fixed", "proportional", "foresight"])
def test_a_copy_that_is_used_replaces_one_miss(spreading, name):
    misses, pushed = totals(spreading, name, 100)
    assert pushed >= 3  # of the four days after the first, which teaches the quiet hours
    assert misses + pushed == totals(spreading, "none", 100)[0] == 10


@pytest.mark.parametrize("policy", ["lru", "predicted"])
def test_foresight_wastes_no_copy_and_fixed_does(policy):
    log = as_log(steady_requests(4_000))
    alone, _ = totals(log, "none", 5000, policy)
    misses, pushed = totals(log, "foresight", 5000, policy)
    assert pushed > 0
    assert misses + pushed == alone
    assert sum(totals(log, "fixed", 5000, policy)) > alone


def test_a_higher_bar_moves_fewer_copies():
    log = as_log(steady_requests(6_000))
    eager, wary = (totals(log, "predicted", 1000, least_chance=chance)[1] for chance in (0.3, 0.9))
    assert eager > 2 * wary


def test_a_round_fills_at_most_its_share():
    log = as_log(steady_requests(4_000, days=2))
    assert 0 < totals(log, "fixed", 20, capacity_share=0.25)[1] <= 2 * 5 * len(log.sites)  # two rounds at most


@pytest.mark.parametrize(("dropped", "cause"), [("site", "several sites"), ("time", "span over a day")])
def test_a_log_that_cannot_be_placed_is_refused(dropped, cause):
    with pytest.raises(twin.TwinError, match=cause):
        twin.cache(as_log(steady_requests(100).drop(dropped)).path, placement="fixed")

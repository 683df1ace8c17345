"""A curve of sizes, a size for each site, and the cheapest."""

import numpy as np
import polars as pl
import pytest

import twin
from twin.report.cache import verdict

PRICES = {"origin_gb": 0.02, "storage_gb_month": 0.1}


@pytest.fixture(autouse=True)
def log(in_scratch_folder):
    """For 30 days, each site goes round its own 20 or 100 objects of 1 GB, amid as many that are requested once."""
    sites = []
    for site, count in (("FRA-1", 20), ("IAD", 100)):
        turn = np.arange(4000)
        objects = np.where(turn % 2, turn // 2 % count, 1000 + turn)
        sites.append(pl.DataFrame({"time": turn * 648, "object": objects, "size": 10**9, "site": site}))
    pl.concat(sites).sort("time").write_csv("log.csv")


def test_a_curve_needs_no_sizes():
    rows = twin.cache("log.csv", curve=True)
    assert set(rows["policy"]) == {"lru"}
    assert len(rows) > 12
    assert rows.sort("capacity")["miss_ratio"].is_sorted(descending=True)
    assert (rows["miss_ratio"].max(), rows["miss_ratio"].min()) == (1, 0.5)


def test_a_site_may_have_its_own_size():
    rows = twin.cache("log.csv", "lru", "50GB,IAD=250GB", by="site")
    assert rows["site", "capacity", "miss_ratio"].rows() == [("FRA-1", 50e9, 0.5), ("IAD", 250e9, 0.5)]


@pytest.mark.parametrize(("capacity", "said"), [("1GB,FRA=2GB", "no site 'FRA'"), ("IAD=2GB", "FRA-1 has no size")])
def test_sites_sizes_are_checked(capacity, said):
    with pytest.raises(twin.TwinError, match=said):
        twin.cache("log.csv", "lru", capacity)


def test_the_cheapest_size_is_the_least_that_holds_a_sites_round():
    rows = twin.cache("log.csv", price=PRICES, by="site")
    best = rows.filter("is_cheapest")
    assert best["capacity"].to_list() == [40.4e9, 210e9]
    assert best["cost"].to_list() == pytest.approx([2000 * 0.02 + 4.04, 2000 * 0.02 + 21], rel=0.01)
    assert verdict(rows, False)[0].startswith("At these prices, choose lru with FRA-1=40.4GB,IAD=210GB: 105.")


def test_a_cost_needs_both_prices():
    with pytest.raises(twin.TwinError, match="two prices"):
        twin.cache("log.csv", price={"origin_gb": 0.02})

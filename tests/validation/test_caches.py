"""`twin.cache` beside libCacheSim's counts and Che's approximation."""

import numpy as np
import polars as pl
import pytest
from scipy.optimize import brentq

import twin

TRACES = [
    "iqiyi_beijing_5sites",
    "movietweetings_100k",
    "twitter_cluster52_1m",
    "cloudphysics_io",
    "adaptsize_web",
    "cache2k_web07",
    "cache2k_web12",
    "apache_site",
]
EXACT, EXACT_FOR_EQUAL_SIZES = ["fifo", "lru", "lfu", "sieve", "s3fifo"], ["arc", "belady"]


@pytest.mark.parametrize("trace", TRACES)
def test_misses_are_libcachesims(data, trace):
    reference = pl.read_csv(data / "cache/reference_miss_ratios.csv").filter(trace=trace)
    (path,) = (data / "cache").glob(f"{trace}.*")
    equal_sizes, by = (reference["bytes"] == reference["requests"]).all(), "site" if "iqiyi" in trace else None
    policies = [*EXACT, *EXACT_FOR_EQUAL_SIZES * equal_sizes, "gdsf"]
    rows = twin.cache(path, policies, "1%,5%,20%", score_from="start", by=by, jobs=1)
    reference = reference.filter(pl.col("site").is_not_null() == bool(by)).with_columns(
        pl.col("policy").str.to_lowercase().str.replace("-", ""), each_cache=pl.format("{}%", "percent")
    )
    both = rows.join(reference, on=["policy", "each_cache", *["site"] * bool(by)])
    assert len(both) == len(rows) >= 3 * len(policies)
    for row in both.iter_rows(named=True):
        assert (row["capacity"], row["requests"]) == (row["capacity_right"], row["requests_right"])
        assert row["least_miss_bytes"] <= row["miss_bytes"]
        if row["policy"] == "gdsf":
            assert row["misses"] == pytest.approx(row["misses_right"], rel=0.001, abs=10)
        else:
            assert (row["misses"], row["miss_bytes"]) == (row["misses_right"], row["miss_bytes_right"]), row


def test_a_warm_cache_misses_as_libcachesims(data):
    reference = pl.read_csv(data / "cache/reference_iqiyi_week2.csv").filter(policy="LRU", percent=5)
    log = data / "cache/iqiyi_beijing_5sites.csv.gz"
    rows = twin.cache(log, "lru", "5%", score_from="2015-05-11T00:00+08:00", by="site")
    counts = ["site", "capacity", "requests", "misses"]
    assert rows[counts].rows() == reference[counts].rows()


def test_a_raw_access_log_equals_its_parse(data):
    """The parse has the bytes of each response. The few that were cut short stand for their whole object."""
    sent, whole = pl.read_csv(data / "cache" / "apache_site.csv.gz"), pl.col("size").max().over("obj")
    sent.with_columns(size=pl.when(pl.col("size") < 0.9 * whole).then(whole).otherwise("size")).write_csv("whole.csv")
    raw, parsed = (
        twin.cache(path, "lru,gdsf,tinylfu,belady") for path in (data / "cache" / "apache_combined.log.gz", "whole.csv")
    )
    assert raw.drop("bytes", "byte_miss_ratio").equals(parsed.drop("bytes", "byte_miss_ratio"))
    assert set(raw["bytes"]) == {sent["size"].tail(raw["requests"][0]).sum()}


@pytest.mark.parametrize("zipf", [0.6, 1.0])
def test_lru_agrees_with_ches_approximation(zipf):
    chances = np.arange(1, 5001) ** -zipf
    chances /= chances.sum()
    pl.DataFrame({"object": np.random.default_rng(1).choice(5000, 400_000, p=chances)}).write_parquet("log.parquet")
    for capacity, miss_ratio in twin.cache("log.parquet", "lru", [50, 500, 2000])["capacity", "miss_ratio"].rows():
        stay = brentq(lambda time, held: -np.expm1(-chances * time).sum() - held, 1, 1e7, args=(capacity,))
        assert miss_ratio == pytest.approx(chances @ np.exp(-chances * stay), abs=0.003)

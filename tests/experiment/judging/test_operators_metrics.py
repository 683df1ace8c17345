"""The figures that operators watch."""

import numpy as np
import polars as pl
import pytest

import twin

BASE = {"sessions": 4000, "video": {"duration_s": 60}, "network": {"traces": "3g"}, "viewers": {"model": "population"}}


def test_they_are_those_of_the_sessions():
    result = twin.run(BASE | {"player": {"first_kbps": 3000}, "prices": {"edge_gb": 0.02}})
    sessions, summary = result.sessions, result.summary.row(0, named=True)
    expected = {
        "startup_p95_s": pytest.approx(np.quantile(sessions["startup_s"], 0.95), rel=0.01),
        "exits_before_start": pytest.approx((sessions["played_s"] == 0).mean()),
        "sessions_with_stall": pytest.approx((sessions["stall_count"] > 0).mean()),
        "cost": pytest.approx(0.02 * sessions["bytes"].sum() / 1e9),
    }
    assert {name: summary[name] for name in expected} == expected
    assert all(0 < summary[f"{name}_low"] < summary[name] < summary[f"{name}_high"] for name in expected)


def test_the_percentiles_interval_is_that_of_a_bootstrap_over_traces():
    keys = {"viewers": {"model": "none"}, "video": {"duration_s": 4}, "sweep": {"player.first_kbps": [300, 1100]}}
    result = twin.run(BASE | keys)
    by_trace = [
        [rows["startup_s"].to_numpy() for _, rows in variant.sort("trace").group_by("trace", maintain_order=True)]
        for variant in result.sessions.partition_by("variant")
    ]
    draws = np.random.default_rng(0).integers(len(by_trace[0]), size=(400, len(by_trace[0])))
    low, high = ([np.quantile(np.concatenate([each[i] for i in draw]), 0.95) for draw in draws] for each in by_trace)
    width = pl.col("high") - pl.col("low")
    ours = result.comparison.filter(metric="startup_p95_s").select(width).item()
    assert ours == pytest.approx(2 * 1.96 * np.std(np.subtract(high, low)), rel=0.35)

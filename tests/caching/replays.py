"""Synthetic request logs, and replays of them with a forecast."""

from pathlib import Path

import numpy as np
import polars as pl

from simulator.cdn import POLICIES
from simulator.cdn.policy import link_built_in, new_stores
from simulator.cdn.replay import Sites
from twin.caching import settings
from twin.caching.forecast import Forecast, Guard
from twin.caching.placement import Placement
from twin.caching.replay import Run, replay
from twin.inputs.requests import read_request_log


def steady_requests(count, days=4, sites=3, seed=0):
    """Zipf popularity that never changes, where counting beats recency."""
    random = np.random.default_rng(seed)
    chances = np.arange(1, 2001) ** -0.9
    return pl.DataFrame(
        {
            "time": np.sort(random.uniform(0, days * 86400, count)).round(),
            "object": random.choice(len(chances), count, p=chances / chances.sum()),
            "site": random.integers(sites, size=count),
        }
    )


def as_log(table):
    table.write_parquet("log.parquet")
    return read_request_log(Path("log.parquet"))


def new_run(log, name, capacity, forecast=None, placement=None):
    policy = POLICIES[name]
    stores = new_stores(link_built_in(name, policy), policy.new_own({}), "all", np.full(len(log.sites), capacity))
    return Run(Sites(stores), policy.foresight, placement, Guard(stores, forecast) if name == "predicted" else None)


def new_forecast(log, model="learned"):
    return Forecast(log, settings.Forecast(model=model))


def new_placement(log, name, forecast, **keys):
    return Placement(log, settings.Placement(policy=name, **keys), forecast)


def missed_bytes(log, names, capacities, scored_from=0, forecaster="learned"):
    """[policy, capacity]"""
    forecast = new_forecast(log, forecaster)
    runs = [new_run(log, name, capacity, forecast) for name in names for capacity in capacities]
    replay(log, runs, scored_from, forecast)
    return np.reshape([run.sites.tallies["miss_bytes"].sum() for run in runs], (len(names), -1))

"""`predicted` on real logs, with its default settings."""

import numpy as np
import pytest

from simulator.cdn import POLICIES
from tests.caching.replays import missed_bytes
from twin.inputs.requests import read_request_log


@pytest.mark.parametrize("name", ["apache_site", "cache2k_web07"])
def test_it_misses_no_more_than_lru(data, name):
    log = read_request_log(data / "cache" / f"{name}.csv.gz")
    lru, predicted = missed_bytes(log, ("lru", "predicted"), np.floor(log.distinct_bytes * [0.01, 0.05, 0.2]))
    assert (predicted <= 1.005 * lru).all()


def test_it_saves_more_than_any_policy_without_a_forecast_on_iqiyi(data):
    log = read_request_log(data / "cache" / "iqiyi_beijing_5sites.csv.gz")
    week_two = int(log.read(0, log.requests).time_s.searchsorted(1431273600))
    capacities = np.floor(np.outer([0.01, 0.05, 0.2], log.distinct_bytes))
    rivals = [name for name, policy in POLICIES.items() if not policy.foresight]
    predicted, belady, *others = missed_bytes(log, ("predicted", "belady", *rivals), capacities, week_two)
    best = np.min(others, axis=0)
    assert ((best - predicted) / (best - belady) > 0.1).all()

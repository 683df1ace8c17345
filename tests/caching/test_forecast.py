import numpy as np
import polars as pl
import pytest

import twin
from tests.caching.replays import as_log, missed_bytes, new_forecast, new_placement, new_run, steady_requests
from twin.caching.replay import replay

BOTH = ("lru", "predicted")


@pytest.mark.parametrize("dropped", [(), ("time", "site")])
def test_it_beats_recency_where_popularity_is_steady(dropped):
    lru, predicted = missed_bytes(as_log(steady_requests(15_000).drop(dropped)), BOTH, [50])
    assert predicted < 0.93 * lru


@pytest.mark.parametrize("forecaster", ["decayed", "recent-median"])
def test_a_rate_of_requests_can_lead(forecaster):
    lru, predicted = missed_bytes(as_log(steady_requests(15_000)), BOTH, [50], forecaster=forecaster)
    assert predicted < 0.95 * lru


@pytest.mark.parametrize("forecaster", ["learned", "decayed", "last-value"])
def test_later_requests_change_no_earlier_decision(forecaster):
    def decisions(table):
        log = as_log(table)
        forecast, steps = new_forecast(log, forecaster), []
        run = new_run(log, "predicted", 50, forecast, new_placement(log, "predicted", forecast))
        serve = run.sites.serve

        def recorded(requests, score):
            serve(requests, score)
            entries = run.sites.caches.entries
            steps.append(
                (forecast.latest[: len(score)].tolist(), entries["key"][entries["stored"]].tolist(), run.trusts)
            )

        run.sites.serve = recorded
        replay(log, [run], 10_100, forecast)
        return np.split(np.array(steps, object), [np.cumsum([len(step[0]) for step in steps]).searchsorted(10_100) + 1])

    table = steady_requests(12_000)
    other = steady_requests(3_000, seed=1).with_columns(pl.col("object") + 900, pl.col("time") + table["time"][10_100])
    (before, after), (before_other, after_other) = decisions(table), decisions(pl.concat([table[:10_100], other]))
    assert before[-1][2], "the forecast was in charge"
    assert before.tolist() == before_other.tolist()
    assert after[0][0] != after_other[0][0]


def test_a_misleading_forecast_costs_nothing(monkeypatch):
    monkeypatch.setattr("twin.caching.forecast.learned.Learned.scores", lambda _, __, rows: -rows[:, 0].astype(float))
    table = steady_requests(6_000).with_columns(size=1 + pl.col("object") % 7)
    lru, predicted = missed_bytes(as_log(table), BOTH, [5, 300])
    assert predicted.tolist() == lru.tolist()


def test_it_returns_to_recency_when_the_forecast_goes_wrong(monkeypatch):
    def hits(model, objects, rows):
        return rows[:, 0].astype(float) * (1 if model.past.now < 8_000 else -1)

    monkeypatch.setattr("twin.caching.forecast.learned.Learned.scores", hits)
    monkeypatch.setattr("twin.caching.forecast.learned.Learned._train", lambda _: None)
    log = as_log(steady_requests(20_000))
    assert np.diff(missed_bytes(log, BOTH, [50], 15_000), axis=0) == 0


@pytest.mark.parametrize("count", [1, 2, 124, 126, 800])
def test_a_tiny_log_is_served_as_lru(count):
    lru, predicted = missed_bytes(as_log(steady_requests(count)), BOTH, [0, 3])
    assert predicted.tolist() == lru.tolist()


def test_no_label_reaches_into_a_hole(monkeypatch):
    def cases(hole_s):
        log = as_log(steady_requests(8_000).with_columns(pl.col("time") + hole_s * (pl.int_range(8_000) >= 4_200)))
        forecast = new_forecast(log)
        replay(log, [new_run(log, "predicted", 50, forecast)], 0, forecast)
        return forecast.past.last_hole, len(forecast.model.cases)

    (no_hole, whole), (hole, broken) = cases(0), cases(2 * 86400)
    assert (no_hole, hole) == (-1, 4_200)
    assert 0 < broken <= whole - 3


def test_a_forecaster_that_cannot_work_is_refused():
    log = as_log(steady_requests(100, days=1))
    with pytest.raises(twin.TwinError, match="span 2 days"):
        twin.cache(log.path, forecaster="arima")
    with pytest.raises(twin.TwinError, match="Did you mean `arima`"):
        twin.cache(log.path, forecaster="arma")


@pytest.mark.parametrize("at_home", [0, 0.8])
def test_decayed_counts_give_each_sites_daily_rate(at_home):
    """Ten objects have 300 requests a day each. That share of them is at the object's home site."""
    random = np.random.default_rng(0)
    key = random.integers(10, size=30_000)
    site = np.where(random.random(len(key)) < at_home, key % 3, random.integers(3, size=len(key)))
    log = as_log(pl.DataFrame({"time": 28.8 * np.arange(len(key)), "object": key, "site": site}))
    forecast = new_forecast(log, "decayed")
    replay(log, [new_run(log, "predicted", 5, forecast)], 0, forecast)
    expected = 300 * (at_home * np.array([0, 0, 1]) + (1 - at_home) / 3)
    assert np.sort(forecast.hits(np.arange(10), 86_400)).mean(axis=0) == pytest.approx(expected, rel=0.1)

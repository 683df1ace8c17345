import numpy as np
import polars as pl
import pytest

from simulator.errors import TwinError
from tests.storage.replays import as_log, missed_bytes, new_run, steady_requests
from twin.storage.log_forecast import LogForecast
from twin.storage.log_placement import LogPlacement
from twin.storage.replay import replay

BOTH = ("lru", "predicted")


@pytest.mark.parametrize("dropped", [(), ("time", "site")])
def test_it_beats_recency_where_popularity_is_steady(dropped):
    lru, predicted = missed_bytes(as_log(steady_requests(15_000).drop(dropped)), BOTH, [50])
    assert predicted < 0.93 * lru


def test_a_view_forecaster_can_lead():
    lru, predicted = missed_bytes(as_log(steady_requests(15_000)), BOTH, [50], forecaster="recent-median")
    assert predicted < 0.95 * lru


@pytest.mark.parametrize("forecaster", ["learned", "last-value"])
def test_later_requests_change_no_earlier_decision(forecaster):
    def decisions(table):
        log = as_log(table)
        forecast, steps = LogForecast(log, forecaster), []
        run = new_run(log, "predicted", 50, forecast, LogPlacement(log, "predicted", forecast))
        serve = run.sites.serve

        def recorded(requests, score):
            serve(requests, score)
            steps.append((score.tolist(), run.sites.stored().key.tolist(), run.sites.follows_forecast))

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
    monkeypatch.setattr("twin.storage.log_forecast.learned.Learned.hits", lambda _, __, rows: -rows[:, 0].astype(float))
    table = steady_requests(6_000).with_columns(size=1 + pl.col("object") % 7)
    lru, predicted = missed_bytes(as_log(table), BOTH, [5, 300])
    assert predicted.tolist() == lru.tolist()


def test_it_returns_to_recency_when_the_forecast_goes_wrong(monkeypatch):
    def hits(model, objects, rows):
        return rows[:, 0].astype(float) * (1 if model.past.now < 8_000 else -1)

    monkeypatch.setattr("twin.storage.log_forecast.learned.Learned.hits", hits)
    monkeypatch.setattr("twin.storage.log_forecast.learned.Learned._train", lambda _: None)
    log = as_log(steady_requests(20_000))
    assert np.diff(missed_bytes(log, BOTH, [50], 15_000), axis=0) == 0


@pytest.mark.parametrize("count", [1, 2, 499, 501, 1200])
def test_a_tiny_log_is_served_as_lru(count):
    lru, predicted = missed_bytes(as_log(steady_requests(count)), BOTH, [0, 3])
    assert predicted.tolist() == lru.tolist()


def test_no_label_reaches_into_a_hole(monkeypatch):
    def cases(hole_s):
        log = as_log(steady_requests(8_000).with_columns(pl.col("time") + hole_s * (pl.int_range(8_000) >= 4_200)))
        forecast = LogForecast(log)
        replay(log, [new_run(log, "predicted", 50, forecast)], 0, forecast)
        return forecast.past.last_hole, len(forecast.model.cases)

    (no_hole, whole), (hole, broken) = cases(0), cases(2 * 86400)
    assert (no_hole, hole) == (-1, 4_200)
    assert 0 < broken <= whole - 3


def test_a_forecaster_that_cannot_work_is_refused():
    log = as_log(steady_requests(100, days=1))
    with pytest.raises(TwinError, match="span 2 days"):
        LogForecast(log, "arima")
    with pytest.raises(TwinError, match="Did you mean `arima`"):
        LogForecast(log, "arma")

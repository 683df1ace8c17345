from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter
from statsmodels.tsa import stattools
from statsmodels.tsa.arima.model import ARIMA

from twin.demand.arima import ORDERS, fit_arma, forecast_arima, kpss
from twin.demand.model import Saved, restoring
from twin.demand.views import DEFAULT, MODELS, morlet
from twin.demand.views.backtest import replay, score
from twin.demand.views.panel import Forecast, Panel
from twin.demand.views.wavelet import most_correlated, most_similar
from twin.saved.folders import add_to_model


def panel_of(views, **others):
    views = np.array(views, float)
    return Panel(np.arange(len(views)).astype(str), views, **others)


def fading(videos, steps, cycle=7, step_days=1.0):
    random, ages = np.random.default_rng(1), np.arange(1, steps + 1)
    rates = random.lognormal(7, 1, (videos, 1)) * (1 + ages * step_days) ** -random.uniform(0.5, 1, (videos, 1))
    rates = rates * (1 + 0.3 * np.sin(2 * np.pi * ages / cycle)) * random.lognormal(0, 0.1, rates.shape)
    return panel_of(random.poisson(rates), step_days=step_days)


def enough_for(name):
    return fading(2 if name == "arima" else 14, 44)


def predict(name, panel, steps):
    return MODELS[name]().fit(panel).predict(panel, steps)


@pytest.mark.parametrize("name", MODELS)
def test_data_after_the_origin_changes_nothing(name):
    panel = enough_for(name)
    panel = replace(panel, driver=panel.views // 50)
    later = np.where(np.arange(panel.steps) >= 30, 9, 1)
    changed = replace(panel, views=panel.views * later, driver=panel.driver * later)
    first, second = (replay(MODELS[name](), each, 30, 14, 14) for each in (panel, changed))
    np.testing.assert_equal(vars(first), vars(second))


@pytest.mark.parametrize("steps", [1, 2, 5, 14, 30])
@pytest.mark.parametrize("name", MODELS)
def test_awkward_series_give_sane_forecasts(name, steps):
    ages = np.arange(30)
    awkward = [0 * ages, 2.0**ages, 1e9 * (ages == 29), 1e9 * (ages == 0), 1e6 * (ages % 2), np.nan * ages]
    awkward += [np.where(ages < 28, np.nan, 50), np.where(ages % 3, np.nan, 50)]
    panel = panel_of(np.vstack([awkward, fading(0 if name == "arima" else 12, 30).views])[:, -steps:])
    ahead = predict(name, panel, 60)
    assert ahead.mean.shape == (len(panel.videos), 60)
    assert np.isfinite(ahead.high).all()
    assert ((ahead.low >= 0) & (ahead.low <= ahead.mean + 1e-6) & (ahead.mean <= ahead.high + 1e-6)).all()
    assert (ahead.mean <= 3 * np.nan_to_num(panel.views).max(axis=1, keepdims=True)).all()


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_forecasts_the_same(name, tmp_path):
    panel = enough_for(name)
    model = MODELS[name]().fit(panel.until(40))
    add_to_model(tmp_path, Saved("views", name, model.state()).files())
    with restoring(tmp_path, "views") as saved:
        restored = MODELS[name].restore(saved.state)
    np.testing.assert_equal(vars(restored.predict(panel, 5)), vars(model.predict(panel, 5)))


@pytest.mark.parametrize(("cycle", "step_days", "origin"), [(7, 1, 42), (24, 1 / 24, 120)])
def test_the_default_learns_decay_and_cycle(cycle, step_days, origin):
    panel = fading(150, origin + 2 * cycle, cycle, step_days)
    ours, *simple = (
        score(predict(name, panel.until(origin), 2 * cycle), panel, origin)
        for name in (DEFAULT, "last-value", "seasonal-naive")
    )
    assert ours["wape"] < 0.8 * min(each["wape"] for each in simple)
    assert 0.7 < ours["coverage"] < 0.92


def test_simple_models_bridge_gaps():
    panel = panel_of([[9, 1, 2, 3, np.nan, 5, 6, 7], [*[np.nan] * 6, 8, 4]])
    assert predict("last-value", panel, 2).mean.tolist() == [[7, 7], [4, 4]]
    assert predict("seasonal-naive", panel, 8).mean.tolist() == [[1, 2, 3, 3, 5, 6, 7, 1], [4] * 8]


def test_grey_continues_an_exponential():
    views = 1000 * 0.95 ** np.arange(30)
    np.testing.assert_allclose(predict("grey", panel_of([views[:20]]), 10).mean[0], views[20:], rtol=0.002)


def test_arima_returns_to_the_mean_of_an_autoregression():
    random, series = np.random.default_rng(0), [100.0]
    for _ in range(300):
        series.append(100 + 0.6 * (series[-1] - 100) + random.normal(0, 5))
    np.testing.assert_allclose(forecast_arima([*series, 120], 10), 100 + 20 * 0.6 ** np.arange(1, 11), atol=2.5)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("p", "q"), ORDERS)
@pytest.mark.parametrize("has_mean", [True, False])
def test_arima_fits_as_statsmodels_does(p, q, has_mean):
    values = lfilter([1, 0.4], [1, -0.5], np.random.default_rng(1).normal(size=60)) + 3 * has_mean
    theirs = ARIMA(values, order=(p, 0, q), trend="c" if has_mean else "n").fit()
    deviance, mean, ar, following = fit_arma(values, p, q, has_mean)
    assert deviance + 60 * (1 + np.log(2 * np.pi / 60)) == pytest.approx(-2 * theirs.llf, abs=1e-3)
    np.testing.assert_allclose(mean + following * ar ** np.arange(5), theirs.forecast(5), atol=1e-3)
    assert kpss(values) == pytest.approx(stattools.kpss(values, nlags=1)[0])


def test_the_wavelet_gradient_matches_finite_differences():
    random = np.random.default_rng(0)
    network = morlet.new_networks(1)[0] + random.normal(0, 0.1, (7, 13))
    inputs, targets = random.normal(size=(5, 4)), random.normal(size=(5, 7))

    def error(at, gradient):
        return morlet.error_and_gradient(at, inputs, targets, gradient, np.empty((7, 3)), np.empty(7))

    gradient, spare = np.empty((2, 7, 13))
    error(network, gradient)
    nudges = 1e-6 * np.eye(network.size).reshape(-1, 7, 13)
    numeric = [(error(network + nudge, spare) - error(network - nudge, spare)) / 2e-6 for nudge in nudges]
    np.testing.assert_allclose(gradient.ravel(), numeric, atol=1e-7)


def test_the_wavelet_network_learns_a_cycle_from_related_videos():
    panel = panel_of(1000 * (2 + np.sin(2 * np.pi * (np.arange(63) + np.arange(6)[:, None]) / 7)))
    ours, flat = (score(predict(name, panel.until(56), 7), panel, 56)["wape"] for name in ("wavelet", "recent-median"))
    assert ours < flat / 2


def test_related_videos_are_alike_and_lead_by_a_week():
    random = np.random.default_rng(0)
    attributes = np.repeat(np.eye(2), 13, axis=0) + random.uniform(0, 0.1, (26, 2))
    similar = most_similar(attributes)
    assert sorted(similar[0]) == list(range(1, 13))
    series = random.normal(size=(26, 40))
    series[[2, 5, 7, 11, 20], :-7] = series[0, 7:]
    related, correlations = most_correlated(series[:, 7:], series[:, :-7], similar)
    assert (sorted(related[0]), correlations[0]) == ([2, 5, 7, 11], pytest.approx(1))


@pytest.mark.parametrize("age", [2, 5, 14])
def test_a_new_video_follows_older_ones_through_their_life_and_their_week(age):
    week, born = np.resize([1, 1, 1, 1, 1.3, 2, 1.8], 77), np.r_[70 - age, 2 * np.arange(20)]
    ages = np.arange(77) - born[:, None]
    panel = panel_of(np.where(ages >= 0, 50_000 * week / (1 + np.abs(ages)) ** 0.7, np.nan))
    forecast, related = MODELS["wavelet"]().explain(panel.until(70), 7)
    assert forecast.mean[0] == pytest.approx(panel.views[0, 70:], rel=0.1)
    assert len(own := related.filter(video="0")) == 4
    assert own["correlation"].null_count() == 4 if age == 2 else own["correlation"].min() > 0.95


def test_scores_skip_gaps_and_rolling_sees_each_period():
    panel = panel_of([[5, 10, np.nan], [5, 20, 20]])
    tens = np.full((2, 2), 10.0)
    scores = score(Forecast(tens, tens - 1, tens + 1), panel, 1)
    assert scores == pytest.approx({"wape": 0.4, "total_wape": 0.4, "median_ape": 0.25, "coverage": 1 / 3})
    assert replay(MODELS["last-value"](), panel, 1, 2, 1).mean.tolist() == [[5, 10], [5, 20]]

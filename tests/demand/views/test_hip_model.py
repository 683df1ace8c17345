from dataclasses import replace

import numpy as np
import pytest

from simulator.errors import TwinError
from tests.demand.views.hip_worlds import bursts, hip_views, panel_of, simulated_service
from twin.demand.model import Saved, restoring
from twin.demand.views import MODELS
from twin.demand.views.hip import Hip
from twin.demand.views.hip_studies import parameter_spread, restarts, training_sweep
from twin.saved.folders import add_to_model


@pytest.fixture(scope="module")
def exact():
    driver = bursts(4, 90)
    return panel_of([hip_views(row) for row in driver], driver=driver)


def test_known_parameters_and_scores_are_recovered_through_gaps(exact):
    views = exact.views.copy()
    views[:, 20:30] = np.nan
    fits = MODELS["hip"]().fit(replace(exact, views=views)).state().tables["videos"]
    known = {"mu": 20, "gamma": 3000, "eta": 50, "theta": 1.5, "c": 1, "endogenous": 2.5, "viral": 50}
    for name, value in known.items():
        np.testing.assert_allclose(fits[name], value, rtol=0.01, err_msg=name)


def test_a_known_future_driver_gives_the_true_curve(exact):
    past = exact.until(60)
    forecast = Hip(anchored=False).fit(past).predict(past, 30, exact.driver[:, 60:])
    np.testing.assert_allclose(forecast.mean, exact.views[:, 60:], rtol=1e-3)
    with pytest.raises(TwinError, match="future_driver"):
        Hip().fit(past).predict(past, 5, exact.driver[:, 60:])


def test_a_curve_without_a_driver_is_continued():
    whole = panel_of([hip_views(np.zeros(60), gamma=1e5, branching=0.9)])
    past = whole.until(30)
    np.testing.assert_allclose(Hip().fit(past).predict(past, 30).mean, whole.views[:, 30:], rtol=0.01)


def test_data_after_the_origin_changes_nothing(exact):
    later = np.where(np.arange(90) >= 60, 1000, 1)
    pasts = exact.until(60), replace(exact, views=exact.views * later, driver=exact.driver * later).until(60)
    first, second = (vars(Hip().fit(past).predict(past, 30)) for past in pasts)
    np.testing.assert_equal(first, second)
    np.testing.assert_equal(Hip().fit(exact).predict(pasts[0], 30).mean, first["mean"])  # nor does a later fit


def test_the_follower_mark_is_recovered_and_sets_young_videos_branching():
    followers, driver = np.geomspace(100, 1e6, 20), bursts(22, 60)
    branchings = 0.1 * followers**0.15
    views = [hip_views(row, branching=branching) for row, branching in zip(driver, branchings, strict=False)]
    young = np.r_[np.full(57, np.nan), 900, 500, 300]
    model = Hip().fit(panel_of([*views, young, young], driver=driver, followers=np.r_[followers, 100, 1e6]))
    assert model.mark["beta"] == pytest.approx(0.15, abs=0.005)
    np.testing.assert_allclose(model.videos["branching"][-2:], branchings[[0, -1]], rtol=0.02)


def test_a_saved_model_forecasts_alike_and_follows_later_data(exact, tmp_path):
    past = exact.until(60)
    model = Hip().fit(past)
    add_to_model(tmp_path, Saved("views", "hip", model.state()).files())
    with restoring(tmp_path, "views") as saved:
        loaded = Hip.restore(saved.state)
    np.testing.assert_equal(vars(loaded.predict(past, 9)), vars(model.predict(past, 9)))
    np.testing.assert_equal(loaded.predict(exact, 9).mean, Hip().fit(exact).predict(exact, 9).mean)


@pytest.mark.parametrize("anchored", [True, False])
@pytest.mark.parametrize("steps", [1, 2, 3, 8, 40])
def test_awkward_series_give_bounded_forecasts(anchored, steps):
    days = np.arange(steps)
    rows = [2.0**days, 0 * days, days * np.nan, 1e12 * (days == steps - 1), np.where(days % 3, np.nan, 5), days]
    for driver in (None, np.array(rows[::-1], float)):
        panel = panel_of(rows, driver=driver)
        forecast = Hip(anchored).fit(panel).predict(panel, 1500)
        assert np.isfinite(forecast.high).all()
        assert ((forecast.low >= 0) & (forecast.low <= forecast.mean) & (forecast.mean <= forecast.high)).all()
        assert (forecast.mean.max(axis=1) <= 10 * np.nan_to_num(panel.views).max(axis=1)).all()


@pytest.mark.parametrize("days", [1, 4, 14])
def test_short_histories_find_the_simulators_hits(days):
    whole = simulated_service(15)
    past = whole.until(days)
    hits = np.argsort(-Hip().fit(past).predict(past, 1).mean[:, 0])[:100]
    actual = np.where(np.isfinite(past.views[:, -1]), whole.views[:, days], 0)
    assert actual[hits].sum() > 0.9 * np.sort(actual)[-100:].sum()


def test_more_training_helps_on_noisy_views():
    driver = bursts(30, 50)
    views = np.random.default_rng(1).poisson([hip_views(row) for row in driver])
    sweep = training_sweep(panel_of(views, driver=driver))
    assert sweep["steps"].to_list() == [10, 15, 20, 25]
    assert sweep["paper"][-1] < sweep["paper"][0] < sweep["forecast"][0]


def test_restarts_agree_on_the_scores_but_not_on_the_kernel():
    driver = bursts(5, 60)
    views = np.random.default_rng(1).poisson([hip_views(row, theta=20, c=5) for row in driver])
    spread = dict(parameter_spread(restarts(panel_of(views, driver=driver))).select("parameter", "median").rows())
    assert spread["viral"] < 1.05
    assert spread["C"] > 100

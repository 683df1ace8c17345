import json

import numpy as np
import polars as pl
import pytest
from scipy.optimize import approx_fprime

from tests.demand.uploads.worlds import START, hawkes_days, history_of
from twin.demand.model import State
from twin.demand.uploads.attribution import attribute, with_usual_popularity
from twin.demand.uploads.backtest import choose_origins, forecast_cases
from twin.demand.uploads.futures import expected_counts, sampled_counts
from twin.demand.uploads.genres import find_genres
from twin.demand.uploads.hawkes import MOST_FOR_BURSTS, GenreHawkes, TrendHawkes
from twin.demand.uploads.history import Horizon
from twin.demand.uploads.likelihood import Events, fit_hawkes, log_likelihood
from twin.demand.uploads.models import MODELS
from twin.demand.uploads.summary import summarise


def steady(length, rate=20, branching=0.5, decay=8, seed=0):
    return hawkes_days(np.random.default_rng(seed), np.full(24 * length, rate), branching, decay)


def test_the_likelihood_and_its_derivatives_match_the_plain_formula():
    days = steady(10)
    events = Events(days, 10.0, np.random.default_rng(1).uniform(0.5, 1.5, len(days)))
    point, ages = np.array([15, 0.4, np.log(5)]), days[:, None] - days
    intensity = 15 * events.shape + 2 * (np.exp(-5 * np.abs(ages)) * (ages > 0)).sum(axis=1)
    value, slope, curvature = log_likelihood(events, point)
    assert value == pytest.approx(np.log(intensity).sum() - 150 - 0.4 * (1 - np.exp(-5 * (10 - days))).sum())
    assert slope == pytest.approx(approx_fprime(point, lambda at: log_likelihood(events, at)[0], 1e-7), rel=1e-3)
    assert -curvature == pytest.approx(approx_fprime(point, lambda at: log_likelihood(events, at)[1], 1e-7), rel=1e-3)


@pytest.mark.parametrize(("length", "truth"), [(100, (20, 0.5, 8)), (2000, (5, 0.8, 1)), (60, (50, 0.3, 500))])
def test_known_parameters_are_recovered_with_honest_standard_errors(length, truth):
    misses = []
    for seed in range(25):
        days = steady(length, *truth, seed=seed)
        values, errors, _ = fit_hawkes(Events(days, float(length), np.ones(len(days))), 1e-5, 100)
        misses.append((values - truth) / errors)
    assert np.abs(np.mean(misses, axis=0)).max() < 0.7
    assert np.std(misses, axis=0) == pytest.approx(np.ones(3), abs=0.4)


def test_the_default_tells_a_trend_and_a_cycle_from_excitation():
    hours = np.arange(24 * 60)
    background = (100 + hours / 12) * (1 + 0.8 * np.cos(2 * np.pi * hours / 24))
    histories = [history_of([hawkes_days(np.random.default_rng(seed), background, 0.3, 30)], 60) for seed in range(3)]
    ours, papers = (
        pl.concat(summarise(model().fit(history), history) for history in histories).mean().row(0, named=True)
        for model in (TrendHawkes, GenreHawkes)
    )
    assert ours["branching"] == pytest.approx(0.3, abs=0.08) and papers["branching"] > 0.6
    assert ours["uploads_per_day"] == pytest.approx(220 / 0.7, rel=0.07)
    assert ours["aic"] < papers["aic"] and ours["ks_p"] > 0.01


def test_the_interval_allows_for_growth_that_goes_on():
    rates, held = 20 * 1.007 ** np.arange(114), []
    for seed in range(10):
        history = history_of([hawkes_days(np.random.default_rng(seed), rates[:84].repeat(24), 0, 1)], 84)
        paths = MODELS["trend-hawkes"]().fit(history).predict(history, Horizon(30, 200)).paths
        held.append(np.quantile(paths.sum(axis=(1, 2)), 0.9) > rates[84:].sum())
    assert sum(held) >= 8


def test_time_rescaling_rejects_a_regular_schedule():
    history = history_of([np.arange(0.05, 30, 0.1)], 30)
    assert summarise(GenreHawkes().fit(history), history)["ks_p"][0] < 1e-6


@pytest.mark.parametrize("rate", [10.0, 5000.0])
def test_paths_have_the_mean_and_variance_of_the_process(rate):
    counts = sampled_counts(np.full((600, 10), rate), 0.5, 4.0, 8 * rate, np.random.default_rng(0))
    expected = expected_counts(np.full(10, rate), 0.5, 4.0, 8 * rate)
    assert expected.sum() == pytest.approx(20 * rate + 7 * rate / 2)
    assert counts.mean(axis=0) == pytest.approx(expected, rel=0.06)
    assert counts.sum(axis=1).var() == pytest.approx(expected.sum() / 0.5**2, rel=0.25)


@pytest.mark.parametrize("name", MODELS)
def test_no_model_sees_past_the_origin(name):
    days = steady(30).round()[50:-50]  # dates alone, while the changed future has clock times
    changed = np.concatenate([days[days < 20], 20 + steady(10, 200)])
    first, second = (forecast_cases(history_of([each], 30, 1), [name], [15], [20], 7) for each in (days, changed))
    assert first.drop("actual").equals(second.drop("actual")) and first["actual"][0] < second["actual"][0]


HARD = {
    "empty": np.array([]),
    "one upload": np.array([14.9]),
    "one instant": np.full(500, 14.99),
    "dates alone": np.floor(steady(15)),
    "doubling daily": np.log2(np.arange(1, 2**15, 8)),
    "stopped": steady(5),
}


@pytest.mark.parametrize("name", MODELS)
def test_forecasts_stay_finite_and_bounded_and_survive_saving(name):
    for days in HARD.values():
        history = history_of([days, np.array([])], 15, 1)
        model = MODELS[name]().fit(history)
        expected, paths = model.predict(history, Horizon(60, 10))
        assert np.isfinite(paths).all() and paths.min() >= 0
        assert expected.min() >= 0 and expected.max() <= 5 * history.counts.max() + 1e-6
        restored = MODELS[name].restore(State(json.loads(json.dumps(model.state().values, allow_nan=False))))
        assert np.array_equal(restored.predict(history, Horizon(60)).expected, expected)


def test_ties_do_not_become_the_kernel():
    history = history_of([np.repeat(steady(30, branching=0), 2)], 30, 1)
    assert GenreHawkes().fit(history).values[0, 2] == pytest.approx(24)


def test_an_imported_archive_is_not_expected_again():
    def forecast(archived, seed):
        history = history_of([np.concatenate([steady(30, seed=seed), 20 + np.linspace(0, 0.5, archived)])], 30, 1)
        return TrendHawkes().fit(history).predict(history, Horizon(14)).expected.mean()

    with_archive, without = (np.mean([forecast(archived, seed) for seed in range(4)]) for archived in (20_000, 0))
    assert with_archive == pytest.approx(MOST_FOR_BURSTS * without, rel=0.3)  # the log's mean is 17 times as high


def test_attribution_matches_the_sum_over_all_pairs():
    days, rng = steady(8), np.random.default_rng(0)
    rows = pl.DataFrame(
        {"uploader": rng.integers(9, size=len(days)), "popularity": rng.integers(9, size=len(days)) / 1}
    )
    who, views = rows["uploader"].to_numpy(), rows["popularity"].to_numpy()
    earlier, own = days[:, None] > days, who[:, None] == who
    popular = views > ((earlier & own) @ views / np.maximum((earlier & own).sum(axis=1), 1))[:, None]
    kernel = 4 * np.exp(-8 * np.abs(days[:, None] - days)) * earlier
    intensity = 20 + kernel.sum(axis=1)
    chances = kernel / intensity[:, None]
    wanted = [chances[pairs].sum() / chances.sum() for pairs in (own, popular, own & popular, ~own & ~popular)]
    assert list(attribute(with_usual_popularity(rows), days, intensity, 8.0).values()) == pytest.approx(wanted)


def test_weak_edges_are_pruned_and_one_giant_component_gives_way_to_first_tags():
    tags = pl.Series([["cat", "pet"]] * 30 + [["pet", "dog"]] * 20 + [["war", "news"]] * 40 + [["news", "cat"], []])
    found = find_genres(tags)
    assert found.names == ("pet", "news", "other") and found.of(tags)[[0, 30, 50, -1]].to_list() == [0, 0, 1, 2]
    assert find_genres(tags, threshold=1).names == ("pet", "other")
    assert find_genres(pl.Series([["cat", "fun"]] * 30 + [["dog", "fun"]] * 30)).names == ("cat", "dog")


def test_origins_leave_room_for_training_and_testing():
    assert choose_origins(52, 30, 14) == [30, 34, 38] and choose_origins(43, 30, 14) == []
    assert len(choose_origins(3000, 30, 14)) == 8
    assert history_of([steady(9)], 9).window(START + 5, 30).length == 5

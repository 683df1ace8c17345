from datetime import datetime

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn import metrics

from tests.demand.releases.catalogues import synthetic_titles
from twin.demand.releases import hot_chances
from twin.demand.releases.backtest import make_folds, make_trials
from twin.demand.releases.calibrated import platt_line
from twin.demand.releases.columns import screen
from twin.demand.releases.features import earlier_works
from twin.demand.releases.hybrid import Hybrid
from twin.demand.releases.scores import measures
from twin.demand.releases.standing import ranked

TITLES = synthetic_titles()


def test_outcomes_after_the_origin_change_nothing():
    origin, titles = datetime(2021, 7, 1), synthetic_titles(120)  # within a cohort
    changed = titles.with_columns(
        views=pl.when(pl.col("release") < origin).then("views").otherwise(1e9 / pl.col("views"))
    )
    (first,), (second,) = (make_folds(frame, [origin]) for frame in (titles, changed))
    assert (first.hot != second.hot).any()
    for trial in make_trials([first], (), None):
        ours, theirs = first.call(trial), second.call(trial)
        assert np.array_equal(ours.chance, theirs.chance) and np.array_equal(ours.called, theirs.called)


def test_chances_are_sharp_and_calibrated_on_a_few_weeks():
    leads, excesses = [], []
    for seed in range(3):
        titles = synthetic_titles(2000, days=21, seed=seed)
        known, coming, hot = titles[:1500], titles[1500:].drop("views"), ranked(titles)["hot"][1500:].to_numpy()
        chances = hot_chances(known, coming)
        by_genre = metrics.average_precision_score(hot, coming["genre"].rank())  # the strongest single cause
        leads.append(metrics.average_precision_score(hot, chances) - by_genre)
        excesses.append(chances.mean() - hot.mean())
    assert np.mean(leads) > 0.1
    assert np.mean(excesses) == pytest.approx(0, abs=0.04)


@pytest.mark.parametrize("count", [0, 1, 9, 10, 25])
@pytest.mark.parametrize("same", [{}, {"release": datetime(2016, 1, 1), "series": None, "views": 0, "title": 7}])
def test_few_or_identical_titles_still_give_chances(count, same):
    titles = TITLES.with_columns(**{name: pl.lit(value) for name, value in same.items()})
    known, coming = titles[:count], titles[-4:].drop("views")
    for chances in (hot_chances(known, coming), Hybrid().fit(known).predict(known, coming)):
        assert len(chances) == 4 and ((chances >= 0) & (chances <= 1)).all()


def test_only_earlier_works_count():
    known = TITLES[:3].with_columns(series=pl.Series(["a", "a", None]), views=pl.Series([5, 7, 9]))
    assert earlier_works(known, known)["earlier views"].to_list() == [None, pytest.approx(np.log(6)), None]


def test_each_window_governs_its_own_titles():
    known, coming = TITLES[:300], TITLES[300:]
    whole, short = (Hybrid(windows_days=(9000, days)).fit(known) for days in (9000, 500))
    inputs = whole.encoder.encode(known, coming)
    assert np.array_equal(whole._log_odds(inputs) == short._log_odds(inputs), inputs.sequel)


def test_calibration_recovers_a_known_line():
    random = np.random.default_rng(0)
    scores = random.normal(0, 2, 20000)
    assert platt_line(scores, random.random(20000) < expit(0.5 * scores - 1)) == pytest.approx([0.5, -1], abs=0.05)


def test_measures_match_scikit_learn():
    random = np.random.default_rng(0)
    chance, weights = np.sort(random.random(300).round(1))[::-1], random.integers(3, size=300).astype(float)
    hot, called = random.random(300) < chance, chance > 0.6
    expected = metrics.precision_recall_fscore_support(hot, called, average="binary", sample_weight=weights)[:3]
    average = metrics.average_precision_score(hot, chance, sample_weight=weights)
    assert measures(hot, chance, called, weights) == pytest.approx([*expected, average])


def test_ids_and_outcomes_are_refused_unless_trusted():
    hot = ranked(TITLES)["hot"]
    titles = TITLES.with_row_index("n").with_columns(
        code=pl.format("x{}", "n"),
        fans=pl.col("views") // 7,
        likes=pl.col("minutes"),
        shelf=hot.cast(pl.String),
        flag=hot.cast(pl.Int8),
    )
    kinds, refused = screen(titles, titles.with_columns(cast=None))
    assert kinds == {"title": "text", "genre": "category", "minutes": "number"}
    assert set(refused) == {"n", "code", "fans", "likes", "shelf", "flag", "cast"}
    assert "fans" in screen(titles, titles, ["fans"])[0]

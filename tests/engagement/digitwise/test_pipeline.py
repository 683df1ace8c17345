import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from simulator.errors import TwinError
from twin.engagement.digitwise import Options, backtest_digitwise, fit_digitwise, load_digitwise
from twin.engagement.digitwise.predictors import Network
from twin.engagement.digitwise.search import RANGES, fit_regressor, halving_search
from twin.inputs.logs.log import Batch

QUICK = Options(search=False, first_s=8)


@pytest.mark.parametrize("choice", [{}, {"sensitivity": "permutation"}, {"architecture": "mlp"}])
def test_twins_find_what_each_viewer_minds_and_survive_saving(train, later, choice, tmp_path):
    options = replace(QUICK, first_s=None, **choice)
    model = fit_digitwise(Batch(train.views, None), options=options)
    minds_waiting = model.sensitivities["startup_s"] > model.sensitivities["mean_bitrate_kbps"]
    assert minds_waiting.to_list() == [True, False] * 4
    personal, plain = (
        np.abs(model.predict(later, sensitivities=use) - later.views["watch_share"].to_numpy()).mean()
        for use in (True, False)
    )
    assert personal < plain / 2
    model.save(tmp_path)
    assert all(file.name.startswith(("digitwise", "twin-manifest")) for file in tmp_path.iterdir())
    np.testing.assert_array_equal(load_digitwise(tmp_path).predict(later), model.predict(later))


def test_the_saved_network_computes_what_scikit_learn_does():
    rows = np.random.default_rng(0).normal(size=(50, 3)) * 100
    regressor = fit_regressor(rows, rows[:, 0] / 100, "unified", replace(QUICK, architecture="mlp"))
    np.testing.assert_allclose(Network.of(regressor).predict(rows), regressor.predict(rows))


def test_the_search_halves_its_candidates():
    rows = np.random.default_rng(0).random((80, 2))
    regressor = fit_regressor(rows, rows[:, 0], "twin", QUICK)
    search = halving_search(regressor, RANGES["xgboost", "twin"], 80, Options()).fit(rows, rows[:, 0])
    assert (search.n_candidates_, search.n_resources_) == ([8, 4, 2], [20, 40, 80])


def test_a_searched_fit_repeats_exactly_and_reports_progress(train, later):
    few, calls = Batch(train.views.filter(pl.col("viewer") < "2"), train.events), []
    options = Options(first_s=8, benchmark=False, jobs=1)
    first, second = (fit_digitwise(few, (), options, lambda *call: calls.append(call)) for _ in range(2))
    np.testing.assert_array_equal(first.predict(later), second.predict(later))
    assert calls == [(1, 2), (2, 2)] * 2


def test_a_stranger_gets_the_mean_sensitivities(train, later):
    model = fit_digitwise(train, options=QUICK)
    average = model.sensitivities.mean().with_columns(viewer=pl.lit("stranger"))
    views = later.views.with_columns(pl.lit(None, pl.String).alias(name) for name in ("video", "device"))
    strangers = Batch(views.with_columns(viewer=pl.lit("stranger"), time=pl.lit(None, pl.Float64)), later.events)
    np.testing.assert_allclose(model.predict(strangers), replace(model, sensitivities=average).predict(strangers))


def test_a_table_uses_named_features_and_never_the_playing_time(train):
    genre = pl.when(pl.col("watch_share") > 0.5).then(pl.lit("news")).otherwise(pl.lit("sport"))
    views = train.views.with_columns(genre=genre, hour=pl.col("view") % 3 / 0, video=pl.lit(None, pl.String))
    model = fit_digitwise(Batch(views, None), ("genre", "hour"), Options(search=False))
    assert model.selected[0].startswith("column:genre=")
    assert "played_s" not in model.scores
    with pytest.raises(TwinError, match="no player events"):
        fit_digitwise(Batch(views, None), options=QUICK)


@pytest.mark.parametrize("architecture", ["xgboost", "mlp"])
def test_nothing_is_fitted_on_test_rows(train, later, architecture):
    """Changing all the other test views, and the answers, leaves a view's prediction as it was."""
    options, probe = replace(QUICK, architecture=architecture, threshold=0), pl.col("view") < 500
    views = later.views.with_columns(
        watch_share=0.5, video=pl.when(probe).then("video").otherwise(pl.col("video").first())
    )
    events = later.events.with_columns(kbps=pl.when(probe).then("kbps").otherwise(1e6))
    before = backtest_digitwise(train, later, options=options).predictions
    after = backtest_digitwise(Batch(train.views, events), Batch(views, events), options=options).predictions
    assert len(before) == 2
    for name in before:
        np.testing.assert_array_equal(before[name][:20], after[name][:20])
        assert not np.allclose(before[name][20:], after[name][20:], equal_nan=True)


def test_predictions_align_with_the_test_views(train, later):
    result = backtest_digitwise(train, later, options=QUICK)
    predicted = result.predictions["digitwise"]
    np.testing.assert_array_equal(np.isnan(predicted), later.views["played_s"] < 10)
    assert np.isnan(predicted).sum() == result.dropped["test views watched for under 10 s"] > 0
    assert result.rows[0]["mae"] == pytest.approx(np.nanmean(np.abs(predicted - later.views["watch_share"].to_numpy())))


@pytest.mark.parametrize(
    ("scenario", "first_s", "count", "column"),
    [(1, 8, 4, "viewer_search_s"), (2, None, 10, "mae_reduction"), (3, 8, 10, "features"), (4, 8, 5, "bin_accuracy")],
)
def test_scenarios_give_their_tables(train, later, scenario, first_s, count, column):
    calls = []
    rows = backtest_digitwise(
        train,
        later,
        scenario=scenario,
        first_s=first_s,
        progress=lambda *call: calls.append(call),
        options=Options(search=False),
    ).rows
    assert len(json.loads(json.dumps(rows, allow_nan=False))) == count
    assert rows[0][column] > 0
    assert calls == [(done + 1, len(calls)) for done in range(len(calls))]


@pytest.mark.parametrize("bad", [{"first_s": 0}, {"threshold": float("nan")}, {"architecture": "svm"}, {"seed": -1}])
def test_bad_options_are_named(bad):
    with pytest.raises(TwinError, match=next(iter(bad))):
        Options(**bad)


@pytest.mark.parametrize("name", ["digitwise.json", "digitwise-unified.ubj", "digitwise-sensitivities.parquet"])
@pytest.mark.parametrize("kept_bytes", [0, 40])
def test_a_damaged_model_is_refused(train, tmp_path, name, kept_bytes):
    fit_digitwise(train, options=QUICK).save(tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:kept_bytes])
    with pytest.raises(TwinError, match="not a whole model"):
        load_digitwise(tmp_path)


def test_the_benchmark_can_combine_two_features():
    """Otherwise sensitivities would seem to help merely by widening the table."""
    rows = np.random.default_rng(0).uniform(-1, 1, (1000, 2))
    assert fit_regressor(rows, rows.prod(axis=1), "unified", QUICK).score(rows, rows.prod(axis=1)) > 0.8

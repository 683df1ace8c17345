import json

import numpy as np
import polars as pl
import pytest

from simulator.errors import TwinError
from tests.engagement.share_worlds import synthetic_views
from twin.engagement import share_viewers
from twin.engagement.shares import fit_shares, load_shares

VIEWS = synthetic_views()


@pytest.fixture(scope="module")
def model():
    return fit_shares(VIEWS, ["pace"])


def test_signed_terms_are_recovered(model):
    truth = VIEWS.group_by("viewer").agg(pl.col("offset", "slope").first().name.prefix("true_"))
    both = model.viewers.join(truth, on="viewer")
    assert both["views"].to_list() == [40] * 40
    assert np.corrcoef(both["offset"], both["true_offset"])[0, 1] > 0.95
    assert np.corrcoef(both["slope_pace"], both["true_slope"])[0, 1] > 0.85


def test_viewers_who_do_not_differ_are_shrunk_to_nothing():
    alike = synthetic_views(viewers=200, spread=0)
    raw = alike.group_by("viewer").agg(pl.col("watch_share").mean())["watch_share"].std()
    assert fit_shares(alike, ["pace"]).viewers["offset"].std() < raw / 3


def test_it_estimates_the_mean_and_not_the_median():
    skewed = VIEWS.with_columns(watch_share=pl.Series(np.random.default_rng(0).random(len(VIEWS)) < 0.8) * 1.0)
    assert fit_shares(skewed).predict(skewed).mean() == pytest.approx(0.8, abs=0.03)


def test_an_unseen_viewer_gets_the_populations_prediction(model):
    strangers = VIEWS.with_columns(viewer=pl.lit("new"))
    assert np.array_equal(model.predict(strangers), model.predict_without_viewers(VIEWS))
    assert not np.allclose(model.predict(strangers), model.predict(VIEWS))


def test_what_happened_during_a_view_is_not_used(model):
    told = VIEWS.with_columns(played_s=60 * pl.col("watch_share"), stall_s="watch_share", startup_s="watch_share")
    assert np.array_equal(fit_shares(told, ["pace"]).predict(told), model.predict(VIEWS))
    with pytest.raises(TwinError, match="outcome"):
        fit_shares(told, ["played_s"])


def test_neither_row_order_nor_chunking_matters(model, monkeypatch):
    monkeypatch.setattr(share_viewers, "VIEWERS_AT_ONCE", 7)
    assert np.allclose(fit_shares(VIEWS.reverse(), ["pace"]).predict(VIEWS.reverse())[::-1], model.predict(VIEWS))


AWKWARD = {
    "one view": VIEWS.head(1),
    "two views": VIEWS.head(2),
    "one viewer": VIEWS.filter(viewer="3"),
    "one video": VIEWS.filter(video="3"),
    "a view each": VIEWS.head(60).with_columns(viewer=pl.col("view").cast(pl.String)),
    "all complete": VIEWS.head(60).with_columns(watch_share=1.0),
    "extreme numbers": VIEWS.head(60).with_columns(pace=pl.Series([np.inf, np.nan, -1e300, 1.0] * 15)),
    "only nulls": VIEWS.head(60).with_columns(pl.when(False).then(pl.col("viewer", "video", "time", "pace"))),
    "some nulls": VIEWS.head(60).with_columns(pl.when(pl.col("view") % 2 == 0).then(pl.col("viewer", "video", "pace"))),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_tables_give_shares_near_their_own(name, tmp_path):
    views = AWKWARD[name].with_columns(genre=pl.lit("news"))
    fit_shares(views, ["pace", "genre"]).save(tmp_path)
    predicted = load_shares(tmp_path).predict(VIEWS.with_columns(genre=pl.lit("unseen")))
    assert predicted.shape == (len(VIEWS),)
    assert predicted.mean() == pytest.approx(views["watch_share"].mean(), abs=0.15)


def test_a_saved_model_predicts_the_same_and_a_damaged_one_is_refused(model, tmp_path):
    model.save(tmp_path)
    assert all(path.name.startswith(("shares", "twin-manifest")) for path in tmp_path.iterdir())
    assert np.array_equal(load_shares(tmp_path).predict(VIEWS), model.predict(VIEWS))
    (tmp_path / "shares-stacked.ubj").write_bytes(b"{")
    with pytest.raises(TwinError, match="not a whole model"):
        load_shares(tmp_path)
    (tmp_path / "twin-manifest.json").write_text(json.dumps({"format": 99, "kind": "model", "files": {}, "keys": []}))
    with pytest.raises(TwinError, match="later StreamTwin"):
        load_shares(tmp_path)


def test_missing_input_is_named(model):
    with pytest.raises(TwinError, match="`pace`"):
        model.predict(VIEWS.drop("pace"))
    with pytest.raises(TwinError, match="no views"):
        fit_shares(VIEWS.clear())

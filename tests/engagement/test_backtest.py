import numpy as np
import polars as pl
import pytest

from simulator.errors import TwinError
from tests.engagement.share_worlds import synthetic_views
from twin.engagement.backtest import predict_test, score, split_views

VIEWS = synthetic_views()


def predictions(views):
    return predict_test(split_views(views), ["pace"], lambda done, total: None)


def test_each_viewers_last_fifth_in_time_is_tested():
    split = split_views(VIEWS.with_columns(time=-pl.col("time")))
    ends = split.train.group_by("viewer").agg(end=pl.col("time").max())
    assert split.test.join(ends, on="viewer").select((pl.col("time") > pl.col("end")).all()).item()
    assert set(split.test["viewer"].value_counts()["count"]) == {8}


def test_without_times_the_files_order_is_used():
    assert split_views(VIEWS.with_columns(time=None)).test["view"].equals(split_views(VIEWS).test["view"])


def test_what_is_left_out_is_counted():
    views = VIEWS.head(9).with_columns(viewer=pl.Series(list("aaaaaabbc")), ending=pl.Series(["lost"] + ["quit"] * 8))
    split = split_views(views, min_views=3)
    assert (split.train["view"].to_list(), split.test["view"].to_list()) == ([1, 2, 3, 4], [5])
    assert list(split.left_out.values()) == [1, 3]
    with pytest.raises(TwinError, match="Lower `--min-views`"):
        split_views(views, min_views=7)


def test_a_split_of_ones_own():
    views = VIEWS.head(3).with_columns(part=pl.Series(["Test", " train", "train"]))
    assert split_views(views, column="part").test["view"].to_list() == [0]
    with pytest.raises(TwinError, match="'valid'"):
        split_views(views.with_columns(part=pl.Series(["test", "train", "valid"])), column="part")


def test_nothing_is_fitted_on_test_rows():
    """With every test outcome changed and half of the test rows' inputs too, the other half's predictions stay."""
    test = split_views(VIEWS).test["view"]
    tested, moved = (pl.col("view").is_in(ids.implode()) for ids in (test, test[::2]))
    flipped = 1 - pl.col("watch_share")
    changed = VIEWS.with_columns(
        watch_share=pl.when(tested).then(flipped).otherwise("watch_share"),
        pace=pl.when(moved).then(50.0).otherwise("pace"),
        video=pl.when(moved).then(pl.lit("0")).otherwise("video"),
    )
    before, after = predictions(VIEWS), predictions(changed)
    retrained = predictions(VIEWS.with_columns(watch_share=pl.when(~tested).then(flipped).otherwise("watch_share")))
    for name, values in before.items():
        assert np.array_equal(values[1::2], after[name][1::2])
        assert not np.array_equal(values, retrained[name])


@pytest.mark.parametrize(("spread", "helps"), [(1, True), (0, False)])
def test_a_gain_is_found_only_where_viewers_differ(spread, helps):
    views = synthetic_views(spread=spread)
    ours = score(split_views(views).test, predictions(views)).row(by_predicate=pl.col("default"), named=True)
    assert ours["gain_low"] < ours["gain"] < ours["gain_high"]
    assert (ours["gain_low"] > 0) == helps


def test_scores_by_hand_and_again_on_the_views_that_a_model_kept():
    test = pl.DataFrame({"viewer": ["a", "b"], "watch_share": [0.0, 1.0]})
    given = {"no-viewers": [0.5, 0.5], "watch-share": [0.1, 0.7], "picky": [np.nan, 0.6]}
    rows = score(test, {name: np.array(values) for name, values in given.items()})
    assert rows["model"].to_list() == ["no-viewers", "watch-share", "no-viewers@picky", "watch-share@picky", "picky"]
    assert rows["default"].to_list() == [False, True, False, False, False]
    assert rows["test_rows"].to_list() == [2, 2, 1, 1, 1]
    assert rows["mae"].to_list() == pytest.approx([0.5, 0.2, 0.5, 0.3, 0.4])
    assert rows["gain"].to_list() == pytest.approx([0, 0.6, 0, 0.4, 0.2])
    assert rows["rmse"][1] == pytest.approx(0.05**0.5)
    assert rows["gain_low"].count() == 0  # two viewers are too few to resample

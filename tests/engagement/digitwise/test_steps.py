import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from simulator.errors import TwinError
from twin.engagement.digitwise import Options
from twin.engagement.digitwise.aggregates import aggregate
from twin.engagement.digitwise.balancing import balance, engagement_bin
from twin.engagement.digitwise.features import learn_features
from twin.engagement.digitwise.metrics import balanced_mae, benchmark_metrics
from twin.engagement.digitwise.selection import score_features, select_features
from twin.engagement.digitwise.users import select_training
from twin.inputs.logs.log import EVENTS, Batch, conform


def aggregates(*sessions, first_s=None):
    rows = [(view, *event) for view, events in enumerate(sessions) for event in events]
    events = pl.DataFrame(rows, ["view", "state", "duration_s", "kbps", "latency_s"], orient="row")
    return aggregate(pl.DataFrame({"view": range(len(sessions))}), conform(events, EVENTS), first_s)


def test_aggregates_match_a_worked_example():
    session = [("starting", 2, None, 1), ("playing", 10, 1000, 3), ("stalled", 4, 1000, None), ("playing", 30, 3000, 2)]
    first, second, empty = aggregates(session, [("playing", 5, 500, None)], []).to_dicts()
    expected = {"startup_s": 2, "played_s": 40, "stall_count": 1, "stall_s": 4, "mean_bitrate_kbps": 2500}
    expected |= {"bitrate_std_kbps": 866.025, "switch_count": 1, "switch_mean_kbps": 2000, "latency_mean_s": 2}
    assert {name: first[name] for name in expected} == pytest.approx(expected)
    assert second["switch_count"] == 0
    assert (empty["played_s"], empty["mean_bitrate_kbps"]) == (0, None)


def test_skew_is_positive_for_early_stalls_and_negative_for_late_ones():
    stall, play = ("stalled", 10, 1, 0), ("playing", 90, 1, 0)
    assert aggregates([stall, play], [play, stall])["stall_skew"].to_list() == pytest.approx([0.729, -0.729])


@pytest.mark.parametrize("state", ["playing", "stalled"])
def test_nothing_after_the_horizon_leaks(state):
    start = [("starting", 2, None, 1), ("playing", 3, 500, 1), ("stalled", 1, 500, 1), ("playing", 1, 900, 1)]
    short = [*start, (state, 4, 900, 5)]
    long = [*start, (state, 400, 900, 9), ("seeking", 7, 900, 2), ("playing", 50, 100, 3)]
    cut = aggregates(short, long, first_s=10)
    assert_frame_equal(cut[0], cut[1])
    assert (cut["startup_s"] + cut["played_s"] + cut["stall_s"]).to_list() == [10, 10]


def test_each_filter_counts_what_it_drops(log):
    view = pl.col("view")
    views = log.views.with_columns(
        ending=pl.when(view < 3).then(pl.lit("lost")).otherwise("ending"),
        played_s=pl.when(view < 8).then(9.0).otherwise(10.0),
        viewer=pl.when(view.is_between(8, 14)).then(pl.lit("occasional")).otherwise("viewer"),
        video=pl.when(viewer="7").then(pl.lit("favourite")).otherwise("video"),
    )
    training = select_training(views, Options())
    assert list(training.dropped.values())[:5] == [0, 3, 5, 7, 79]
    assert sum(training.dropped.values()) + training.views.height == views.height


def test_the_papers_threshold_is_lowered_with_a_note_but_a_given_one_is_not(log, caplog):
    select_training(log.views, Options())
    (note,) = caplog.messages
    assert "0 of 8 viewers" in note and "lowered to 50" in note
    with pytest.raises(TwinError, match=r"100 views to train on, but the most among 8 viewers is \d+.*Lower min_bal"):
        select_training(log.views, Options(min_balanced_views=100))


@pytest.mark.parametrize("count", [0, 20])
def test_too_small_a_log_is_refused(log, count):
    with pytest.raises(TwinError, match="longer log"):
        select_training(log.views.head(count), Options())


def test_balancing_evens_the_bins_but_a_rare_bin_does_not_empty_the_log():
    def counts(*sizes):
        views = pl.DataFrame({"watch_share": np.repeat([0.05, 0.55, 1.0], sizes)})
        return np.bincount(engagement_bin(balance(views, 0)["watch_share"].to_numpy()))[[0, 5, 9]].tolist()

    assert counts(500, 100, 400) == [100, 100, 100]
    assert counts(500, 1, 499) == [20, 1, 20]


def test_selection_penalises_correlated_features_and_drops_noise():
    alone, copied, noise = np.random.default_rng(0).random((3, 500))
    table = pl.DataFrame({"alone": alone, "copied": copied, "mirror": -copied, "noise": noise})
    scores = score_features(table, alone + copied, 0)
    assert scores["alone"] == pytest.approx(2 * (scores["copied"] + scores["mirror"]), rel=0.25)
    assert sum(scores.values()) == pytest.approx(1)
    assert "noise" not in select_features(scores, 0.02)
    assert select_features(scores, 1) == ["alone"]


def test_features_remember_training_and_fill_in_what_is_unknown(train):
    features = learn_features(train, train.views, (), 10)
    views = train.views.head(2).with_columns(
        video=pl.Series(["3", "unseen"]), time=pl.Series([7300.0, None]), device=pl.Series(["tv", None])
    )
    known, unknown = features.table(Batch(views, train.events))["popularity", "hour", "screen_size"].rows()
    assert known == ((train.views["video"] == "3").sum(), 2, 4)
    assert unknown == tuple(features.medians[name] for name in ("popularity", "hour", "screen_size"))


def test_the_balanced_error_weighs_bins_equally():
    assert balanced_mae(np.array([0.0, 1, 1, 1]), np.ones(4)) == pytest.approx(0.5)


def test_benchmark_metrics_match_a_worked_example():
    views = pl.DataFrame({"video": list("aabbcc"), "watch_share": [0.1, 0.25, 0.45, 0.75, 0.95, 1.0]})
    assert benchmark_metrics(views, np.array([0.15, 0.31, 0.2, 0.4, 0.6, 0.95])) == pytest.approx(
        {"bin_accuracy": 2 / 6, "within_10_points": 3 / 6, "completion_accuracy": 4 / 6, "quit_ratio_pcc": 0.75**0.5}
    )
    assert benchmark_metrics(views, np.full(6, 0.9))["quit_ratio_pcc"] is None


def test_a_note_says_when_balancing_moves_the_mean(log, caplog):
    views = log.views.with_columns(watch_share=pl.when(pl.col("view") < 128).then(0.0).otherwise(1.0))
    select_training(views, Options())
    assert "from 80% to 50%" in caplog.text

"""Scenarios that play the forecasts of fitted models. Every history here is synthetic."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import twin

SHORT = {"video": {"duration_s": 4}, "viewers": {"model": "none"}, "replications": 1}
WEEK = np.array([1, 1, 1, 1, 1.3, 2, 1.7])


def fit_views(rates, name="views", model="xgboost", step=timedelta(1)):
    """`rates` are [video, step], and NaN before a video exists."""
    videos, steps = np.nonzero(np.isfinite(rates))
    days = [datetime(2026, 1, 1) + int(each) * step for each in steps]
    counts = np.random.default_rng(0).poisson(rates[videos, steps])
    table = pl.DataFrame({"video": [f"v{each}" for each in videos], "day": days, "daily_views": counts})
    twin.fit.views(table, out=name, model=model, unfinished=False)
    return table


def evergreen(growth=1.0, days=70):
    return np.outer(400 / np.arange(1, 31), growth ** np.arange(days) * WEEK[np.arange(days) % 7])


def with_uploads(days=60):
    """Two videos a day, each of which fades within days."""
    ages = np.arange(days) - np.arange(-20, 2 * days)[:, None] // 2
    sizes = np.resize([200, 50, 50, 400, 100], len(ages))[:, None]
    return np.where(ages >= 0, sizes / (1 + np.abs(ages)), np.nan)


def play(demand, **keys):
    return twin.run(SHORT | {"demand": {"views_model": "views"} | demand} | keys)


def by_day(sessions):
    return np.bincount(sessions["start_s"].to_numpy().astype(int) // 86_400)


@pytest.mark.parametrize("growth", [1.02, 0.98])
def test_a_scenario_has_the_forecasts_level_trend_week_and_titles(growth):
    table = fit_views(evergreen(growth))
    forecast = twin.forecast.views(table, model="views", horizon=14, unfinished=False)
    totals = twin.forecast.views(table, model="views", horizon=14, totals=True, unfinished=False)
    sessions = play({"days": 14}, replications=4).sessions
    assert len(sessions) / 4 == pytest.approx(forecast["views"].sum(), rel=0.03)
    assert by_day(sessions) / 4 == pytest.approx(totals["views"], rel=0.16)
    for video in ("v0", "v1"):
        assert len(sessions.filter(video_id=video)) / 4 == pytest.approx(
            forecast.filter(video=video)["views"].sum(), rel=0.1
        )


def test_coming_uploads_keep_up_a_service_whose_videos_fade():
    rates = with_uploads(74)
    table = fit_views(rates[:140, :60])
    totals = twin.forecast.views(table, model="views", horizon=14, totals=True, unfinished=False)
    last, truth = totals.row(-1, named=True), np.nansum(rates[:, 60:])
    assert last["cumulative"] == pytest.approx(truth, rel=0.12)
    assert last["cumulative_low"] < truth < last["cumulative_high"]
    sessions = play({"days": 14}, cdn={"edges": 2}).sessions
    assert len(sessions) == pytest.approx(last["cumulative"], rel=0.05)
    assert sessions["video_id"].null_count() == pytest.approx(totals["of_new_videos"].sum(), rel=0.15)
    assert len(play({"days": 14, "uploads_per_day": 0}).sessions) < 0.6 * len(sessions)


def test_the_week_goes_on_when_most_views_are_of_videos_to_come():
    rates = with_uploads(88) * WEEK[np.arange(88) % 7]
    table = fit_views(rates[:140, :60])
    totals = twin.forecast.views(table, model="views", horizon=28, totals=True, unfinished=False)
    last_week, truth = totals["views"][-7:].to_numpy(), np.nansum(rates[:, -7:], axis=0)
    assert totals["of_new_videos"][-1] > 0.6 * last_week[-1]
    assert last_week / last_week.mean() == pytest.approx(WEEK[np.arange(81, 88) % 7] / WEEK.mean(), rel=0.2)
    assert last_week.max() == pytest.approx(truth.max(), rel=0.2)
    assert by_day(play({"days": 28}).sessions)[-7:] == pytest.approx(last_week, rel=0.2)


def test_a_run_says_why_it_plays_no_sample_and_copies_nothing():
    fit_views(evergreen() / 100, model="last-value")
    notes = " ".join(play({"days": 2, "sample": 1}, cdn={"edges": 20, "placement": "releases"}).notes)
    assert "not a sample, as the catalogue has too few videos" in notes and "The placement copied nothing" in notes


def test_a_long_tail_adds_up():
    table = fit_views(np.full((1500, 60), 0.3))
    totals = twin.forecast.views(table, model="views", horizon=7, totals=True, unfinished=False)
    assert totals["cumulative"][-1] == pytest.approx(1500 * 7 * 0.3, rel=0.15)


def test_replications_span_the_totals_interval_about_its_middle():
    wander = np.exp(np.random.default_rng(1).normal(0, 0.05, 70).cumsum())
    table = fit_views(evergreen() * wander, model="seasonal-naive")
    last = twin.forecast.views(table, model="views", horizon=7, totals=True, unfinished=False).row(-1, named=True)
    counts = play({"days": 7}, replications=5).sessions["replication"].value_counts()["count"]
    assert counts.mean() == pytest.approx(last["cumulative"], rel=0.02)
    assert counts.max() / counts.min() == pytest.approx(last["cumulative_high"] / last["cumulative_low"], rel=0.08)
    assert counts.max() > 1.15 * counts.min()


def test_an_hourly_history_gives_the_daily_cycle_and_the_hour_of_the_start():
    busy = np.arange(24 * 6 + 10) % 24 == 13
    fit_views(np.outer(np.ones(5), 10 + 200 * busy), model="seasonal-naive", step=timedelta(hours=1))
    result = play({"days": 1})
    assert result.scenario["demand"]["start_hour"] == pytest.approx(10)
    assert result.sessions["start_s"].is_between(3 * 3600, 4 * 3600).mean() == pytest.approx(210 / 430, abs=0.04)


def test_keys_scale_a_forecast_or_replace_its_videos():
    fit_views(evergreen(), model="seasonal-naive")
    usual = len(play({"days": 7}).sessions)
    assert len(play({"days": 7, "scale": 2}).sessions) == pytest.approx(2 * usual, rel=0.04)
    assert len(play({"days": 7, "views_per_day": 1000}).sessions) == pytest.approx(7000, rel=0.05)
    drawn = play({"days": 7, "videos": 500, "warmup_days": 0}).sessions
    assert (len(drawn), "video_id" in drawn) == (pytest.approx(usual, rel=0.05), False)


def test_a_saved_scenario_forecasts_anew_for_other_days():
    fit_views(evergreen(1.02))
    twin.run(SHORT | {"demand": {"views_model": "views", "days": 2}}, out="first")
    assert len(twin.run("first/scenario.yaml", {"demand.days": 7}).sessions) == len(play({"days": 7}).sessions)


def test_a_scale_model_of_a_forecast_has_its_views():
    fit_views(np.outer(300 / np.arange(1, 3001) ** 0.5, np.ones(30)), model="recent-median")
    whole, sample = (play({"days": 1, "sample": size}, cdn={"edges": 1}) for size in (10**6, 5000))
    assert sample.sessions["stands_for"].sum() == pytest.approx(len(whole.sessions), rel=0.05)
    assert sample.summary["byte_hit_ratio"][0] == pytest.approx(whole.summary["byte_hit_ratio"][0], abs=0.03)


def test_uploads_follow_their_forecast():
    rng = np.random.default_rng(0)
    days = np.repeat(np.arange(56), rng.poisson(100 * WEEK[np.arange(56) % 7] ** 2))
    log = pl.DataFrame({"time": 1.728e9 + 86_400 * (days + rng.random(len(days)))})
    twin.fit.uploads(log, out="uploads")
    demand = {"uploads_model": "uploads", "days": 7, "videos": 1, "warmup_days": 0, "views_per_day": 10_000}
    sessions = twin.run(SHORT | {"demand": demand | {"top_tenth_share": 0.1, "life_days": 0.01, "fading": 3}}).sessions
    expected = twin.forecast.uploads(log, model="uploads", horizon=7)["forecast"]
    assert by_day(sessions.group_by("video").min()) == pytest.approx(expected, rel=0.3)


def catalogue(coming=30):
    """A star makes a title hot. The coming ones are due at noon, five a day."""
    count = 400 + coming
    stars, number = np.arange(count) % 5 == 0, np.arange(count)
    return pl.DataFrame(
        {
            "title": [f"t{each}" for each in number],
            "release": [datetime(2026, 3, 3, 12) + timedelta(int(each - 400) // 5) for each in number],
            "cast": np.where(stars, "star", "nobody"),
            "views": np.where(number < 400, 1000 * stars + number % 97 + 1, np.nan),
        }
    ).fill_nan(None)


def test_a_releases_model_has_its_own_hot_titles_copied():
    twin.fit.releases(catalogue(), out="releases", features="cast")
    demand = {"releases_model": "releases", "days": 9, "videos": 100, "views_per_day": 3000, "life_days": 0.5}
    cdn = {"edges": 2, "capacity": "50%"}
    result = twin.run(SHORT | {"demand": demand, "cdn": cdn, "sweep": {"cdn.placement": ["none", "releases"]}})
    released = result.sessions.drop_nulls("video_id").with_columns(number=pl.col("video_id").str.slice(1).cast(int))
    assert released.filter(video_id="t400")["start_s"].min() == pytest.approx(3.5 * 86_400, abs=1800)
    hot = released.filter(pl.col("number") % 5 == 0)
    assert len(hot) > 0.6 * len(released)
    first_misses = (
        hot.sort("start_s")
        .group_by("variant", "video_id", "edge")
        .first()
        .group_by("variant")
        .agg(pl.sum("origin_bytes"))
    )
    without, copied = map(dict(first_misses.rows()).get, result.summary["variant"])
    assert copied < 0.5 * without


def test_coming_titles_may_be_in_a_file_and_follow_the_dates_of_a_forecast():
    twin.fit.releases(catalogue(0), out="releases")
    fit_views(with_uploads()[:140], model="recent-median")
    demand = {"releases_model": "releases", "days": 4}
    with pytest.raises(twin.TwinError, match="no title to come"):
        play(demand)
    catalogue().tail(30).drop("views").write_csv("coming.csv")
    result = play(demand | {"coming_titles": "coming.csv"})
    assert "The run starts on 2026-03-02, and 15 of the 30 coming titles are due in it." in result.notes
    assert result.sessions.filter(video_id="t400")["start_s"].min() == pytest.approx(1.5 * 86_400, abs=3600)
    with pytest.raises(twin.TwinError, match="No title is due"):
        play(demand | {"coming_titles": "coming.csv", "days": 1})

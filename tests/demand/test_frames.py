"""A data frame gives what its file gives."""

from datetime import datetime, timedelta

import pandas as pd
import polars as pl
import pytest

import twin

VIEWS = pl.DataFrame(
    [
        (video, datetime(2024, 1, 1) + timedelta(day), scale * (20 + day % 7))
        for video, scale in (("NA", 1), ("b", 3))
        for day in range(30)
    ],
    ["video", "day", "views"],
    orient="row",
)


def in_pandas(frame):
    return pd.DataFrame(frame.to_dict(as_series=False))


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame,
        lambda frame: frame.lazy(),
        in_pandas,
        lambda frame: in_pandas(frame).assign(day=lambda rows: rows["day"].dt.to_period("D")),
        lambda frame: in_pandas(frame).set_index("day"),
        lambda frame: in_pandas(frame).sample(frac=1, random_state=0).convert_dtypes(),
    ],
)
def test_a_frame_is_forecast_as_its_file_is(form):
    VIEWS.write_csv("views.csv")
    expected = twin.forecast("views", "views.csv", horizon=3)
    assert twin.forecast.views(form(VIEWS), horizon=3).sort("video", "day").equals(expected)


def test_an_error_names_the_row_of_the_frame():
    with pytest.raises(twin.TwinError, match=r"^data frame, row 1: views '-20'"):
        twin.fit.views(VIEWS.with_columns(-pl.col("views")))


def test_what_is_no_table_is_refused():
    with pytest.raises(twin.TwinError, match="not a list"):
        twin.backtest("uploads", [1, 2])


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "Europe/Berlin", "America/Denver"])
def test_days_that_begin_at_a_local_midnight_keep_their_dates(zone):
    expected = twin.forecast.views(VIEWS, model="last-value", horizon=2)
    zoned = VIEWS.with_columns(pl.col("day").dt.replace_time_zone(zone))
    zoned.write_csv("views.csv")
    for table in (zoned, "views.csv"):
        assert twin.forecast.views(table, model="last-value", horizon=2).equals(expected)


def test_a_series_with_times_is_not_played_as_a_row_a_second():
    with pytest.raises(twin.TwinError, match="index may be its times"):
        twin.play(pd.Series([3000, 200], index=[0.0, 5.0]))


@pytest.mark.parametrize("form", [lambda frame: frame, in_pandas])
@pytest.mark.parametrize("name", ["time", "time_s"])
def test_durations_are_read_as_seconds(form, name):
    ages = pl.col("day") - pl.col("day").min()
    expected = twin.forecast.views(VIEWS.with_columns(ages.dt.total_days()), model="last-value", horizon=2)
    timed = VIEWS.select("video", "views", ages.alias(name))
    assert twin.forecast.views(form(timed), model="last-value", horizon=2).equals(expected)

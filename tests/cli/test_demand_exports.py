"""Exports as services write them, whose right answer is known."""

from datetime import date, timedelta

import numpy as np
import pytest

import twin
from simulator.errors import TwinError
from twin.inputs.demand.releases import read_catalogue
from twin.inputs.demand.uploads import read_uploads

DAYS = [date(2024, 3, 1) + timedelta(day) for day in range(40)]
UPLOADS = [(day, genre) for day in DAYS for genre in ("music", "music", "games")]


@pytest.fixture
def table(tmp_path):
    def write(header, rows):
        path = tmp_path / "table.csv"
        path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
        return path

    return write


def uploads_a_day(path):
    return dict(twin.forecast("uploads", path, model="poisson", horizon=1).select("genre", "forecast").rows())


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("time,Category", UPLOADS),
        ("time,tags", [*UPLOADS, ("1970-01-01", "music")]),
        ("video_id,time,tags", [(video, *row) for video, row in enumerate(UPLOADS)] * 2),
        ("date,genre,uploads", [(day, *row) for day in DAYS for row in (("music", 2), ("games", 1))]),
    ],
)
def test_upload_exports_give_the_true_rates(table, header, rows):
    assert uploads_a_day(table(header, rows)) == pytest.approx({"all": 3, "music": 2, "games": 1})


def test_an_early_stray_does_not_hide_a_late_one(table):
    with pytest.raises(TwinError, match="long after"):
        read_uploads(table("time,tags", [("2001-01-01", "music"), *UPLOADS, ("2024-06-15", "music")]))


def test_an_uploads_origin_may_be_a_date(table):
    path = table("time,tags", [*UPLOADS, *[(DAYS[19], "music")] * 9])
    by_date, by_day, before = (
        twin.backtest("uploads", path, model="poisson", origin=day)["error"] for day in (str(DAYS[20]), 20, 19)
    )
    assert by_date.equals(by_day) and not by_date.equals(before)


@pytest.mark.parametrize(("last_day", "first_forecast"), [(100, DAYS[-1]), (900, DAYS[-1] + timedelta(1))])
def test_an_unfinished_last_day_is_left_out(table, last_day, first_forecast):
    rows = [(video, day, last_day if day == DAYS[-1] else 1000) for video in "abcde" for day in DAYS]
    ahead = twin.forecast(
        "views", table("video,day,views", rows), model="last-value", unfinished=last_day == 100 or None
    )
    assert ahead["day"][0] == first_forecast and ahead["views"].min() >= 900


def test_a_weekly_dip_is_not_unfinished(table):
    rows = [(video, day, 1000 if (DAYS[-1] - day).days % 7 else 100) for video in "abcde" for day in DAYS]
    assert twin.forecast("views", table("video,day,views", rows), model="last-value")["day"][0] > DAYS[-1]


@pytest.mark.parametrize("cumulative", [False, True])
@pytest.mark.parametrize("days_back", [0, 1])
def test_monthly_views_keep_to_the_calendar(table, cumulative, days_back):
    months = (np.arange("2023-01", "2024-04", dtype="datetime64[M]").astype("datetime64[D]") - days_back).tolist()
    path = table("video,day,views", [("a", month, 10 * index) for index, month in enumerate(months[:-3])])
    ahead = twin.forecast("views", path, model="last-value", horizon=90, cumulative=cumulative)
    assert ahead["day"].to_list() == months[-3:]


def test_a_vanished_video_is_pointed_out(table, caplog):
    rows = [("kept", day, 30) for day in DAYS] + [("gone", day, 10) for day in DAYS[:9]]
    twin.forecast("views", table("video,day,views", rows), model="last-value")
    assert "such as gone, yet make up 25.0 %" in caplog.text


def test_titles_to_come_may_have_zero_views(table):
    rows = [(f"T{index}", f"{DAYS[20 + index]:%d.%m.%Y}", views) for index, views in enumerate([5, 0, 7, 0, 0])]
    titles = read_catalogue(table("title,release,views", rows)).titles
    assert titles["views"].to_list() == [5, 0, 7, None, None] and titles["release"][0].date() == DAYS[20]


@pytest.mark.parametrize("kind", ["uploads", "views", "releases"])
@pytest.mark.parametrize(
    ("options", "message"), [({"model": object()}, "name or folder"), ({"horizon": "7"}, "--horizon 7")]
)
def test_the_kinds_refuse_alike(kind, options, message):
    with pytest.raises(TwinError, match=message):
        twin.forecast(kind, "unread.csv", **options)


def test_a_rising_daily_count_is_forecast_from_where_it_has_got_to(table):
    rows = [("launch", day, round(1000 * 1.08**day)) for day in range(30)]
    assert twin.forecast("views", table("video,day,daily_views", rows), horizon=7)["views"].min() == rows[-1][2]

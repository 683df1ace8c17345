from pathlib import Path

import numpy as np
import pytest

from simulator.errors import TwinError
from twin.inputs.demand.view_series import Counting, read_view_series


def read(rows, header="video,day,views", attributes=None, **counting):
    Path("views.csv").write_text("\n".join([header, *rows]) + "\n")
    return read_view_series(Path("views.csv"), counting=Counting(**counting), attributes=attributes)


@pytest.mark.parametrize(
    ("column", "times", "step_days", "following"),
    [
        ("day", [3, 4, 6], 1, "7"),
        ("date", ["2024-02-27", "2024-02-28", "2024-03-01"], 1, "2024-03-02"),
        ("date", [20240227, 20240228, 20240301], 1, "2024-03-02"),
        ("date", ["2024-01-01", "2024-01-08", "2024-01-22"], 7, "2024-01-29"),
        ("time", ["2024-01-01 00:02:00", "2024-01-01 23:58:00", "2024-01-04 00:30:00"], 1, "2024-01-05"),
        ("time", ["2024-01-01 05:00:00", "2024-01-01 06:00:00", "2024-01-01 08:00:00"], 1 / 24, "2024-01-01 09:00:00"),
        ("time", [2024030100, 2024030101, 2024030103], 1 / 24, "2024-03-01 04:00:00"),
        ("time_min", [0, 60, 180], 1 / 24, "0.166667"),
        ("date", ["27.02.2024", "28.02.2024", "01.03.2024"], 1, "2024-03-02"),
        ("hour", [2, 3, 5], 1 / 24, "0.25"),
    ],
)
def test_clocks(column, times, step_days, following):
    series = read([f"a,{time},{n}" for time, n in zip(times, (9, 7, 8), strict=True)][::-1], f"video,{column},views")
    np.testing.assert_equal(series.arrays["views"], [[9, 7, np.nan, 8]])
    assert series.clock.step_days == pytest.approx(step_days)
    assert str(series.clock.labels(np.array([4]))[0]) == following


RISING = [f"a,{day},{1000 + 10 * day - 15 * (day == 5)}" for day in range(12)]  # with one correction


def test_the_header_says_whether_views_are_a_running_total():
    series = read(RISING, "video,day,cumulative_views")
    assert (np.nanmedian(series.arrays["views"]), series.clock.start_day) == (10, 1)
    assert read(RISING, "video,day,daily_views").arrays["views"][0, -1] == 1110
    assert read(RISING, "video,day,daily_views", cumulative=True).arrays["views"][0, -1] == 10


@pytest.mark.parametrize(
    ("name", "rows"), [("views", RISING), ("total_views", [f"a,{n},{1110 - n % 2 * 10}" for n in range(11)])]
)
def test_views_that_may_be_either_are_asked_about(name, rows):
    with pytest.raises(TwinError, match="--cumulative` or `--no-cumulative"):
        read(rows, f"video,day,{name}")
    assert [read(rows, f"video,day,{name}", cumulative=each).arrays["views"][0, -1] for each in (True, False)] == [
        10,
        1110,
    ]


def test_repeats_and_gaps_are_counted():
    rows = ["a,0,5", "a,0,5", "a,1,4", "a,3,6", "b,2,2", "b,3,2"]
    assert [note[:10] for note in read(rows).notes] == ["1 repeated", "1 steps ha"]
    np.testing.assert_equal(read(rows, absent_is_zero=True).arrays["views"], [[5, 4, 0, 6], [np.nan, np.nan, 2, 2]])


def test_absent_days_of_a_grouped_export_are_zeros():
    rows = ["a,0,2", "a,2,1", "a,3,", "b,0,1", "b,4,3"]
    np.testing.assert_equal(read(rows).arrays["views"], [[2, 0, 1, np.nan, 0], [1, 0, 0, 0, 3]])
    assert np.isnan(read(rows, absent_is_zero=False).arrays["views"][:, 1]).all()
    assert np.isnan(read([*rows, "c,0,0"]).arrays["views"][:, 1]).all()  # this table writes its zeros


def test_a_day_that_no_video_has_is_a_hole_in_the_export():
    views = read([f"v{video},{day},{1 + video}" for video in range(6) for day in (0, 1, 3)]).arrays["views"]
    assert np.isnan(views[:, 2]).all()


def test_days_before_publication_are_no_history():
    rows = [f'2025-01-0{day},new,"Jan 3, 2025",{900 * (day >= 3)}' for day in range(1, 5)]
    rows += [f'2025-01-0{day},old,"Sep 23, 2024",{day % 2 * 5}' for day in range(1, 5)]
    views = read(rows, "Date,Content,Video publish time,Views").arrays["views"]
    np.testing.assert_equal(views, [[np.nan, np.nan, 900, 900], [5, 0, 5, 0]])


def test_a_fall_on_the_last_day_is_asked_about():
    rows = [f"v{n},2024-03-{day:02},{40 if day == 12 else 100 + day % 2}" for n in range(5) for day in range(1, 13)]
    with pytest.raises(TwinError, match=r"2024-03-12.*--unfinished.*--finished"):
        read(rows)
    assert [read(rows, unfinished=each).arrays["views"][0, -1] for each in (True, False)] == [101, 40]


@pytest.mark.parametrize(
    ("row", "message"),
    [("a,1,3", "line 4.*differs"), ("a,2,-3", "line 4.*negative"), (",2,3", "line 4.*empty"), ("b,9e7,1", "stray")],
)
def test_bad_rows_are_named(row, message):
    with pytest.raises(TwinError, match=message):
        read(["a,0,5", "a,1,4", row])


def test_attributes_follow_the_videos():
    Path("about.csv").write_text("Video ID,minutes,genre\nc,30,news\na,10,news\nx,20,film\n")
    series = read(["a,0,5", "b,0,4", "c,0,1"], attributes="about.csv")
    assert series.arrays["attributes"].tolist() == [[10, 1], [20, 1], [30, 1]]
    assert "1 videos are not in about.csv" in series.notes[0]


def test_a_date_in_three_columns():
    series = read(["a,2025,1,31,5", "a,2025,2,1,6"], "video,year,month,day,views")
    assert (series.arrays["views"].tolist(), str(series.clock.labels(np.array([2]))[0])) == ([[5, 6]], "2025-02-02")


def test_rolled_up_rows_are_no_video():
    rows = [f"{video},{day},{views}" for day in range(3) for video, views in (("a", 5), ("b", 7), ("NULL", 12))]
    assert read(rows).arrays["videos"].tolist() == ["a", "b"]

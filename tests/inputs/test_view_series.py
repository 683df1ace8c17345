from pathlib import Path

import numpy as np
import pytest

from simulator.errors import TwinError
from twin.inputs.view_series import read_view_series


def read(rows, header="video,day,views", **options):
    Path("views.csv").write_text("\n".join([header, *rows]) + "\n")
    return read_view_series(Path("views.csv"), **options)


@pytest.mark.parametrize(
    ("column", "times", "step_days", "following"),
    [
        ("day", [3, 4, 6], 1, "7"),
        ("date", ["2024-02-27", "2024-02-28", "2024-03-01"], 1, "2024-03-02"),
        ("date", [20240227, 20240228, 20240301], 1, "2024-03-02"),
        ("date", ["2024-01-01", "2024-01-08", "2024-01-22"], 7, "2024-01-29"),
        ("time", ["2024-01-01 00:02:00", "2024-01-01 23:58:00", "2024-01-04 00:30:00"], 1, "2024-01-05"),
        ("time", ["2024-01-01 05:00:00", "2024-01-01 06:00:00", "2024-01-01 08:00:00"], 1 / 24, "2024-01-01 09:00:00"),
        ("date", [45349, 45350, 45352], 1, "2024-03-02"),
        ("date", ["27.02.2024", "28.02.2024", "01.03.2024"], 1, "2024-03-02"),
        ("hour", [2, 3, 5], 1 / 24, "0.25"),
    ],
)
def test_clocks(column, times, step_days, following):
    series = read([f"a,{time},{n}" for time, n in zip(times, (9, 7, 8), strict=True)][::-1], f"video,{column},views")
    np.testing.assert_equal(series.arrays["views"], [[9, 7, np.nan, 8]])
    assert series.clock.step_days == pytest.approx(step_days)
    assert str(series.clock.labels(np.array([4]))[0]) == following


def test_counters_are_detected_and_can_be_denied():
    rows = [f"a,{day},{1000 + 10 * day}" for day in range(12)]
    series = read(rows)
    assert series.arrays["views"].tolist() == [[10] * 11]
    assert series.clock.start_day == 1
    assert "running total" in series.notes[0]
    assert read(rows, cumulative=False).arrays["views"][0, -1] == 1110


def test_repeats_and_gaps_are_counted():
    rows = ["a,0,5", "a,0,5", "a,1,4", "a,3,6", "b,2,1", "b,3,1"]
    assert [note[:10] for note in read(rows).notes] == ["1 repeated", "1 steps ha"]
    np.testing.assert_equal(read(rows, absent_is_zero=True).arrays["views"], [[5, 4, 0, 6], [np.nan, np.nan, 1, 1]])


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

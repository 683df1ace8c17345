"""A row an upload, or a summary that says how many a row stands for."""

import pytest

from simulator.errors import TwinError
from tests.helpers import write
from twin.inputs.demand.uploads import read_uploads
from twin.inputs.dialect import Stated

DAYS = [f"2025-01-{day:02}" for day in range(1, 21)]


def count(header, rows, **columns):
    return len(read_uploads(write("uploads.csv", "\n".join([header, *rows])), Stated(columns)).rows)


@pytest.mark.parametrize("name", ["Videos published", "uploads", "n_videos"])
def test_a_summary_is_read_by_its_counts(name):
    assert count(f"Date,{name}", [f"{day},70" for day in DAYS]) == 1400


@pytest.mark.parametrize("genres", [[""], ["news", "film"]])
def test_a_row_for_each_day_is_not_taken_for_an_upload(genres):
    header, rows = "Date,genre,Anzahl", [f"{day},{genre},70" for day in DAYS for genre in genres]
    with pytest.raises(TwinError, match=r"`--column uploads=THEIRS`.*`--column uploads=`"):
        count(header, rows)
    assert (count(header, rows, uploads="Anzahl"), count(header, rows, uploads="")) == (70 * len(rows), len(rows))


def test_a_table_of_daily_views_gives_each_video_once_at_its_publication():
    rows = [f"{day},v{video},{DAYS[video]} 12:00,5" for day in DAYS for video in range(12)]
    assert count("Date,Content,Video publish time,Views", rows) == 12
    with pytest.raises(TwinError, match="only 5 uploads"):
        count("Date,Content,Video publish time,Views", rows[:5])


def test_seconds_are_not_taken_for_a_spreadsheets_days():
    with pytest.raises(TwinError, match="time_UNIT=time"):
        count("time", [str(30000 + 700 * row) for row in range(40)])

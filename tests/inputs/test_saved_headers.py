"""What spreadsheets, pandas and name tidiers make of a table: the clean result, or a refusal whose fix works."""

from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

from simulator.errors import TwinError
from tests.inputs.test_saved_files import TABLES, TIMES, access_log, player_log, releases, trace, uploads, video
from tests.inputs.test_saved_tables import cells, saved
from twin.inputs.logs import read_log


def watch_log(name, value):
    return [["viewer", "video", "time", "watched", name], *(["u", f"v{n}", t, 0.5, value] for n, t in enumerate(TIMES))]


def workbook(rows):
    with xlsxwriter.Workbook("table.xlsx", {"default_date_format": "yyyy-mm-dd hh:mm:ss"}) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate(rows):
            for column, cell in enumerate(row):
                is_length = isinstance(cell, timedelta)
                sheet.write(at, column, cell, book.add_format({"num_format": "[h]:mm:ss"}) if is_length else None)
    return Path("table.xlsx")


@pytest.mark.parametrize("name", ["duration", "watch_time", "startup", "stall_time"])
def test_fractions_of_a_day_are_refused_until_named(name):
    with pytest.raises(TwinError, match=r"line 2: .* too short for seconds.*UNIT is days"):
        read_log(workbook(watch_log(name, 20 / 86400)))


def test_lengths_read_in_days_and_as_clocks():
    def lengths_s(path):
        return read_log(path).views.collect()["duration_s"].round(3).unique().to_list()

    assert lengths_s(workbook(watch_log("duration_days", 1205 / 86400))) == [1205]
    assert lengths_s(workbook(watch_log("duration", timedelta(seconds=1205)))) == [1205]
    assert lengths_s(saved(watch_log("duration", "0 days 01:20:05.5"))) == [4805.5]
    with pytest.raises(TwinError, match="line 14: duration '20' is not written like"):
        read_log(saved([*watch_log("duration", "0:20:00"), ["u", "v", TIMES[0], 0.5, 20]]))


def test_a_count_of_days_watched_is_no_length():
    assert player_log(saved(watch_log("days_watched", 3))) == player_log(saved(watch_log("other", 3)))


@pytest.mark.parametrize("index", ["", "Unnamed: 0", "__index_level_0__"])
def test_the_index_of_pandas_orders_segments_and_is_no_metadata(index):
    header, *rows = TABLES["video"][1]
    clean = video(saved([header, *rows]))
    assert video(saved([[index, *header[1:]], *rows[5:], *rows[:5]])) == clean
    assert video(saved([[index, *header[1:]], *([row[0] % 6, *row[1:]] for row in rows)])) == clean

    header, *rows = TABLES["releases"][1]
    clean = releases(saved([header, *rows]))
    assert releases(saved([[index, *header], *([n, *row] for n, row in enumerate(rows))])) == clean
    pl.DataFrame(rows, header, orient="row").with_row_index(index or "Unnamed: 0").write_parquet("table.parquet")
    assert releases(Path("table.parquet")) == clean


def test_a_rate_in_one_case_must_say_bits_or_bytes():
    def saved_trace(name):
        return saved([["duration_s", name], [1, 100], [2, 300]])

    for name in ("rate_kb_s", "RATE_MB_PER_S"):
        with pytest.raises(TwinError, match="bits or bytes"):
            trace(saved_trace(name))
    with pytest.raises(TwinError, match="`mbit_s` or `mbyte_s`"):
        read_log(saved(watch_log("throughput_mb_s", 3)))
    for name, kbps in {"rate_kbyte_s": 800, "rate_kB_s": 800, "rate_kbit_s": 100, "rate (kb/s)": 100}.items():
        assert trace(saved_trace(name))[1][0] == kbps


@pytest.mark.parametrize(("name", "unit"), [("Size (KB)", 1e3), ("file_size_mib", 2**20), ("size in bytes", 1)])
def test_sizes_of_objects_are_read_in_their_unit(name, unit):
    header, *rows = TABLES["access log"][1]
    scaled = [[*row[:2], row[2] / unit] for row in rows]
    assert access_log(saved([[*header[:2], name], *scaled])) == access_log(saved([header, *rows]))


def test_merged_cells_share_their_value():
    with xlsxwriter.Workbook("table.xlsx") as book:
        sheet, other = book.add_worksheet(), book.add_worksheet()
        sheet.merge_range("B2:B3", "viewer")
        sheet.merge_range("C2:C3", "video")
        sheet.merge_range("B4:B5", "u1")
        sheet.write_column("C4", ["a", "b", "c"])
        other.merge_range("B5:B6", "x")
    assert cells(Path("table.xlsx"), "viewer", "video") == [["u1", "a"], ["u1", "b"], ["", "c"]]


def test_hashtags_are_tags():
    def tags(*given):
        return [row[2] for row in uploads(saved([["time", "tags"], *zip(TIMES, given * 4, strict=True)]))[:3]]

    assert tags("#a #b", "#c#d", "part #2") == [["a", "b"], ["c", "d"], ["part #2"]]


def test_a_line_that_has_a_rows_cells_is_no_comment():
    assert cells(saved([["video"], ["Up"], ["#Alive"]]), "video") == [["Up"], ["#Alive"]]
    rows = [["video", "views"], ["a", 1], ["# 2", 5]]
    assert cells(saved([*rows, ["# a note"]]), "video") == cells(workbook(rows), "video") == [["a"], ["# 2"]]

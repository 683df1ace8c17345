"""Totals, and dates split from their times: every table reader, and what must not be mistaken."""

import json
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

import twin
from simulator.errors import TwinError
from tests.helpers import pieces_of, read_trace, table_of
from tests.inputs.test_saved_files import TABLES, TIMES, trace, view_log, view_series
from twin.inputs import text

TIMED = ["trace", "watch log", "view log", "access log", "uploads"]
PERIODS = [[1 + row % 4 / 4, 900 + 310 * row] for row in range(12)]
SUMS = [16.5, 31260]
TRACE = ["duration_s", "bandwidth_kbps"]


def saved(rows, separator=",", name="table.csv"):
    Path(name).write_text("".join(separator.join(map(str, row)) + "\n" for row in rows))
    return Path(name)


def cells(path, *names):
    table = table_of(path, dict.fromkeys(names, ""), names[:1])
    return [list(row) for row in zip(*(table.cells(name) for name in names), strict=True)]


@pytest.mark.parametrize("label", ["Total", "Grand Total", "Gesamtergebnis"])
@pytest.mark.parametrize("kind", ["trace", "video", "watch log", "view series", "access log", "releases"])
def test_a_row_of_totals_changes_nothing(kind, label):
    read, (header, *rows) = TABLES[kind]
    sums = [sum(column) if isinstance(column[0], int | float) else "" for column in zip(*rows, strict=True)]
    total = [label, *sums[1:]]
    assert read(saved([header, *rows, total])) == read(saved([header, total, *rows])) == read(saved([header, *rows]))


@pytest.mark.parametrize(
    "rows",
    [
        [TRACE, *PERIODS, ["Total", 31260]],
        [["", *TRACE], *([index, *row] for index, row in enumerate(PERIODS)), ["Total", 15, 30000]],  # out of date
        [["", *TRACE], *(["", *row] for row in PERIODS), ["Sum", *SUMS]],
    ],
)
@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ",")])
def test_totals_are_counted_and_left_out(rows, separator, mark):
    path = saved([[str(cell).replace(".", mark) for cell in row] for row in rows], separator)
    assert trace(path)[:2] == [list(each) for each in zip(*PERIODS, strict=True)]
    assert f"rows of totals left out: {len(rows) - 13}" in read_trace(path).notes


def test_totals_in_a_long_file(monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 256)
    for count in range(200, 240):  # wherever the last piece begins
        rows = [[f"v{row}", 100 + row] for row in range(count)]
        path = saved([["object", "size"], *rows, ["Total", sum(size for _, size in rows)]])
        tables = pieces_of(path, {"object": "", "size": ""}, ["object"])
        assert sum(len(each.lines) for each in tables) == count
        assert [note for each in tables for note in each.notes] == ["rows of totals left out: 1"]


@pytest.mark.parametrize(
    "rows",
    [
        [[10, 1000], [10, 1000], [10, 1000], [30, 3000]],
        [SUMS, *PERIODS],
        [["a", 10], ["b", 20], ["total", 700]],
        [*PERIODS, [16.5, 700]],
        [*([1, 500] for _ in range(12)), [12, 500]],
        [*(["a", 2 ** max(row - 1, 0)] for row in range(15))],  # doubling
        [*([f"2024-03-{day:02}", 1] for day in range(1, 13)), ["2024-03-13", 12]],
        [["Alien", 50], ["Heat", 90], ["Total", 70]],
        [["good", 5000], ["poor", 1000], ["average", 3000]],
    ],
)
def test_rows_that_only_resemble_totals_stay(rows):
    assert cells(saved([["object", "size"], *rows]), "object", "size") == [list(map(str, row)) for row in rows]


def test_a_large_last_request_is_no_total():
    rows = [*([1709600000 + row, f"v{row}", 10] for row in range(12)), [1709600012, "film", 120]]
    assert len(cells(saved([["time", "object", "size"], *rows]), "time", "object", "size")) == 13


def test_each_days_total_is_no_video():
    _, (header, *rows) = TABLES["view series"]
    totals = [["Total", day, sum(row[2] for row in rows if row[1] == day)] for day in sorted({row[1] for row in rows})]
    assert view_series(saved([header, *rows, *totals])) == view_series(saved([header, *rows]))


@pytest.mark.parametrize(
    ("names", "day", "clock"),
    [
        (["date", "time"], "%Y%m%d", "%T"),
        (["Datum", "Time"], "%d.%m.%Y", "%T"),
        *((names, "%F", "%T") for names in (["Date", "Hour"], ["time", "Time of day"], ["Date (UTC)", "Time (UTC)"])),
        (["sale_date", "sale_time"], "%F", "%T"),
    ],
)
@pytest.mark.parametrize("kind", TIMED)
def test_a_date_and_a_time_of_day_are_one(kind, names, day, clock):
    read, rows = TABLES[kind]
    header, *rows = [[cell for cell in row if not isinstance(cell, datetime)] for row in rows]
    header = [name for name in header if not name.startswith("time")]
    split = [[time.strftime(day), time.strftime(clock), *row] for time, row in zip(TIMES, rows, strict=True)]
    assert read(saved([names + header, *split])) == read(saved(TABLES[kind][1]))


@pytest.mark.parametrize(
    ("name", "values", "expected_s"),
    [
        ("hour", [8, 9], 90000),
        ("time", [1709600000, 1709690001], 90001),
        ("avg_view_duration", ["00:03:20", "00:01:00"], 86400),
        ("caption", ["3:10 to Yuma", "Heat"], 86400),
    ],
)
def test_other_columns_beside_a_date(name, values, expected_s):
    path = saved([["date", name, "video"], ["2024-03-05", values[0], "a"], ["2024-03-06", values[1], "a"]])
    assert view_log(path)[0] == [0, expected_s]


def test_an_hour_beside_whole_times_takes_nothing_from_them():
    rows = [["2024-03-05 00:00:00", 0, "a"]] * 10 + [["2024-03-05 01:30:00", 1, "a"]]
    assert view_log(saved([["time", "hour", "video"], *rows]))[0][-1] == 5400


def test_an_unclear_time_of_day_is_refused_with_fixes_that_work():
    rows = [["2024-03-05", 30496, "a"], ["2024-03-06", 830, "a"]]
    with pytest.raises(TwinError, match=r"line 1: 'time' beside a date may be a count.*`--column date=`"):
        view_log(path := saved([["date", "time", "video"], *rows]))
    assert table_of(path, {"time": ""}, columns={"date": ""}).times_s("time", counts=True).tolist() == [30496, 830]
    path = saved([["Date", "Kello"], ["2024-03-05", "08:00:00"]])
    with pytest.raises(TwinError, match=r"`--column time=Kello`.*`--column time=Date`"):
        table_of(path, {"time": "date"})
    for name, hour in (("Kello", 8), ("Date", 0)):
        table = table_of(path, {"time": "date"}, columns={"time": name})
        assert table.times_s("time")[0] == datetime(2024, 3, 5, hour, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("name", "kbps"),
    [("Bandwidth..kB.s.", 800), ("rate_MB_per_s", 8e5), ("KB.sec", 800), ("Bandwidth..kb.s.", 100), ("KBIT_S", 100)],
)
def test_a_capital_b_is_bytes_in_any_punctuation(name, kbps):
    assert trace(saved([["duration_s", name], [1, 100]]))[1] == [kbps]


@pytest.mark.parametrize("kind", ["trace", "watch log", "video"])
def test_json_lines(kind):
    read, (header, *rows) = TABLES[kind]
    lines = [[json.dumps(dict(zip(header, row, strict=True)), default=str)] for row in rows]
    assert read(saved(lines, name="table.jsonl")) == read(saved([header, *rows]))


@pytest.mark.parametrize(
    ("block", "rows", "advice"),
    [
        ("demand: {log: table.csv}", [["when", "video"], [1, "a"]], "`columns: {time: THEIRS}` under `demand:`."),
        (
            "network: {traces: table.csv}",
            [["duration_s", "rate"], [1, 5]],
            "{bandwidth_UNIT: rate}` under `network:`",
        ),
        ("video: {files: [table.csv]}", [["seg", "chunk", "bytes_300"], [1, 1, 7e4]], "could be index. Rename one."),
    ],
)
def test_a_scenario_is_advised_its_own_keys(block, rows, advice):
    saved(rows)
    with pytest.raises(TwinError, match=re.escape(advice)) as error:
        twin.run(saved([["viewers: {model: none}"], [block]], name="scenario.yaml"))
    assert "--column" not in str(error.value)

import gzip
import json
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from simulator.errors import TwinError
from tests.helpers import table_of
from twin.inputs import text

SPELLINGS = {"object": "id|url", "size": "bytes", "time": "timestamp"}
CLEAN = "object,size\n007,1.5\nZürich,2500\n"
NOON_S = datetime(2024, 3, 25, 12, 0, 30, tzinfo=UTC).timestamp()


def read(content, name="log.csv", **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return table_of(Path(name), SPELLINGS, **options)


def column(name, cells):
    return read(f"object;{name}\n" + "".join(f"a;{cell}\n" for cell in cells))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r", "\n\n", ",\n", "\n,\n")),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", "   ", " , ")),
        CLEAN.replace(",", ";").replace(".", ","),
        'object,size\n"007", "1,5"\nZürich, "2500"',
        "Size of each object\n\n" + CLEAN,
        "Size of each object\n" + CLEAN.replace(",", " "),
        '# object size\n007 1.5\n# a 5" comment, here\nZürich 2500\n',
        "Bytes,note,ID\n1.5,x,007\n2500,,Zürich\n",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(content):
    table = read(content)
    assert table.cells("object").to_list() == ["007", "Zürich"]
    assert table.numbers("size").tolist() == [1.5, 2500]


def test_gzip():
    assert read(gzip.compress(CLEAN.encode()), "log.csv.gz").numbers("size").tolist() == [1.5, 2500]


def test_a_workbook_keeps_its_row_numbers_dates_and_ids():
    with xlsxwriter.Workbook("log.xlsx", {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        sheet = book.add_worksheet()
        sheet.write("B2", "Export")
        sheet.write_row("B4", ["Object", "Size", "Time"])
        sheet.write_row("B5", ["007", 1.234, datetime(2024, 3, 25, 12, 0, 30)])
        book.add_worksheet().write("A1", "other")
    table = table_of(Path("log.xlsx"), SPELLINGS)
    assert table.lines.tolist() == [5]
    assert table.cells("object").to_list() == ["007"]
    assert table.numbers("size").tolist() == [1.234]
    assert table.times_s("time").tolist() == [NOON_S]
    assert "other sheets left out: 1" in table.notes[0]
    with pytest.raises(TwinError, match="only the first sheet"):
        table_of(Path("log.xlsx"), {"other": "other"})


def test_every_line_is_a_row_or_is_counted():
    table = read('Title\nobject,size\n"two\nlines",1\n\n# comment\n#tag,2\n')
    assert table.lines.tolist() == [3, 7]
    assert table.notes == (
        "read with the dialect header=2",
        "lines above the table left out, such as 'Title': 1",
        "empty rows left out: 1",
        "comment lines left out: 1",
    )


def test_a_mapped_column_wins_and_is_not_used_twice():
    table = read("url,size,bytes\na,1,2\n", columns={"object": "Bytes"})
    assert table.headers == {"object": "bytes", "size": "size"}
    assert "size" not in read("url,bytes\na,2\n", columns={"object": "bytes"})


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet"])
@pytest.mark.parametrize("name", ["day", "log_date", "Datum", "timestamp"])
def test_a_time_of_day_finds_its_date(name, suffix):
    frame = pl.DataFrame({name: ["2024-03-25", "2024-03-26"], "id": "a", "time": ["12:00:30", "12:00:31"]})
    path = Path(f"log.{suffix}")
    {"csv": frame.write_csv, "json": frame.write_ndjson, "parquet": frame.write_parquet}[suffix](path)
    assert table_of(path, SPELLINGS).times_s("time").tolist() == [NOON_S, NOON_S + 86_401]


def test_one_of_two_dates_is_chosen_by_name():
    content = "made,seen,time\n2020-01-01,25.03.2024,12:00:30\n"
    with pytest.raises(TwinError, match=r"both 'made' and 'seen'.*--column date=made"):
        read(content)
    assert read(content, columns={"date": "seen"}).times_s("time").tolist() == [NOON_S]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("time\n17:00:00\n08:00:00\n", "line 3.*--column date=THEIRS"),
        ("day,time\n1,08:00:00\n2,08:00:01\n", "line 2: day and time '1 08:00:00' is not a date"),
    ],
)
def test_days_without_dates_are_not_mixed(content, message):
    with pytest.raises(TwinError, match=message):
        read(content).times_s("time")


@pytest.mark.parametrize(
    ("name", "encoding"), [("Łódź", "cp1250"), ("Москва", "windows-1251"), ("Αθήνα", "cp1253"), ("東京", "cp932")]
)
def test_another_encoding_is_read_once_it_is_named(name, encoding, monkeypatch):
    monkeypatch.setenv("TWIN_ENCODING", encoding)
    for saved_as in (encoding, "utf-8", "utf-16"):
        assert read(f"object\n{name}\n".encode(saved_as)).cells("object").to_list() == [name]


def test_an_assumed_encoding_is_noted():
    table = read("object\nSão João, ação\n".replace(",", "").encode("cp1252"))
    assert table.cells("object").to_list() == ["São João ação"]
    assert "read as cp1252" in table.notes[0] and "TWIN_ENCODING" in table.notes[0]
    with pytest.raises(TwinError, match="TWIN_ENCODING"):
        read("object\nžluťoučký\n".encode("cp1250"))


def test_accents_are_composed():
    name = "Zu\u0308rich"
    pl.DataFrame({name: [name]}).write_parquet("a.parquet")
    columns = {"object": "Zürich"}
    tables = [read(content, columns=columns) for content in (f"{name}\n{name}", json.dumps({name: name}))]
    for table in [*tables, table_of(Path("a.parquet"), SPELLINGS, columns=columns)]:
        assert table.cells("object").to_list() == ["Zürich"]


def test_missing_numbers_are_allowed_only_on_request():
    table = column("size", ["1", "N/A", ""])
    np.testing.assert_array_equal(table.numbers("size", missing_ok=True), [1, np.nan, np.nan])
    with pytest.raises(TwinError, match="line 3"):
        table.numbers("size")


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-25 12:00:30",
        "2024-03-25T12:00:30.000Z",
        "2024-03-25T14:00:30+02:00",
        "2024.03.25_12.00.30",
        "25.03.2024 12:00:30",
        "3/25/24 12:00:30",
        "3/25/2024 12:00:30 PM",
        "25 Mar 2024 12:00:30",
        "March 25, 2024 12:00:30",
        "2024-03-25 13:00:30 CET",
        "25.03.2024 14:00:30 (CEST)",
        "3/25/2024 4:00:30 AM PST",
        "3/25/2024 12:00:30 PM UTC",
        "3/25/2024 1:00:30 PM GMT+1",
        "2024-03-25 21:30:30.000 ACST",
        "Mon Mar 25 08:00:30 EDT 2024",
        "2024-03-25 13:00:30 Europe/Berlin",
        "2024-03-25T09:00:30[America/Argentina/Buenos_Aires]",
        "2024-03-25T13:00:30+01:00[Europe/Berlin]",
        "2024-03-25 20:00:30 +0800 CST",
        "2024-03-25 17:30:30 UTC+5:30",
        "Mon Mar 25 2024 13:00:30 GMT+0100 (Central European Standard Time)",
        f"{NOON_S:.0f}",
        f"{NOON_S * 1000:.0f}",
    ],
)
def test_spellings_of_a_time(cell):
    assert column("time", [cell]).times_s("time").tolist() == [NOON_S]


def test_zones_may_differ_by_row_and_by_season():
    cells = [
        "03-31 01:30 CET",
        "03-31 03:30 CEST",
        "03-31 01:30 Europe/Berlin",
        "03-31 03:30 Europe/Berlin",
        "03-31 02:30",
    ]
    times_s = column("time", [f"2024-{cell}" for cell in cells]).times_s("time", relative=True)
    assert (times_s / 3600).tolist() == [0, 1, 0, 1, 2]


@pytest.mark.parametrize("zone", ["CST", "IST", "Europe/Berlin", "Mars/Olympus"])
def test_a_zone_that_gives_no_one_instant_is_refused(zone):
    with pytest.raises(TwinError, match=r"line 3.*its zone"):
        column("time", ["2024-10-27 00:00 CET", f"2024-10-27 02:30 {zone}"]).times_s("time")


def test_day_or_month_first_is_refused_only_where_it_matters():
    table = column("time", ["01/02/2024 10:00", "01/02/2024 10:01"])
    assert table.times_s("time", relative=True).tolist() == [0, 60]
    with pytest.raises(TwinError, match=r"line 2.*more than one order.*dates=day-first.*dates=month-first"):
        table.times_s("time")


@pytest.mark.parametrize("cells", [["23:59:59", "00:00:01"], ["2024-03-25", "soon"], ["1711368030", "12"]])
def test_a_time_that_cannot_be_placed_is_refused(cells):
    with pytest.raises(TwinError, match=r"line 3.*date"):
        column("time", cells).times_s("time")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("object,size\na,1\nb,1,5\n", {}, "line 3: 3 cells, where the table has 2"),
        ('object,size\na,1\n"b,2\nc,3\n', {}, "line 3: a quote"),
        ('object,size\n"a" 1\n', {}, "line 2: a quote"),
        ("object,size\na,1\nb\n", {}, "line 3: 1 cells, where the table has 2"),
        ("object,size,time\na,1\nb,2,3,4\n", {}, "line 2: 2 cells"),
        ('"object" "size"\n"1" "a" 5\n"2" "b" 6\n', {}, "no header names"),
        (CLEAN.encode("utf-16-le"), {}, "UTF-16 without its mark"),
        ("object,size\n", {}, "line 1: no rows"),
        ("a,b\n1,2\n", {}, "no header names"),
        ("id,url\n1,2\n", {}, "both 'id' and 'url' could be object"),
        (CLEAN, {"required": ["time"]}, "--column time=THEIRS"),
        (CLEAN, {"columns": {"size": "length"}}, "no column 'length'"),
        (CLEAN, {"columns": {"colour": "size"}}, "no use for a column 'colour'"),
        (bytes(range(256)), {}, "not a text file"),
        (CLEAN + "a,1\0\0\n", {}, "line 4: NUL bytes"),
        (CLEAN, {"name": "log.csv.gz"}, "not a whole gzip file"),
        (CLEAN, {"name": "log.xlsx"}, "not a readable workbook"),
    ],
)
def test_bad_files_are_refused_by_name(content, options, message):
    with pytest.raises(TwinError, match=rf"^log\..*{message}"):
        read(content, **options)


def test_the_size_limit_applies_after_unpacking(monkeypatch):
    monkeypatch.setattr(text, "MAX_BYTES", 2**20)
    with pytest.raises(TwinError, match="limit of 1 MiB"):
        read(gzip.compress(b"1\n" * 2**20), "log.csv.gz")

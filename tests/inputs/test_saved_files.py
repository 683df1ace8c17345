"""Every reader, on every way of saving its file."""

import gzip
import json
from datetime import UTC, date, datetime, timedelta
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import xlsxwriter

import twin
from simulator.errors import TwinError
from tests.helpers import read_trace
from twin.experiment.scenario.source import open_source
from twin.inputs.demand.releases import read_catalogue
from twin.inputs.demand.uploads import read_uploads
from twin.inputs.demand.view_log import read_view_log
from twin.inputs.demand.view_series import read_view_series
from twin.inputs.logs import read_log
from twin.inputs.requests import read_request_log
from twin.inputs.text import read_text
from twin.inputs.videos import load_video

IDS = ["007", "7", "Zürich"]
TIMES = [datetime(2024, 3, 10, 9, 5, 7) + timedelta(hours=11 * row, seconds=row) for row in range(12)]


def trace(path, format=None):
    found = read_trace(path, format).trace
    return np.round([found.duration_s, found.kbps, found.rtt_ms], 3).tolist()


def video(path, **wanted):
    return load_video(path, **wanted).encoding.segment_bytes.tolist()


def player_log(path):
    return read_log(path).views.collect().sort("view").rows()


def view_log(path):
    log = read_view_log(path)
    return log.times_s.tolist(), log.videos.gather(log.video_of).to_list(), log.sites


def view_series(path):
    series = read_view_series(path)
    return series.arrays["videos"].tolist(), series.arrays["views"].tolist(), series.clock


def access_log(path):
    (requests,) = read_request_log(path)
    return [column.tolist() for column in requests]


def uploads(path):
    return read_uploads(path).rows.rows()


def releases(path):
    return read_catalogue(path).titles.sort("title").rows()


def table(header, row):
    return [header.split(), *(row(index, IDS[index % 3], time) for index, time in enumerate(TIMES))]


TABLES = {
    "trace": (trace, table("timestamp bandwidth_kbps rtt_ms", lambda n, _, time: [time, 900.5 + 310 * n, 20 + n])),
    "gnettrack": (trace, table("Timestamp DL_bitrate", lambda n, _, time: [time, 900 + 310 * n])),
    "pensieve": (lambda path: trace(path, "pensieve"), table("time rate", lambda n, *_: [1.5 * n, 0.5 + n])[1:]),
    "video": (video, table("index bytes_300 bytes_800", lambda n, *_: [n, 70000 + 900 * n, 210000 - 900 * n])),
    "watch log": (player_log, table("viewer video time watched", lambda n, id, time: [id, f"0{n}", time, n / 20])),
    "mux": (
        player_log,
        table(
            "view_id viewer_user_id video_id view_start video_duration view_max_playhead_position",
            lambda n, id, time: [f"0{n}", id, "01", time, 100000, 20000.5 + n],
        ),
    ),
    "bitmovin": (
        player_log,
        table(
            "impression_id custom_user_id video_id time state duration video_duration videotime_start videotime_end",
            lambda n, id, time: [f"0{n}", id, "01", time, "playing", 20000 + n, 100000, 0, 20000 + n],
        ),
    ),
    "view log": (view_log, table("time video site", lambda n, id, time: [time, id, f"0{n % 2}"])),
    "view series": (
        view_series,
        table("video date views", lambda n, id, _: [id, date(2024, 3, 11 + n // 3), 1000 + n * 7919 % 997]),
    ),
    "access log": (access_log, table("time object size", lambda n, id, time: [time, id, 1500 + n % 3])),
    "uploads": (uploads, table("time tags uploader", lambda n, id, time: [time, f"café|0{n % 2}", id])),
    "releases": (
        releases,
        table("title release views score", lambda n, id, time: [f"{id}{n}", time.date(), 900 + 77 * n, n / 2]),
    ),
}
DOCUMENTS = {
    "trace.json": (trace, json.dumps([{"duration_ms": 1000, "bandwidth_kbps": 900.5, "latency_ms": 20}], indent=1)),
    "trace.down": (trace, "\n".join(map(str, range(1, 900, 3)))),
    "video.json": (
        video,
        json.dumps({"segment_duration_ms": 2000, "bitrates_kbps": [300], "segment_sizes_bits": [[6e5]]}, indent=1),
    ),
    "video.mpd": (
        video,
        '<?xml version="1.0" encoding="UTF-8"?>\n<MPD mediaPresentationDuration="PT6S">\n<Period id="Zürich">\n'
        '<AdaptationSet mimeType="video/mp4">\n<SegmentTemplate duration="2" media="$Number$.m4s"/>\n'
        '<Representation id="007" bandwidth="300000"/>\n</AdaptationSet>\n</Period>\n</MPD>',
    ),
    "video.m3u8": (
        lambda path: video(path, segment_s=2, duration_s=6),
        "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=300000\nZürich.m3u8",
    ),
    "views.jsonl": (
        player_log,
        "\n".join(
            json.dumps(dict(zip(TABLES["mux"][1][0], map(str, row), strict=True)), ensure_ascii=False)
            for row in TABLES["mux"][1][1:]
        ),
    ),
    "access.log": (
        access_log,
        "\n".join(f'::1 - - [10/Mar/2024:09:05:0{n} +0000] "GET /{id} HTTP/1.1" 200 9{n}' for n, id in enumerate(IDS)),
    ),
    "scenario.yaml": (lambda path: open_source(path).data, "name: Zürich\nvideo:\n  segment_s: 2.5"),
}


def text(rows, separator=",", number=str, time=str):
    def cell(value):
        return time(value) if isinstance(value, date) else value if isinstance(value, str) else number(value)

    return "".join(separator.join(map(cell, row)) + "\n" for row in rows)


def saved(content, name="saved.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(name)


def workbook(rows):
    with xlsxwriter.Workbook("saved.xlsx", {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        sheet = book.add_worksheet()
        for index, row in enumerate([["Export"], [], *rows]):
            sheet.write_row(index, 0, row)
    return Path("saved.xlsx")


def unix_s(time):
    return int(datetime.fromisoformat(str(time)).replace(tzinfo=UTC).timestamp())


def comma(number):
    return str(number).replace(".", ",")


def spelt(pattern):
    return lambda rows: saved(text(rows, ";", time=lambda time: time.strftime(pattern)))


def serial(rows):
    return saved(text(rows, time=lambda time: f"{unix_s(time) / 86400 + 25569:.10f}"))


def recased(rows):
    return [[cell.upper() if isinstance(cell, str) else cell for cell in rows[0]], *rows[1:]]


ANY_TEXT = {
    "BOM": lambda content, name: saved(content.encode("utf-8-sig"), name),
    "UTF-16, CRLF": lambda content, name: saved(content.replace("\n", "\r\n").encode("utf-16"), name),
    "Windows-1252": lambda content, name: saved(content.encode("cp1252"), name),
    "empty rows": lambda content, name: saved("\n" + content.replace("\n", "\n\n"), name),
    "gzip": lambda content, name: saved(gzip.compress(content.encode()), f"{name}.gz"),
}
ANY_TABLE = {
    **{name: lambda rows, save=save: save(text(rows), "saved.csv") for name, save in ANY_TEXT.items()},
    "semicolons, decimal commas": lambda rows: saved(text(rows, ";", comma)),
    "tabs, decimal commas": lambda rows: saved(text(rows, "\t", comma)),
    "title": lambda rows: saved("Views of each video, by time\n\n" + text(rows)),
    "capitals": lambda rows: saved(text(recased(rows))),
    "unsorted": lambda rows: saved(text([rows[0], *rows[:0:-2], *rows[-2:0:-2]])),
    "xlsx": workbook,
}
ANY_DATES = {
    "day first": spelt("%d.%m.%Y %H:%M:%S"),
    "month first": spelt("%m/%d/%Y %I:%M:%S %p"),
    "weekday": spelt("%a, %d %b %Y %H:%M:%S GMT"),
    "ctime": spelt("%a %b %d %H:%M:%S %Y"),
    "in words": lambda rows: saved(text(rows, ";", time=lambda time: f"{time:%dth} " + f"{time:%B %Y %T}".upper())),
    "web server": spelt("%d/%b/%Y:%H:%M:%S +0000"),
    "digits alone": spelt("%Y%m%d%H%M%S"),
    "basic ISO": spelt("%Y%m%dT%H%M%SZ"),
    "epoch s": lambda rows: saved(text(rows, time=lambda time: str(unix_s(time)))),
    "epoch ms": lambda rows: saved(text(rows, time=lambda time: str(1000 * unix_s(time)))),
}
DATED = [reader for reader, (_, rows) in TABLES.items() if any(isinstance(cell, date) for cell in rows[1])]
CASES = [(reader, variant) for reader in TABLES for variant in [*ANY_TABLE, *(ANY_DATES if reader in DATED else ())]]


@cache
def clean_result(reader):
    read, rows = TABLES[reader]
    return read(saved(text(rows), "clean.csv"))


@pytest.mark.parametrize(("reader", "variant"), CASES)
def test_a_table_gives_the_clean_result(reader, variant):
    read, rows = TABLES[reader]
    np.testing.assert_equal(read((ANY_TABLE | ANY_DATES)[variant](rows)), clean_result(reader))


@pytest.mark.parametrize("variant", ANY_TEXT)
@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_document_gives_the_clean_result(name, variant):
    read, content = DOCUMENTS[name]
    clean = read(saved(content, name))
    np.testing.assert_equal(read(ANY_TEXT[variant](content, name)), clean)


@pytest.mark.parametrize("reader", DATED)
def test_a_spreadsheets_numbers_for_dates_are_asked_about(reader):
    read, rows = TABLES[reader]
    with pytest.raises(TwinError, match=r"line 2.*dates=spreadsheet"):
        read(serial(rows))


@pytest.mark.parametrize("save", [lambda rows: saved(text(rows)), workbook], ids=["csv", "xlsx"])
@pytest.mark.parametrize("reader", ["trace", "watch log", "view log", "access log", "uploads"])
@pytest.mark.parametrize("header", [["Date", "Time"], ["Tag der Messung", "Time"], ["Date", "Timestamp"]])
def test_the_date_may_have_its_own_column(reader, save, header):
    read, rows = TABLES[reader]
    at = next(index for index, cell in enumerate(rows[1]) if isinstance(cell, date))
    clock = (lambda time: time.time()) if save is workbook else (lambda time: str(time.time()))
    parts = [header, *([row[at].date(), clock(row[at])] for row in rows[1:])]
    apart = [[*row[:at], *part, *row[at + 1 :]] for row, part in zip(rows, parts, strict=True)]
    np.testing.assert_equal(read(save(apart)), clean_result(reader))


@pytest.mark.parametrize(
    ("content", "unused"),
    [
        ("duration_s,bandwidth_kbps,latancy_ms,\n1,900,20,\n", "latancy_ms"),
        ('[{"duration_ms": 1000, "bandwidth_kbps": 900, "Latency": 20}]', "Latency"),
    ],
)
def test_a_trace_names_the_columns_that_it_does_not_use(content, unused):
    assert read_trace(saved(content)).notes == (f"columns not used ({unused!r}): 1",)


@pytest.mark.parametrize("rows", ["duration_s,bandwidth_kbps\n2,900\n", "0 5\n2 0.9\n"])
def test_a_trace_keeps_its_synthetic_label(rows):
    labelled = read_trace(saved("# synthetic\n" + rows), "pensieve")
    assert labelled.synthetic and labelled.trace.kbps.tolist() == [900]
    assert not read_trace(saved("# not synthetic\n" + rows), "pensieve").synthetic


@pytest.mark.parametrize("header", ["time_s,bandwidth_mbps\n", ""])
def test_unix_milliseconds_are_not_taken_for_seconds(header):
    with pytest.raises(TwinError, match="too large for its unit"):
        trace(saved(header + "1710061507000,1\n1710061508000,2\n"), "pensieve")


@pytest.mark.parametrize(("unit", "per_s"), [("ms", 10**3), ("us", 10**6)])
def test_a_log_s_clock_has_the_unit_in_its_name(unit, per_s):
    rows = [[f"time_{unit}", "object"], *([time_s * per_s, "a"] for time_s in (0, 150, 200_000, 300_000, 400_000))]
    assert access_log(saved(text(rows)))[0] == [0, 150, 200_000, 300_000, 400_000]


@pytest.mark.parametrize("known", ["2024-01-01", "2024"])
def test_releases_still_to_be_dated_are_counted(known):
    catalogue = read_catalogue(saved(f"title,release,views\na,TBA,\nb,{known},5\nc,Coming soon,\nd,tbd 2026,\n"))
    assert catalogue.titles.select("title", "release").rows() == [("b", datetime(2024, 1, 1))]
    assert catalogue.notes == ["Left out 3 of the rows without a release date."]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("content", ["a,b\n€5,\n", "a,b\n" + "1,2\n" * 9 + "€5,11\n", "time,tags\n" + "1,Ïðèâåò\n" * 6])
def test_odd_characters_do_not_change_the_encoding(content, encoding):
    assert read_text(saved(content.encode(encoding))) == content


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (access_log, "time,object\n1.71137E+12,a\n1.71138E+12,b", "line 2.*rounded by a spreadsheet"),
        (access_log, "time,object\n1,7.23457E+17\n2,7.23457E+17", "line 2.*rounded by a spreadsheet"),
        (releases, "title,release,views\na,2024,5\nb,2024-02-03,4", "line 2.*only a year"),
        (releases, "title,release,views\na,TBA,5", "line 2.*nor is any below"),
        (uploads, "time\n45361\n45362\n2024", "line 2.*no date"),
    ],
)
def test_values_that_cannot_be_recovered_are_refused(read, content, message):
    with pytest.raises(TwinError, match=message):
        read(saved(content))


@pytest.mark.parametrize("ladder", ["[300, 1.800]", "[300, 1,800]", "[0.3, 1.8]"])
def test_a_ladder_with_grouped_thousands_or_in_megabits_is_refused(ladder):
    with pytest.raises(TwinError, match=r"in kbit/s|lowest first"):
        twin.check(saved(f"video:\n  ladder_kbps: {ladder}", "scenario.yaml"))


def test_a_scenario_asks_for_quotes_around_a_name_of_digits():
    with pytest.raises(TwinError, match=r"line 2.*in quotes"):
        twin.check(saved("network:\n  traces: 007", "scenario.yaml"))


def test_a_scenarios_number_may_have_three_decimals():
    assert open_source(saved("video:\n  segment_s: 2.000", "scenario.yaml")).data == {"video": {"segment_s": 2}}

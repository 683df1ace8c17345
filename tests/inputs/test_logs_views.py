from pathlib import Path

import polars as pl
import pytest

from simulator.errors import TwinError
from twin.inputs.logs import cleaning, read_log
from twin.inputs.logs.log import VIEWS


def read(text, **options):
    Path("views.csv").write_text(text)
    return read_log("views.csv", **options)


def column(log, name):
    return log.views.collect()[name].to_list()


def test_usual_spellings_and_units_are_found_and_ids_stay_text():
    log = read(
        "User ID,content_id,watched,duration_ms,bitrate (Mbps),device_type\n007,01,0.5,60000,2.5,Mobile\n0,01,1,,,\n"
    )
    views = log.views.collect()
    assert (log.format, log.has_events, dict(views.schema)) == ("views", False, VIEWS)
    assert views.select("viewer", "video", "duration_s", "mean_bitrate_kbps", "device", "ending").rows() == [
        ("007", "01", 60, 2500, "phone", "quit"),
        ("0", "01", 60, None, None, "finished"),
    ]
    assert log.dropped == dict.fromkeys(cleaning.RULES, 0)


@pytest.mark.parametrize(
    ("ours", "header", "cell", "mapped"),
    [
        ("played_s", "Minutes watched", 1.5, False),
        ("played_s", "Hours watched", 0.025, False),
        ("played_s", "watch_time_millis", 90_000, False),
        ("played_s", "Viewer's minutes (last 24 hours)", 1.5, True),
        ("played_s", "Wiedergabezeit in Stunden", 0.025, True),
        ("startup_s", "Startup (milliseconds)", 90_000, False),
        ("startup_s", "Startup Time (msec)", 90_000, False),
        ("startup_s", "mSec to start", 90_000, True),
        ("stall_s", "Rebuffering (min)", 1.5, False),
        ("mean_bitrate_kbps", "Avg Bitrate (Mb/s)", 0.09, False),
        ("throughput_kbps", "kB/s down", 11.25, True),
    ],
)
def test_a_unit_counts_wherever_it_stands_in_the_header(ours, header, cell, mapped):
    log = read(f"viewer,video,watch_share,{header}\na,v,1,{cell}\n", columns={ours: header} if mapped else {})
    assert column(log, ours) == [pytest.approx(90)]


@pytest.mark.parametrize(
    ("lengths_s", "read_s"),
    [
        ([300] * 199 + [3000], [300] * 200),
        ([300, 300, 30, ""], [300] * 4),
        ([300, 300, 3000], [300, 300, 3000]),  # too few to call it an error, but the others keep theirs
        ([300] * 6 + [600] * 4, [300] * 6 + [600] * 4),
    ],
)
def test_an_odd_length_rescales_no_other_view(lengths_s, read_s):
    log = read("viewer,video,played_s,duration_s\n" + "".join(f"u{at},v,30,{s}\n" for at, s in enumerate(lengths_s)))
    assert column(log, "watch_share") == pytest.approx([30 / length_s for length_s in read_s])


@pytest.mark.parametrize(
    ("header", "cells", "columns", "shares"),
    [
        ("watched", ("50%", "1 %"), {}, [0.5, 0.01]),
        ("Watched (%)", ("50", "1"), {}, [0.5, 0.01]),
        ("watched", ("50", "1"), {"watch_percent": "watched"}, [0.5, 0.01]),
        ("watch_ratio", ("0.5", "2.5"), {"watch_replays": "watch_ratio"}, [0.5, 1]),
        ("play_s,duration_s", ("30,60", "200,60"), {}, [0.5, 1]),
    ],
)
def test_watch_share_in_other_forms(header, cells, columns, shares):
    log = read(f"viewer,video,{header}\n" + "".join(f"a,v,{cell}\n" for cell in cells), columns=columns)
    assert column(log, "watch_share") == shares


@pytest.mark.parametrize(
    ("header", "late", "early", "dated"),
    [
        ("time", "2024-03-02T10:00:00Z", "2024-03-01T11:00:00Z", True),
        ("time", "1709373600000", "1709290800000", True),
        ("date,time", "2024-03-02,10:00:00", "2024-03-01,11:00:00", True),
        ("date,seq", "20240301,2", "20240301,1", True),
        ("time", "10", "9", False),
        ("order", "10", "9", False),
    ],
)
def test_views_are_numbered_in_order_of_time(header, late, early, dated):
    log = read(f"viewer,video,watch_share,{header}\na,late,1,{late}\na,early,1,{early}\n")
    assert column(log, "video") == ["early", "late"]
    assert (column(log, "time")[0] or 0) // 86400 == (19783 if dated else 0)


def test_equal_rows_are_duplicates_only_where_a_time_says_so():
    assert read("viewer,video,watch_share\n" + "a,v,1\n" * 2).dropped[cleaning.DUPLICATES] == 0
    assert read("viewer,video,watch_share,time\n" + "a,v,1,1709373601\n" * 2).dropped[cleaning.DUPLICATES] == 1


def test_every_row_is_kept_or_counted():
    good = [f"u{index},v,0.5,60" for index in range(20)]
    bad = [",v,1,60", "a,,1,60", "a,v,-1,60", "a,v,7,60", "a,v,NaN,60", "a,tv,1,90000", *["bot,v,1,60"] * 200]
    log = read("viewer,video,watch_share,duration_s\n" + "\n".join(good + bad))
    once = (
        cleaning.NO_VIEWER,
        cleaning.NO_VIDEO,
        cleaning.CORRUPT,
        cleaning.PAST_END,
        cleaning.NO_SHARE,
        cleaning.LIVE,
    )
    counts = {rule: count for rule, count in log.dropped.items() if count}
    assert counts == dict.fromkeys(once, 1) | {cleaning.SHARED: 200, cleaning.NULL_MARKERS: 1}
    assert len(column(log, "view")) == 20


def test_a_row_of_totals_is_no_view():
    log = read("viewer,video,played_s,duration_s\na,0,30,60\nb,0,60,60\nTotal,0,90,120\n")
    assert (column(log, "watch_share"), log.notes) == ([0.5, 1], ("views.csv: rows of totals left out: 1",))


def test_features_are_numbers_or_categories():
    log = read(
        "viewer;video;watched;Hour;lang;duration_s\na;v;0,5;1,5;fr;9\nb;v;1;;en;9\n",
        features=["hour", "lang", "duration_s"],
    )
    assert log.features == ("hour", "lang", "duration_s")
    assert log.views.select(log.features).collect().rows() == [(1.5, "fr", 9), (None, "en", 9)]


def test_a_folder_a_pattern_and_parquet_read_alike():
    Path("logs").mkdir()
    Path("logs/1.csv").write_text("viewer,video,watch_share\n7,v,0.5\n")
    Path("logs/2.csv").write_text("viewer,video,watch_share\n")
    pl.DataFrame({"video": ["w"], "viewer": [7.0], "watch_share": [1.0]}).write_parquet("logs/3.parquet")
    for path in ("logs", "logs/*"):
        log = read_log(path)
        assert log.views.select("viewer", "video").collect().rows() == [("7", "v"), ("7", "w")]
        assert log.notes == ("2.csv: no rows",)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "empty"),
        ("viewer,video,watched\na,v,50\n", {}, "line 2: .*watch_percent=watched"),
        ("viewer,video,watched\na,v,0.5\na,v,half\n", {}, "line 3: watched 'half'"),
        ("viewer,video,duration,watch_time\na,v,300,85600\n", {}, "line 2: .*too long for seconds.*played_UNIT"),
        ("viewer,video,watched,startup\na,v,1,566\n", {}, "startup_UNIT"),
        ("viewer,video,watched,ms per hour\na,v,1,1\n", {"columns": {"stall_s": "ms per hour"}}, "more than one unit"),
        ("viewer,video\na,v\n", {}, "watch_share=THEIRS"),
        ("who,video,watched\na,v,1\n", {}, "viewer=THEIRS"),
        ("viewer,video,watched\n,v,1\n", {}, "no view is left .*viewer id: 1"),
        ("viewer,video,watched,time\na,v,1,10:00:00\n", {}, "has no date"),
        ("viewer,video,watched,hour\na,v,1,1\n", {"features": ["huor"]}, "Did you mean `hour`"),
        ("viewer,video,watch_share\na,v,1\n", {"features": ["watch_share"]}, "cannot be a feature"),
        ("viewer,video,watched,watch_time\na,v,1,9\n", {"features": ["Watch time"]}, "cannot be a feature"),
        ("viewer,video,watched\na,v,1\n", {"format": "conviva"}, "Choose from"),
    ],
)
def test_bad_input_names_the_fix(text, options, message):
    with pytest.raises(TwinError, match=message):
        read(text, **options)


def test_a_log_that_would_lose_its_long_views_is_refused():
    def log(overruns):
        return "viewer,video,watch_share\n" + "".join(f"{n},a,{120 if n < overruns else 30}%\n" for n in range(300))

    assert read(log(30)).dropped[cleaning.PAST_END] == 30
    with pytest.raises(TwinError, match="31 of 300 views go well past the end"):
        read(log(31))


def test_a_few_odd_lengths_in_a_files_last_piece_do_not_refuse_its_unit(monkeypatch):
    monkeypatch.setattr("twin.inputs.text.BLOCK_BYTES", 64)
    startups_s = [2] * 200 + [150] * 20
    log = read("viewer,video,watched,startup\n" + "".join(f"u{at},v,1,{each}\n" for at, each in enumerate(startups_s)))
    assert column(log, "startup_s") == startups_s


def test_null_words_are_names():
    log = read("viewer,video,watch_share,arm,region\nNA,None,0.5,none,NA\nnull,b,1,bola,EU\n", features=["region"])
    assert log.views.select("viewer", "video", "policy", "region").collect().row(0) == ("NA", "None", "none", "NA")

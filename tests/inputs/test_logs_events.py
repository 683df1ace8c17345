import gc
import json
import re
import tempfile
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import twin
from simulator.errors import TwinError
from twin.engagement.population import Population
from twin.experiment.world.trial import log_population
from twin.inputs import text
from twin.inputs.logs import cleaning, read_log, reading, spill
from twin.inputs.logs.export import write_bitmovin

HEADER = (
    "impression_id,custom_user_id,video_id,video_duration,sequence_number,state,duration,"
    "videotime_start,videotime_end,video_bitrate,error_code,videostart_failed_reason,is_live"
)
STALLED_VIEW = [
    "setup,200,0,0",
    "startup,1000,0,0",
    "playing,20000,0,20000,1000000",
    "playing,10000,20000,30000,1000000",
    "rebuffering,3000,30000,30000",
    "qualitychange,0,30000,30000",
    "buffering,2000,30000,30000",
    "playing,10000,30000,40000,3000000",
]
TIMELINE = [("starting", 1, 0, None), ("playing", 30, 0, 1000), ("stalled", 5, 30, None), ("playing", 10, 30, 3000)]
TOTALS = ("watch_share", "ending", "startup_s", "played_s", "stall_s", "stall_count", "mean_bitrate_kbps")


def view(name, rows, viewer="007", length_ms=100000):
    lines = [f"{name},{viewer},v,{length_ms},{index},{row}" for index, row in enumerate(rows)]
    return [line + "," * (HEADER.count(",") - line.count(",")) for line in lines]


def bitmovin(lines, header=HEADER):
    Path("log.csv").write_text("\n".join([header, *lines]))
    return read_log("log.csv")


def whole(log):
    views, events = zip(*log.batches(), strict=True)
    return pl.concat(views).sort("view"), pl.concat(events).sort("view", maintain_order=True)


def assert_is_stalled_view(log):
    views, events = whole(log)
    assert views.select("viewer", *TOTALS).rows() == [("007", 0.4, "quit", 1, 40, 5, 1, 1500)]
    shown = events.with_columns(pl.when(pl.col("state") == "playing").then("kbps"))
    assert shown.select("state", "duration_s", "position_s", "kbps").rows() == TIMELINE


@pytest.mark.parametrize("header", [HEADER, HEADER.upper(), re.sub(r"_(.)", lambda match: match[1].upper(), HEADER)])
def test_bitmovin_rows_are_ordered_merged_and_counted_once(header):
    lines = view("a", STALLED_VIEW)
    log = bitmovin(lines[::-1] + lines[2:4], header)
    assert (log.format, log.synthetic, log.dropped[cleaning.DUPLICATES]) == ("bitmovin", False, 2)
    assert_is_stalled_view(log)


@pytest.mark.parametrize(
    ("rows", "share", "ending", "states"),
    [
        (["setup,100,0,0", "buffering,900,0,0"], 0, "quit", ["starting"]),
        (["videostart_failed,0,0,0,,,PAGE_CLOSED"], 0, "quit", ["starting"]),
        (["videostart_failed,60000,0,0,,,TIMEOUT"], 0, "lost", ["starting"]),
        (["playing,1000,0,1000", "error,0,1000,1000,,1208"], 0.01, "lost", ["playing"]),
        (["error,0,0,0,,1208", "playing,1000,0,1000"], 0.01, "quit", ["playing"]),
        (["playing,99800,0,99800"], 0.998, "finished", ["playing"]),
        (["playing,1000,0,1000", "seeking,10,1000,100000"], 0.01, "quit", ["playing", "seeking"]),
    ],
)
def test_how_a_view_ends(rows, share, ending, states):
    views, events = whole(bitmovin(view("a", rows)))
    assert views.select("watch_share", "ending").row(0) == (pytest.approx(share), ending)
    assert events["state"].to_list() == states


@pytest.mark.parametrize(
    ("lines", "rule"),
    [
        (view("b", ["playing,-5,0,1000"]), cleaning.CORRUPT),
        (view("b", ["playing,5,0,1700000000000"]), cleaning.CORRUPT),
        (view("b", ["playing,5,0,200000"]), cleaning.PAST_END),
        (view("b", ["playing,5,0,5,,,,true"], length_ms=500000), cleaning.LIVE),
        (view("b", ["playing,5,0,5"], viewer=""), cleaning.NO_VIEWER),
        (view("b", ["playing,5,0,5"], viewer="0"), cleaning.SHARED),
        (view("", ["playing,5,0,5"]), cleaning.NO_VIEW),
    ],
)
def test_a_dirty_view_is_counted_and_leaves_the_others_alone(lines, rule):
    log = bitmovin(view("a", STALLED_VIEW) + lines)
    assert {rule: count for rule, count in log.dropped.items() if count} == {rule: 1}
    assert_is_stalled_view(log)


def test_two_cuts_of_a_video_keep_their_lengths():
    log = bitmovin(view("a", ["playing,50000,0,50000"], length_ms=50000) + view("b", ["playing,50000,0,50000"]))
    assert sorted(whole(log)[0].select("duration_s", "watch_share", "ending").rows()) == [
        (50, 1, "finished"),
        (100, 0.5, "quit"),
    ]


def test_a_unit_in_a_header_overrides_the_vendors():
    Path("log.csv").write_text(
        "\n".join([HEADER.replace("video_duration", "Length (s)"), *view("a", STALLED_VIEW, length_ms=100)])
    )
    assert_is_stalled_view(read_log("log.csv", columns={"video_duration": "Length (s)"}))


def test_mux_daily_export():
    Path("day.csv").write_text(
        "view_id,viewer_user_id,mux_viewer_id,video_id,view_start,video_duration,view_max_playhead_position,"
        "view_playing_time,video_startup_time,watch_time,rebuffer_count,rebuffer_duration,weighted_average_bitrate,"
        "exit_before_video_start,player_error_code\n"
        "1,007,m,v,2024-03-01 10:00:00,100000,40000,40000,1000,46000,1,5000,1500000,false,\n"
        "2,,m,v,2024-03-01 11:00:00,,,,,3000,0,,,true,\n"
        "3,007,m,v,2024-03-01 12:00:00,100000,1000,1000,500,1500,0,0,800000,false,3\n"
    )
    log = read_log("day.csv")
    assert (log.format, log.has_events) == ("mux", False)
    assert log.views.select("viewer", *TOTALS).collect().rows() == [
        ("007", 0.4, "quit", 1, 40, 5, 1, 1500),
        ("m", 0, "quit", 3, 0, 0, 0, None),
        ("007", 0.01, "lost", 0.5, 1, 0, 0, 800),
    ]


@pytest.mark.parametrize("spell", [lambda seconds: {"seconds": str(seconds)}, lambda seconds: seconds * 1000])
def test_mux_streamed_export(spell):
    instants = [
        *(("viewstart", 0, 0, 0), ("play", 0, 0, 0), ("renditionchange", 0, 0, 1e6), ("playing", 1, 0, 0)),
        *(("rebufferstart", 31, 30, 0), ("renditionchange", 33, 30, 3e6), ("rebufferend", 36, 30, 0)),
        *(("playing", 36, 30, 0), ("viewend", 46, 40, 0)),
    ]
    events = [
        {
            "sequenceNumber": index,
            "type": kind,
            "viewerTime": spell(1_700_000_000 + at_s),
            "playheadTime": spell(position_s),
        }
        | {"renditionInfo": {"bitrate": bitrate}}
        for index, (kind, at_s, position_s, bitrate) in enumerate(instants)
    ]
    record = {
        "viewId": "1",
        "viewerUserId": "007",
        "videoId": "v",
        "videoDuration": 100000,
        "viewStart": spell(1_700_000_000),
    }
    lines = [record | {"events": events[::-1]}] * 2 + [record | {"viewId": "2", "viewMaxPlayheadPosition": 9000}]
    Path("views.jsonl").write_text("\n".join(map(json.dumps, lines)))
    log = read_log("views.jsonl")
    assert_is_stalled_view(log)
    assert (log.format, log.dropped[cleaning.SILENT], whole(log)[0]["time"][0]) == ("mux", 1, 1_700_000_000)
    Path("views.jsonl").write_text(json.dumps(record) + '\n{"viewId": ')
    with pytest.raises(TwinError, match="line 2: not a Mux view"):
        read_log("views.jsonl")


def run(model):
    settings = {
        "sessions": 40,
        "record": "segments",
        "viewers": {"model": model},
        "sweep": {"player.abr": ["bola", "throughput"]},
    }
    return twin.run(settings, out="results")


def test_a_results_folder_is_a_log():
    sessions = run("population").sessions
    log = read_log("results")
    views, events = whole(log)
    assert (log.format, log.synthetic, set(views["policy"])) == ("results", True, {"bola", "throughput"})
    assert sorted(views["watch_share"]) == sorted(sessions["watch_share"])
    assert (views["ending"] == "quit").sum() == sessions["quit"].sum()
    assert events.filter(state="playing")["duration_s"].sum() == pytest.approx(sessions["played_s"].sum())
    Path("results/timeline.parquet").unlink()
    assert not read_log("results").has_events


def test_a_run_in_which_nobody_quits_is_refused():
    run("none")
    with pytest.raises(TwinError, match=r"viewers\.model=population"):
        read_log("results")


@pytest.fixture(scope="module")
def trial():
    return log_population(Population(logged_sessions=30), 20)


@pytest.mark.parametrize("name", ["log.csv", "log.csv.gz", "log.parquet"])
def test_an_export_reads_back_the_same(trial, name):
    write_bitmovin(trial.batches(), name)
    if name.endswith(".parquet"):
        pl.read_csv(Path(name).read_bytes(), schema_overrides={"custom_user_id": pl.String}).write_parquet(name)
    log = read_log(name)
    views, events = whole(log)
    written, timeline = whole(trial)
    written = written.sort("time").with_columns(number=pl.int_range(pl.len()))
    timeline = timeline.join(written.select("view", "number"), on="view", maintain_order="left")
    timeline = timeline.with_columns(view="number").drop("number").sort("view", maintain_order=True)
    written = written.with_columns(pl.col("viewer").replace("0", "00"), view="number").drop("number")
    assert log.synthetic and not any(log.dropped.values())
    exact = pl.exclude("ending", "mean_bitrate_kbps")  # but for the export's whole milliseconds
    assert_frame_equal(views.select(exact), written.select(exact), abs_tol=0.02, rel_tol=0)
    assert_frame_equal(views.select("mean_bitrate_kbps"), written.select("mean_bitrate_kbps"), rel_tol=0.005)
    timeline = timeline.with_columns(picture_kbps=pl.lit(None, pl.Float64))  # an export has only bitrates
    assert_frame_equal(events, timeline, abs_tol=0.002, rel_tol=0)
    unclear = (1 - written["watch_share"]) * written["duration_s"] < cleaning.END_S
    assert ((views["ending"] == written["ending"]) | unclear).all()


def test_a_spilled_log_equals_one_in_memory_and_leaves_no_files(trial, monkeypatch):
    write_bitmovin(trial.batches(), "log.csv")
    expected = whole(read_log("log.csv"))
    pl.read_csv("log.csv", infer_schema=False).sample(fraction=1, shuffle=True, seed=0).write_csv("log.csv")
    Path("scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(Path("scratch").absolute()))
    monkeypatch.setattr(text, "BLOCK_BYTES", 2**15)
    for module, name in ((spill, "HELD_ROWS"), (reading, "ASSEMBLED_ROWS"), (reading, "BATCH_ROWS")):
        monkeypatch.setattr(module, name, 700)
    steps = []
    log = read_log("log.csv", progress=lambda done, total: steps.append(done / total))
    assert steps == sorted(steps) and steps[-1] == 1
    assert 2 < log.batch_count == len(list(log.batches()))
    assert sum(batch.views["viewer"].n_unique() for batch in log.batches()) == 20
    for found, wanted in zip(whole(log), expected, strict=True):
        assert_frame_equal(found, wanted)
    views = log.views.filter(pl.col("watch_share") >= 0).select("viewer")
    del log
    gc.collect()
    assert len(views.collect()) == len(expected[0])
    del views
    gc.collect()
    assert not any(Path("scratch").iterdir())

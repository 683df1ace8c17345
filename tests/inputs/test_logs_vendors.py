"""What Bitmovin's and Mux's collectors really send."""

import json
from itertools import accumulate

import polars as pl
import pytest

from simulator.errors import TwinError
from tests.helpers import write
from twin.inputs.logs import cleaning, read_log

START_MS = 1_700_000_000_000


def row(state, ms, start=0, end=None, wait_ms=0, **more):
    """`wait_ms` passes before it on the server's clock."""
    return {
        "state": state,
        "duration": ms,
        "videotime_start": start,
        "videotime_end": end or start,
        "wait": wait_ms,
    } | more


OPENING = [row("setup", 2500), row("startup", 800), row("playing", 60_000, 0, 60_000)]


def bitmovin(*views, **options):
    about = {"user_id": "u", "video_id": "v", "video_duration": 600_000, "video_bitrate": 3_000_000}
    rows = [
        about | {"impression_id": name, "sequence_number": number, "time": START_MS + end_ms} | each
        for name, view in enumerate(views)
        for number, (each, end_ms) in enumerate(
            zip(view, accumulate(r["duration"] + r["wait"] for r in view), strict=True)
        )
    ]
    pl.DataFrame(rows).write_csv("export.csv")
    return read_log("export.csv", **options)


def mux(*events, **totals):
    records = [
        {
            "sequence_number": number,
            "type": kind,
            "viewer_time": START_MS + 1000 * at_s,
            "playhead_time": 1000 * position_s,
        }
        | dict(more)
        for number, (kind, at_s, position_s, *more) in enumerate(events)
    ]
    view = {"view_id": "1", "mux_viewer_id": "u", "video_id": "v", "video_duration": 600_000, "events": records}
    return read_log(write("views.jsonl", json.dumps(view | totals)))


def only(log, *names):
    (view,) = log.views.select(names).collect().rows()
    return view


def test_loading_the_player_is_no_view_and_no_startup():
    log = bitmovin([row("setup", 1), row("closed", 0, wait_ms=900)], OPENING)
    assert (only(log, "startup_s"), log.dropped[cleaning.IDLE]) == ((0.8,), 1)


@pytest.mark.parametrize(
    ("last", "wait_ms", "stall_s"),
    [
        ([], 2500, 2.5),
        ([row("rebuffering", 3000, 60_000), row("rebuffering", 5000, 60_000)], 9000, 17),
        ([], 40, 0),  # it was playing
        ([], 30_000, 0),  # it was paused, since a stall would have been reported
    ],
)
def test_a_quit_in_a_stall_keeps_the_stall(last, wait_ms, stall_s):
    log = bitmovin([*OPENING, *last, row("closed", 0, 60_000, wait_ms=wait_ms)])
    assert only(log, "stall_s", "ending") == (stall_s, "quit")


@pytest.mark.parametrize(
    "speed",
    [
        {"download_speed": 8e6},
        {"segment_download_size": 4e6, "segment_download_time": 4000},
        {"avg_download_speed": 8e6},
        {"avg_download_speed": 8000},
        {"avg_download_speed": 8e6, "platform": "web"},
        {"avg_download_speed": 8000, "platform": "androidTV"},
    ],
)
def test_the_speed_is_read_in_its_collectors_unit(speed):
    assert only(bitmovin([each | speed for each in OPENING]), "throughput_kbps") == (8000,)


def test_speeds_in_both_units_need_their_platform():
    views = [[each | {"avg_download_speed": speed} for each in OPENING] for speed in (8000, 8_000_000)]
    with pytest.raises(TwinError, match="Export `platform` too"):
        bitmovin(*views)
    log = bitmovin(*views, columns={"avg_download_speed_bps": "avg_download_speed"})
    assert sorted(log.views.collect()["throughput_kbps"]) == [8, 8000]


@pytest.mark.parametrize(("severity", "ending"), [("INFO", "quit"), ("CRITICAL", "lost")])
def test_a_bitmovin_warning_ends_nothing(severity, ending):
    log = bitmovin([*OPENING, row("error", 0, 60_000, error_code=7, error_severity=severity)])
    assert only(log, "ending") == (ending,)


def test_waits_count_in_a_stitched_advert():
    advert = [row("playing", 15_000, ad=2), row("buffering", 12_000, ad=2)]
    log = bitmovin([row("startup", 4000, ad=2), *advert, row("playing", 60_000, 0, 60_000, ad=0), *advert])
    assert only(log, "startup_s", "stall_s", "played_s") == (4, 12, 60)


@pytest.mark.parametrize(
    "last",
    [
        [row("seeking", 300, 60_000, 590_000), row("closed", 0, 590_000)],
        [row("seeking", 300, 60_000, 590_000), row("pause", 2000, 590_000)],
        [row("playing", 1, 60_000, 590_000)],
    ],
)
def test_a_seek_alone_reaches_nowhere_in_bitmovin(last):
    assert only(bitmovin([*OPENING, *last]), "watch_share") == (pytest.approx(0.1, abs=1e-4),)


def test_an_unset_operators_id_gives_way_to_the_browsers():
    log = bitmovin([each | {"custom_user_id": "null", "experiment_name": "none"} for each in OPENING])
    assert only(log, "viewer", "policy") == ("u", "none")


PLAYING = [("viewstart", 0, 0), ("play", 0, 0), ("playing", 1, 0)]


def test_a_seek_alone_reaches_nowhere_in_mux():
    log = mux(*PLAYING, ("seeking", 61, 590), ("viewend", 62, 590), view_max_playhead_position=590_000)
    assert only(log, "watch_share") == (0.1,)


@pytest.mark.parametrize(("severity", "ending", "played_s"), [("warning", "quit", 300), ("fatal", "lost", 10)])
def test_a_mux_warning_ends_nothing(severity, ending, played_s):
    error = ("error", 11, 10, ("error_info", {"error_severity": severity}))
    assert only(mux(*PLAYING, error, ("viewend", 301, 300)), "ending", "played_s") == (ending, played_s)


def test_startup_runs_to_the_first_frame_of_a_pre_roll():
    advert = [("adbreakstart", 0.1, 0), ("adplay", 0.2, 0), ("adplaying", 3, 0), ("adbreakend", 18, 0), ("play", 18, 0)]
    log = mux(*PLAYING[:2], *advert, ("playing", 18.5, 0), ("viewend", 78.5, 60))
    assert only(log, "startup_s", "played_s") == (3, 60)


def test_a_dropped_view_plays_as_long_as_its_totals_say():
    log = mux(*PLAYING, view_playing_time=200_000, view_max_playhead_position=200_000, view_dropped=True)
    assert only(log, "ending", "played_s", "watch_share") == ("lost", 200, pytest.approx(1 / 3))


def test_a_stall_that_a_pause_ends_does_not_resume_playing():
    stall = [("rebufferstart", 21, 20), ("pause", 24, 20), ("rebufferend", 24, 20)]
    assert only(mux(*PLAYING, *stall, ("viewend", 84, 20)), "played_s", "stall_s") == (20, 3)


def test_a_mux_player_that_was_only_ready_is_no_view():
    with pytest.raises(TwinError, match="nobody pressed play: 1"):
        mux(("playerready", 0, 0), ("viewend", 20, 0))

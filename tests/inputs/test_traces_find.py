import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulator.errors import TwinError
from simulator.trace import Trace
from twin.inputs.traces import describe_traces, find_traces, reshape, trace_names

STEPS = Trace(np.array([10.0, 10, 10]), np.array([100.0, 0, 400]), np.array([1.0, 2, 3]))


def write(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("duration_s,kbps\n1,0\n3,400\n")


def names(source):
    return trace_names(find_traces(source, Path("base")))


def test_folders_and_globs_are_searched_down_in_order():
    write("base/set/b.csv", "base/set/a/1.csv", "base/set/a/2.log")
    write(
        "base/set/README",
        "base/set/LICENSE.txt",
        "base/set/notes.md",
        "base/set/.git/x",
        "base/set/.DS_Store",
    )
    Path("base/set/a/loop").symlink_to("..")
    assert names("set") == ["a/1.csv", "a/2.log", "b.csv"]
    assert names("set/*.*") == ["b.csv"]
    assert names("s*/a/?.*") == ["1.csv", "2.log"]
    assert names("set/a/1.csv") == ["1.csv"]


def test_bundled_traces_keep_their_names_beside_files():
    write("base/a/x.csv", "b/x.csv")
    files = [file for source in ("a", "constant-4", "../b") for file in find_traces(source, Path("base"))]
    assert trace_names(files) == ["base/a/x.csv", "synthetic/constant-4", "b/x.csv"]


def test_a_local_folder_wins_over_a_bundled_name_and_says_so():
    write("base/lte/x.csv")
    (file,) = find_traces("lte", Path("base"))
    assert not file.synthetic
    assert "synthetic/lte" in file.notes[0]
    assert len(names("synthetic/lte")) == 200


@pytest.mark.parametrize(
    ("source", "message"),
    [("comute.csv", "mean commute.csv"), ("ltee", "mean lte"), ("*.json", "no trace files"), ("", "empty")],
)
def test_a_missing_source_suggests_what_is_near(source, message):
    write("base/commute.csv")
    with pytest.raises(TwinError, match=message):
        names(source)


def test_descriptions_are_weighted_by_time_and_fit_for_json():
    write("x.csv")
    (row,) = json.loads(json.dumps(describe_traces("x.csv"), allow_nan=False))
    assert row == {
        "trace": "x.csv",
        "format": "csv",
        "duration_s": 4,
        "mean_kbps": 300,
        "min_kbps": 0,
        "max_kbps": 400,
        "zero_share": 0.25,
        "rtt_ms": None,
        "synthetic": False,
        "notes": "",
    }


def test_reshape_scales_then_clips():
    trace = reshape(STEPS, scale=2, min_kbps=50, max_kbps=500, start_s=12, end_s=25)
    assert (trace.duration_s.tolist(), trace.kbps.tolist(), trace.rtt_ms.tolist()) == (
        [8, 5],
        [50, 500],
        [2, 3],
    )


@given(st.floats(0.01, 29.99))
def test_the_two_sides_of_a_cut_carry_the_whole(cut_s):
    sides = reshape(STEPS, end_s=cut_s), reshape(STEPS, start_s=cut_s)
    assert sum(side.duration_s @ side.kbps for side in sides) == pytest.approx(5000)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start_s": 30}, "leave nothing"),
        ({"start_s": 5, "end_s": 4}, "leave nothing"),
        ({"start_s": 10, "end_s": 20}, "zero throughout"),
        ({"scale": 0}, "above 0"),
        ({"scale": np.inf}, "too large"),
        ({"min_kbps": 9, "max_kbps": 1}, "below min_kbps"),
    ],
)
def test_reshape_refuses_an_unplayable_result(options, message):
    with pytest.raises(TwinError, match=message):
        reshape(STEPS, **options)

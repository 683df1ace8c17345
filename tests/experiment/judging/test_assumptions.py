"""Viewers, QoE and verdicts judge the picture, and say so where they could only guess it."""

from pathlib import Path

import pytest

import twin
from tests.helpers import write

FAST = {
    "sessions": 300,
    "video": {"duration_s": 60, "variation": 0},
    "network": {"traces": ["constant-50"]},
    "player": {"profile": "sabre", "abr": {"name": "fixed", "rung": 1}},
    "viewers": {"model": "population"},
}
H264, HEVC = {"ladder_kbps": [400, 1000]}, {"ladder_kbps": [280, 700], "codec": "hevc"}
SCORES = {"vmaf": [45, 68]}


def run(old, new, **keys):
    return twin.run(FAST | {"sweep": {"video": {"old": old, "new": new}}} | keys)


def verdicts(result):
    return dict(result.comparison.select("metric", "verdict").rows())


def test_the_same_picture_for_fewer_bits_is_a_saving():
    result = run(H264 | SCORES, HEVC | SCORES)
    found = verdicts(result)
    assert (found["delivered_gb"], found["mean_bitrate_kbps"]) == ("better", "worse")
    assert {found[name] for name in ("vmaf", "mean_picture_kbps", "qoe_lin", "qoe_log")} == {"tie"}
    old, new = result.summary["engagement"]
    assert old <= new < old + 0.005


def test_a_poorer_picture_for_fewer_bits_is_a_trade_off():
    result = run(H264 | SCORES, HEVC | {"vmaf": [30, 50]}, viewers={"model": "none"})
    assert verdicts(result)["delivered_gb"] == "trade-off"
    assert result.answer[0].startswith("Keep the baseline, old.") and "VMAF is" in result.answer[0]


@pytest.mark.parametrize(("new", "values"), [(HEVC, "h264 against hevc"), (H264 | SCORES, "h264 against vmaf")])
def test_what_rests_on_a_guess_at_the_picture_is_unknown_and_fails_its_gates(new, values):
    expect = {"engagement": {"min": 0.01, "min_difference": -0.5, "verdict": ["better", "tie", "worse"]}}
    result = run(H264, new, expect=expect)
    found = verdicts(result)
    assert {found[name] for name in ("engagement", "mean_picture_kbps", "qoe_lin", "qoe_log")} == {"unknown"}
    assert found["stall_ratio"] == "tie"
    assert found["delivered_gb"] == "unknown" or "vmaf" in new
    assert result.answer[0].startswith("The best choice is unknown.") and "Give `video.vmaf`" in result.answer[0]
    assert len(result.failures) == 4
    assert all(values in text and "Give `video.vmaf` for both" in text for text in [result.notes[-1], *result.failures])


def test_one_codec_needs_no_scores():
    result = run(HEVC, HEVC | {"rungs": [0]}, player={"profile": "sabre", "abr": "throughput", "first_rung": 1})
    assert (verdicts(result)["engagement"], verdicts(result)["delivered_gb"]) == ("worse", "trade-off")
    assert result.summary["mean_picture_kbps"].to_list() == pytest.approx([700 / 0.65, 280 / 0.65])
    assert (
        result.answer[0].startswith("Keep the baseline, old.") and "picture quality is 60 % lower" in result.answer[0]
    )


def test_logs_give_the_scores_from_any_folder_and_the_ladder_is_shown():
    write("own/low.csv", "Frame,vmaf,\n0,40,\n1,50,\n")
    write("own/s.yaml", "sessions: 2\nviewers: {model: none}\nrecord: segments\nvideo: {vmaf: [low.csv, 68]}")
    video = {"ladder_kbps": [280, 700], "codec": "H.265", "rungs": [0], "duration_s": 4}
    result = twin.run("own/s.yaml", {"video": video}, out="a")
    assert result.summary["vmaf"][0] == twin.run("a/scenario.yaml").summary["vmaf"][0] == pytest.approx(45)
    assert result.segments["codec"].to_list() == ["hevc"] * 4
    assert [(rung["bitrate_kbps"], rung["codec"]) for rung in result.about["ladders"]] == [(280, "hevc")]
    assert "Ladders" in Path("a/report.html").read_text()


@pytest.mark.parametrize(
    ("video", "problem"),
    [
        ({"vmaf": [50]}, "1 scores, but the ladder has 2"),
        ({"vmaf": [80, 50]}, "lowest rung's first"),
        ({"vmaf": [50, 101]}, "from 0 to 100"),
        ({"vmaf": [50, "gone.json"]}, "gone.json"),
        ({"rungs": [2]}, "from 0 to 1"),
        ({"rungs": [1, 1]}, "each rung once"),
        ({"codec": "divx"}, "Use one of: h264"),
    ],
)
def test_a_description_that_cannot_be_the_ladders_is_refused(video, problem):
    with pytest.raises(twin.TwinError, match=rf"video\.{next(iter(video))}: .*{problem}"):
        twin.check({"video": H264 | video})

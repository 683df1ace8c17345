"""Comparing saved runs."""

import subprocess
import sys

import pytest
from polars.testing import assert_frame_equal

import twin
from tests.helpers import SERVICE, write, write_trace
from tests.safety.samples import FORMAT_1
from twin.cli import scenarios

SMALL = {"sessions": 200, "video": {"duration_s": 30}, "viewers": {"model": "none"}, "player": {"abr": "bola"}}
NETWORKS = {"fast": {"traces": ["constant-8"]}, "slow": {"traces": ["constant-1"]}}


def test_more_sessions_are_not_called_more_traffic(caplog):
    for name, keys in {"a": {}, "more": {"sessions": 400}, "again": {"replications": 2}}.items():
        twin.run(SMALL, keys, out=name)
    rows = twin.compare("a", "more", "again")
    more, again = rows.filter(metric="delivered_gb").to_dicts()
    assert (more["verdict"], again["reason"]) == ("unknown", None)
    assert rows.filter(metric="qoe_lin")["reason"].is_null().all()
    assert "over 200 sessions and the other over 400 sessions" in caplog.text


def test_an_earlier_versions_totals_are_over_its_own_sessions():
    twin.run(FORMAT_1 / "run" / "scenario.yaml", {"sessions": 12}, out="more")
    reasons = twin.compare(FORMAT_1 / "run", "more").filter(metric="delivered_gb")["reason"]
    assert len(reasons) and reasons.str.contains("over 12 sessions and the other over 6 sessions").all()


def test_more_days_are_not_called_more_traffic():
    for days in (1, 2):
        twin.run(SERVICE, {"demand.days": days, "demand.warmup_days": 0, "replications": 5}, out=f"d{days}")
    rows = {row["metric"]: row for row in twin.compare("d1", "d2").to_dicts()}
    assert rows["origin_gb"]["verdict"] == rows["delivered_gb"]["verdict"] == "unknown"
    assert "over 1 day and the other over 2 days" in rows["origin_gb"]["reason"]
    assert rows["byte_hit_ratio"]["low"] is not None


def test_a_new_rule_meets_the_baseline_of_its_own_network():
    for rule in ("bola", "bba"):
        twin.run(SMALL | {"sweep": {"network": NETWORKS, "player.abr": [rule]}}, out=rule)
    twin.run(SMALL | {"network": NETWORKS["slow"]}, out="alone")
    rows = twin.compare("bola", "bba", "alone").filter(metric="qoe_lin")
    assert rows["baseline"].to_list() == ["bola: fast/bola", "bola: slow/bola", "bola: slow/bola"]
    assert rows["paired"].all()


def test_traces_that_came_or_went_are_named(caplog):
    gone = write_trace([(5, 900, 20)], "traces/gone.csv")
    twin.run(SMALL, {"network.traces": ["traces"]}, out="a")
    gone.unlink()
    came = write_trace([(5, 2000, 20)], "traces/came.csv")
    twin.run(SMALL, {"network.traces": ["traces"]}, out="b")
    twin.compare("a", "b")
    assert f"it also reads {came.resolve()}; it does not read {gone.resolve()}" in caplog.text


def test_the_terminal_says_what_an_unknown_needs(capsys):
    for seed in (1, 2):
        twin.run(SMALL, {"seed": seed}, out=str(seed))
    scenarios.compare(["1", "2"])
    row = twin.compare("1", "2").filter(verdict="unknown").row(0, named=True)
    assert f"{row['needs']:,} {row['needs_unit']}" in capsys.readouterr().out


def test_a_rule_meets_itself_from_whatever_folder_it_was_named():
    for rung, folder in enumerate(("old", "new")):
        write(f"{folder}/mine.py", f"def choose(player, video, own): return {rung}")
    twin.run(SMALL | {"sweep": {"player.abr": ["bola", "old/mine.py", "new/mine.py"]}}, out="a")
    twin.run("a/scenario.yaml", out="again")
    alone = twin.run(SMALL, {"player.abr": "new/mine.py"}, out="alone")
    twin.run(alone.folder / "scenario.yaml", out="alone-again")
    rows = twin.compare("a", "again", "alone-again").filter(metric="qoe_lin")
    assert rows["baseline"].to_list() == ["a: bola", "a: old/mine.py", "a: new/mine.py", "a: new/mine.py"]
    assert set(rows["verdict"]) == {"tie"}


def test_a_rerun_keeps_its_variants_names():
    write("rules/mine.py", "def choose(player, video, own): return 0")
    twin.run(SMALL | {"sweep": {"player.abr": ["bola", "rules/mine.py"]}}, out="a")
    assert twin.run("a/scenario.yaml").summary["variant"].to_list() == ["bola", "rules/mine.py"]


def compared(scenario, key, values):
    """The two values, as two saved runs."""
    for name, value in zip("ab", values, strict=True):
        twin.run(scenario, {key: value}, out=name)
    return twin.compare("a", "b")


@pytest.mark.parametrize(
    ("key", "values"),
    [
        ("video.ladder_kbps", [[300, 1000], [150, 300, 1000]]),
        ("video.ladder_kbps", [[300, 1000], [300, 1000, 9000]]),
        ("video.ladder_kbps", [[300, 1000, 9000], [300, 1000]]),
        ("video.segment_s", [2, 1]),
        ("video.codec", ["h264", "hevc"]),
    ],
)
def test_saved_runs_compare_as_a_sweep_of_them_does(key, values):
    scenario = SMALL | {"network": {"traces": "3g", "scale": 0.3}}
    swept = twin.run(scenario | {"sweep": {key: values}}).comparison
    columns = ["metric", "difference", "low", "high", "verdict"]
    assert_frame_equal(compared(scenario, key, values).select(columns), swept.select(columns))


def test_other_weights_alone_are_no_difference():
    qoe = [{"stall_penalty": 9, "switch_penalty": 0}, {"log_stall_penalty": 7, "switch_penalty": 3}]
    rows = compared(SMALL, "qoe", qoe)
    assert rows["difference"].to_list() == pytest.approx([0] * len(rows), abs=1e-9)


@pytest.mark.parametrize(
    ("scenario", "key", "values", "fix"),
    [
        (SMALL | {"viewers": {"count": 20}}, "player.profile", ["sabre", "dashjs"], "one `viewers.model`"),
        (SMALL | {"player": {"abr": "mpc"}}, "video.ladder_kbps", [[300, 900], [300, 9000]], "one `qoe` block"),
        (SERVICE, "video.ladder_kbps", [[300, 900], [200, 300, 900]], "Give it as a size"),
    ],
)
def test_a_default_that_a_sweep_would_have_shared_leaves_all_unknown(caplog, scenario, key, values, fix):
    rows = compared(scenario, key, values)
    assert set(rows["verdict"]) == {"unknown"}
    assert fix in caplog.text and fix in rows["reason"][0]


@pytest.mark.parametrize(
    ("scenario", "key", "values"),
    [
        (SMALL, "player.profile", ["sabre", "dashjs"]),
        (SMALL | {"player": {"abr": "mpc"}, "qoe": {"stall_penalty": 5}}, "video.ladder_kbps", [[300], [300, 9000]]),
        (SERVICE | {"cdn": {"capacity": "100MB"}}, "video.ladder_kbps", [[300, 900], [200, 300, 900]]),
        (SERVICE, "video.max_kbps", [None, 1100]),
    ],
)
def test_each_fix_settles_it(scenario, key, values):
    assert compared(scenario, key, values)["reason"].is_null().all()


def test_an_earlier_versions_run_is_judged_by_its_bitrate():
    twin.run(FORMAT_1 / "run" / "scenario.yaml", {"video.max_kbps": 300}, out="new")
    rows = twin.compare(FORMAT_1 / "run", "new").filter(variant="new: bola")
    verdicts = dict(rows.select("metric", "verdict").rows())
    assert "mean_picture_kbps" not in verdicts and rows["reason"].is_null().all()
    assert (verdicts["mean_bitrate_kbps"], verdicts["delivered_gb"]) == ("worse", "trade-off")


@pytest.mark.parametrize(
    ("folders", "options", "status"),
    [
        (["quick", "slow"], ["--fail-on", "worse", "--metric", "startup_p95_s"], 1),
        (["slow", "quick"], ["--fail-on", "worse,unknown", "--metric", "startup_s"], 0),
        (["quick", "slow"], ["--fail-on", "worse"], 1),
        (["quick", "slow"], [], 0),
        (["quick", "slow"], ["--fail-on", "wrose"], 2),
        (["quick", "slow"], ["--fail-on", "worse", "--metric", "origin_gb"], 2),
    ],
)
def test_a_run_is_gated_against_a_saved_one(folders, options, status):
    scenario = {"sessions": 2000, "video": {"duration_s": 20}, "viewers": {"model": "population"}}
    for name, start_s in (("quick", 0), ("slow", 10)):
        twin.run(scenario | {"network": {"traces": "3g"}, "player": {"start_buffer_s": start_s}}, out=name)
    done = subprocess.run([sys.executable, "-m", "twin", "compare", *folders, *options], capture_output=True, text=True)
    assert done.returncode == status, done.stderr


def test_a_gain_on_one_device_hides_no_loss_on_another():
    scenario = {"sessions": 2000, "video": {"duration_s": 20}, "network": {"traces": "3g"}}
    for name, (web_kbps, tv_kbps) in {"old": (4500, 300), "new": (300, 1100)}.items():
        devices = {"web": {"player": {"first_kbps": web_kbps}}, "tv": {"player": {"first_kbps": tv_kbps}}}
        twin.run(
            scenario | {"player": {"profile": "hlsjs"}, "viewers": {"model": "none", "devices": devices}}, out=name
        )
    rows = twin.compare("old", "new", fail_on=["worse"], metrics=["startup_s"]).filter(metric="startup_s")
    assert rows.select("verdict", "fails").rows() == [("better", False), ("better", False), ("worse", True)]

import json
import math
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import twin
from tests.helpers import SERVICE, verdicts, write, write_trace

SMALL = {"sessions": 400, "viewers": {"model": "population"}, "sweep": {"player.abr": ["throughput", "bola"]}}


@pytest.mark.parametrize(
    "scenario", [SMALL | {"sessions": 15_000}, SERVICE | {"sweep": {"cdn.policy": ["lru", "predicted"]}}]
)
def test_results_do_not_depend_on_the_number_of_jobs(scenario):
    one, two = (twin.run(scenario, jobs=jobs) for jobs in (1, 2))
    for table in ("summary", "comparison", "sessions"):
        assert getattr(one, table).equals(getattr(two, table))
    assert not twin.run(scenario, {"seed": 8}).summary.equals(one.summary)


@pytest.mark.parametrize("scenario", [SMALL | {"sweep": {}}, SERVICE])
def test_an_engine_compiled_for_one_scenario_plays_the_same_sessions(scenario, monkeypatch):
    general = twin.run(scenario).sessions
    monkeypatch.setattr("twin.experiment.world.setup.LARGE_SEGMENTS", 1)
    assert_frame_equal(twin.run(scenario).sessions, general, check_exact=True)


@pytest.mark.parametrize("scenario", [SMALL, SERVICE | {"sweep": SMALL["sweep"]}])
def test_variants_meet_the_same_sessions(scenario):
    first, second = twin.run(scenario).sessions.partition_by("variant")
    drawn = ["replication", "session", "viewer", "video", "trace", "start_s", "offset_s"]
    assert first.select(drawn).equals(second.select(drawn))


def test_more_sessions_extend_fewer():
    few, many = (twin.run(SMALL, {"sessions": count, "player.abr": "bola"}).sessions for count in (50, 9000))
    assert many.head(50).equals(few)


def test_the_summary_agrees_with_the_sessions():
    result = twin.run(SMALL, {"player.abr": "bola"})
    row, sessions = result.summary.row(0, named=True), result.sessions
    assert row["engagement"] == pytest.approx(sessions["watch_share"].mean())
    assert row["stall_ratio"] == pytest.approx(
        sessions["stall_s"].sum() / (sessions["stall_s"] + sessions["played_s"]).sum()
    )
    assert row["delivered_gb"] == pytest.approx(sessions["bytes"].sum() / 1e9)
    assert row["engagement_low"] < row["engagement"] < row["engagement_high"]


def test_traces_are_mixed_by_weight_and_shaped():
    traces = [{"path": "constant-1", "weight": 3}, {"path": "constant-1", "scale": 2, "rtt_ms": 500}]
    keys = {
        "sessions": 4000,
        "player": {"profile": "sabre", "rtt_ms": 0},
        "video": {"variation": 0, "duration_s": 2},
    }
    sessions = twin.run(keys | {"network": {"traces": traces}}).sessions
    (startup_s, count), (other_startup_s, _) = (
        sessions.group_by("trace").agg(pl.col("startup_s").mean(), pl.len()).sort("trace").drop("trace").rows()
    )
    assert (startup_s, other_startup_s) == pytest.approx((0.6, 0.8))
    assert count == pytest.approx(3000, abs=100)


def test_conditions_are_not_compared_unless_asked():
    sweep = {"network": {"mobile": {"traces": ["3g"]}, "home": {"traces": ["lte"]}}, **SMALL["sweep"]}

    def pairs(**keys):
        return set(twin.run(SMALL | {"sweep": sweep} | keys).comparison.select("variant", "baseline").rows())

    assert pairs() == {("mobile/bola", "mobile/throughput"), ("home/bola", "home/throughput")}
    assert pairs(compare={"key": "network"}) == {
        ("home/bola", "mobile/bola"),
        ("home/throughput", "mobile/throughput"),
    }


def test_verdicts():
    rules = ["throughput", {"name": "throughput", "safety": 0.9}, {"name": "fixed", "rung": 0}]
    result = twin.run(SMALL | {"sessions": 4000, "sweep": {"player.abr": rules}})
    assert list(verdicts(result, "engagement").values()) == ["tie", "worse"]
    assert list(verdicts(result, "delivered_gb").values()) == ["tie", "trade-off"]


def test_one_replication_of_a_cdn_gives_no_verdict():
    result = twin.run(SERVICE | {"replications": 1, "sweep": SMALL["sweep"]})
    assert set(result.comparison["verdict"]) == {"unknown"}


def test_a_saved_run_loads_whole_and_runs_again_from_anywhere():
    write_trace([(5, 900, 20), (5, 4000, 20)], "study/in/a.csv")
    write("study/rule.py", "def choose(player, video, own):\n    return 1\n")
    text = """
    sessions: 30
    record: segments
    network: {traces: [in/, lte]}
    viewers: {model: population}
    sweep:
      player.profile: [dashjs, sabre]
      player.abr: {"=1+1": bola, "007": rule.py:choose}
      player.buffer_s: [10, 20.5]
    """
    result = twin.run(write("study/mine.yaml", text))
    loaded, again = twin.load("results/mine"), twin.run("results/mine/scenario.yaml", out=False)
    for table in ("summary", "comparison", "sessions", "segments"):
        assert_frame_equal(getattr(loaded, table), getattr(result, table), check_exact=True)
        assert_frame_equal(getattr(again, table), getattr(result, table), check_exact=True)
    assert loaded.scenario["video"]["duration_s"] == 300
    assert ",'=1+1," in Path("results/mine/summary.csv").read_text()
    assert len(json.loads(Path("results/mine/run.json").read_text())["inputs"]) == 2


def test_other_results_and_files_are_never_overwritten():
    path = write("a.yaml", "sessions: 10\nviewers: {model: none}")
    first = twin.run(path).folder
    write(first / "mine.txt", "keep")
    assert twin.run(path).folder == first
    assert twin.run(path, {"seed": 1}).folder == Path("results/a-2")
    with pytest.raises(twin.TwinError, match="different run"):
        twin.run(path, {"seed": 1}, out=first)
    with pytest.raises(twin.TwinError, match="not a results folder"):
        twin.run(path, out="results", replace=True)
    twin.run(path, {"record": "summary"}, out=first, replace=True)
    assert twin.load(first).sessions is None
    assert (first / "mine.txt").read_text() == "keep"


def test_a_scenario_object_runs():
    scenario = twin.Scenario(sessions=10, player={"profile": "sabre", "abr": {"name": "fixed", "rung": 2}})
    assert twin.run(scenario).summary["mean_bitrate_kbps"][0] == pytest.approx(1100)


def test_the_same_source_runs_without_the_compiler():
    scenario = SERVICE | {"replications": 1, "demand": {"days": 0.02, "videos": 5, "views_per_day": 900}}
    short_mpc = {"name": "mpc", "horizon": 3}  # in plain Python, its usual search takes seconds
    scenario |= {"cdn": {"policy": "predicted"}, "sweep": {"player.abr": ["dashjs", "lolp", "l2a", short_mpc]}}
    scenario |= {"video": {"duration_s": 40}}  # longer than the buffer
    # Warming plays hundreds of sessions, so only one rule has it.
    scenarios = [scenario | {"sweep": {}}, scenario | {"demand": scenario["demand"] | {"warmup_days": 0}}]
    script = f"import twin; print(sum(twin.run(each).sessions['played_s'].sum() for each in {scenarios!r}))"
    plain = subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert float(plain) == pytest.approx(sum(twin.run(each).sessions["played_s"].sum() for each in scenarios))


def test_a_capacity_in_percent_is_the_same_size_in_every_variant():
    sweep = {"video.max_kbps": [4500, 1100]}
    prices = {"origin_gb": 0, "edge_gb": 0}
    full, capped = twin.run(SERVICE | {"sweep": sweep}, {"cdn.prices": prices}).summary["cost"]
    assert full == pytest.approx(capped)


def test_profiles_are_compared_on_the_same_viewers():
    result = twin.run({"sessions": 500, "sweep": {"player.profile": ["dashjs", "sabre"]}})
    assert abs(result.comparison.filter(metric="engagement")["difference"][0]) < 0.1


def test_qoe_log_counts_from_300_kbps_on_every_ladder():
    sweep = {"player.abr.rung": [1, 0], "video.ladder_kbps": [[300, 1000], [1000, 2000]]}
    player = {"profile": "sabre", "abr": "fixed"}
    scenario = {"sessions": 5, "player": player, "network": {"traces": "constant-50"}, "sweep": sweep}
    qoe = twin.run(scenario).summary["qoe_log"]
    assert qoe[0] == pytest.approx(qoe[3]) == pytest.approx(math.log(1000 / 300))


def test_shorter_generated_segments_pay_for_their_keyframes():
    scenario = {"sessions": 1, "player": {"profile": "sabre", "abr": "fixed"}, "sweep": {"video.segment_s": [4, 1]}}
    result = twin.run(scenario)
    assert result.sessions["bytes"].to_list() == pytest.approx([11.25e6 * 1.05 / 1.1, 11.25e6 * 1.2 / 1.1], rel=1e-4)
    assert "-4.5% bytes" in result.notes[0] and "+9.1% bytes" in result.notes[1]
    alone = twin.run(scenario, {"video.segment_s": 1})
    assert alone.sessions["bytes"][0] == result.sessions["bytes"][1]


def test_sizes_that_cannot_be_the_ladders_are_refused():
    write("v.json", json.dumps({"segment_duration_ms": 2000, "bitrates_kbps": [1000], "segment_sizes_bits": [[1040]]}))
    with pytest.raises(twin.TwinError, match="times that rate"):
        twin.check({"video": {"files": "v.json"}})


def test_bare_sizes_are_not_relabelled_by_a_sweep():
    write("v/video_size_0", "500000\n" * 9)
    with pytest.raises(twin.TwinError, match="Give `ladder_kbps` too"):
        twin.check({"video": {"files": "v"}, "sweep": {"video.segment_s": [4, 2]}})


def test_results_are_broken_down():
    result = twin.run(SMALL, {"viewers.devices": {"phone": {"max_kbps": 600}, "tv": {}}, "player.abr": "bola"})
    assert dict(result.breakdown.group_by("by").agg(pl.sum("sessions")).rows()) == dict.fromkeys(
        ["network", "network_speed", "device", "viewer_segment"], 400
    )
    phones = result.breakdown.filter(group="phone")["engagement"][0]
    assert phones == pytest.approx(result.sessions.filter(device="phone")["watch_share"].mean())

"""Tuning with a user's video files, rule or policy."""

import json
import shutil
from pathlib import Path

import pytest

import twin
from tests.helpers import SERVICE, write, write_trace

RULE = """import twin

@twin.rule(parameters={"rung": 0, "step": 1.0})
def choose(player, video, own):
    return min(own.rung, len(video.ladder_kbps) - 1)
"""
LADDER_KBPS = [500, 1000, 2000]


def scenario(ranges, **keys):
    """In a folder of its own, on a link that carries every rung."""
    sizes_bits = [[4000 * kbps for kbps in LADDER_KBPS]] * 10
    movie = {"segment_duration_ms": 4000, "bitrates_kbps": LADDER_KBPS, "segment_sizes_bits": sizes_bits}
    write("own/movie.json", json.dumps(movie))
    write("own/link.csv", "duration_s,bandwidth_kbps\n9,20000\n9,30000\n")
    write("own/mine.py", RULE)
    usual = {
        "sessions": 20,
        "video": {"files": ["movie.json"]},
        "network": {"traces": ["link.csv"]},
        "viewers": {"model": "none"},
        "player": {"profile": "sabre", "abr": {"name": "fixed", "rung": 0}},
        "tune": {"ranges": ranges, "trials": 10, "objective": "mean_bitrate_kbps"},
    }
    return write("own/study.yaml", json.dumps(usual | keys, indent=1))


def confirmed(tuning, metric):
    return tuning.confirmation.filter(metric=metric).select("untuned", "tuned").row(0)


@pytest.mark.parametrize(
    ("ranges", "abr"),
    [
        ({"player.abr.rung": {"min": 0, "max": 2}, "player.abr.step": {"min": 1, "max": 2}}, "mine.py"),
        ({"player.abr": ["mine.py:choose"], "player.abr.rung": [1, 2]}, "fixed"),
        ({"player.abr": [{"name": "mine.py", "rung": 1}, {"name": "mine.py", "rung": 2}]}, "fixed"),
        ({"player": {"abr": {"step": {"min": 1, "max": 2}, "rung": [1, 2]}}}, "mine.py"),
    ],
    ids=["its parameters", "as a choice", "choices with parameters", "nested"],
)
def test_a_users_rule_is_tuned_and_its_winner_runs_from_anywhere(ranges, abr, monkeypatch):
    tuning = twin.tune(scenario(ranges, player={"profile": "sabre", "abr": abr}))
    assert confirmed(tuning, "mean_bitrate_kbps") == pytest.approx((500, 2000))
    monkeypatch.chdir(tuning.folder)
    assert twin.run("winner.yaml", out=False).summary["mean_bitrate_kbps"][0] == pytest.approx(2000)


def test_a_rule_that_is_edited_during_the_search_stays_as_it_was():
    path = scenario({"player.abr.step": {"min": 1, "max": 2}}, player={"profile": "sabre", "abr": "mine.py"})
    tuning = twin.tune(path, progress=lambda *_: write("own/mine.py", RULE.replace("min(", "max(")))
    assert tuning.trials["mean_bitrate_kbps"].to_list() == pytest.approx([500] * 10)


def test_an_edit_to_a_rule_among_the_choices_makes_it_another_tuning():
    path = scenario({"player.abr": ["mine.py"]})
    folders = []
    for rung in "001":
        write("own/mine.py", "RUNG = int(open('rung').read())\ndef choose(player, video, own): return RUNG")
        write("rung", rung)
        folders.append(twin.tune(path, {"tune.trials": 1}).folder.name)
    assert folders == ["study-tuned", "study-tuned", "study-tuned-2"]


def test_a_users_policy_is_tuned():
    policy = "@twin.policy(parameters={'sign': -1.0})\ndef priority(item, cache, own): return own.sign * cache.requests"
    write("mine.py", f"import twin\n{policy}")
    tune = {"ranges": {"cdn.policy.sign": [1]}, "objective": "byte_hit_ratio", "trials": 1}
    service = SERVICE | {"network": {"traces": [write_trace([(9, 5000, 20)])]}}
    tuned = confirmed(twin.tune(service | {"tune": tune}, {"cdn.policy": "mine.py"}), "byte_hit_ratio")[1]
    assert tuned == twin.run(service, {"cdn.policy": "lru", "seed": 8}).summary["byte_hit_ratio"][0]


def test_a_video_file_is_capped_and_re_cut(monkeypatch):
    ranges = {"video.max_kbps": [1000, 2000], "video.segment_s": [2, 8]}
    path = scenario(ranges, player={"profile": "sabre", "abr": {"name": "mine.py", "rung": 2}})
    tuning = twin.tune(path, {"tune.objective": "delivered_gb"})
    assert tuning.values[tuning.winner] == {"video.max_kbps": 1000, "video.segment_s": 8}
    # 20 sessions of 40 s. Each segment pays for 0.2 s of keyframe, so longer ones are smaller.
    sizes_gb = (20 * 40 * 2000 * 125e-9, 20 * 40 * 1000 * 125e-9 * (8.2 / 8) / (4.2 / 4))
    assert confirmed(tuning, "delivered_gb") == pytest.approx(sizes_gb, rel=1e-4)
    monkeypatch.chdir(tuning.folder)
    assert twin.run("winner.yaml", out=False).summary["delivered_gb"][0] == pytest.approx(sizes_gb[1], rel=1e-4)


def test_files_are_not_read_again_for_a_trial():
    path = scenario({"player.abr.rung": [1, 2], "network.slow_start": [False, True]})
    assert twin.tune(path, progress=lambda *_: shutil.rmtree("own", ignore_errors=True)).winner is not None


@pytest.mark.parametrize(
    ("ranges", "said"),
    [
        ({"video.ladder_kbps": {"rungs": 3, "min": 200, "max": 900}}, r"study\.yaml, line \d+: .*`video\.rungs`"),
        ({"player.abr": ["mine.py:chose"]}, r"study\.yaml, line \d+: .*Did you mean `choose`"),
        ({"player.abr": ["half.py"]}, r"half\.py, line 1: .*None on some path"),
    ],
)
def test_check_finds_what_would_stop_the_search(ranges, said):
    write("own/half.py", "def choose(player, video, own):\n    if player.samples:\n        return 1\n")
    with pytest.raises(twin.TwinError, match=said):
        twin.check(scenario(ranges))


def test_the_scenario_that_a_run_saves_can_be_checked_and_tuned():
    saved = twin.run(scenario({"player.abr": ["mine.py"], "player.abr.rung": [2]})).folder / "scenario.yaml"
    assert len(twin.check(saved, {"sweep.player.buffer_s": [10, 20]})) == 2
    assert confirmed(twin.tune(Path(saved)), "mean_bitrate_kbps") == pytest.approx((500, 2000))


def test_copies_of_a_trace_stay_on_one_side():
    for index in range(12):
        for name in (f"a/{index}.csv", f"b/copy-{index}.csv"):
            write_trace([(9, 3000 + 100 * index, 20)], f"own/{name}")
    network = {"traces": ["a", {"path": "b", "scale": 2}]}
    sides = twin.tune(scenario({"player.abr.rung": [1, 2]}, network=network)).traces.values()
    searched, confirmed = ({Path(name).stem.removeprefix("copy-") for name in side} for side in sides)
    assert (len(searched), len(confirmed), searched & confirmed) == (6, 6, set())

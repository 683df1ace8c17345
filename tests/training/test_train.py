"""`twin train`, and the rule that it leaves."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import twin
from simulator.abr.learned import OF_TIME_LEFT
from tests.helpers import SERVICE, verdicts
from twin.training import learning

SMALL = {
    "sessions": 1500,
    "video": {"duration_s": 120, "segment_s": 4},
    "network": {"traces": ["3g", "lte"]},
    "player": {"profile": "sabre"},
    "tune": {"trials": 5, "ranges": {"player.abr": ["throughput", "bola"]}},
}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return twin.train(SMALL, {"sessions": 20_000}, out=tmp_path_factory.mktemp("rules") / "mine", rounds=50)


def playing(folder, scenario=SMALL, **keys):
    rules = {"throughput": "throughput", "learned": {"name": "learned", "model": folder}}
    return twin.run(scenario | {"tune": None, "sweep": {"player.abr": rules}} | keys)


def test_it_beats_the_tuned_rules_on_traces_that_it_never_saw(trained):
    assert trained.outcome == "holds"
    assert trained.answer[0].startswith("Use the learned rule. On 100 unseen traces")
    rows = trained.confirmation.filter(metric="qoe_lin")
    assert dict(rows["baseline", "verdict"].rows()) == {"untuned": "better", "tuned": "better"}
    traces = trained.tuning.traces
    assert not set(traces["searched"]) & set(traces["confirmed"])
    assert trained.learning["qoe_lin"][-1] > trained.learning["qoe_lin"][0]


def test_the_folder_runs_wherever_it_is_moved(trained):
    shutil.copytree(trained.folder, "moved")
    result = twin.run("moved/scenario.yaml", out="out")
    assert result.summary["qoe_lin"].item() == playing("moved", sessions=20_000).summary["qoe_lin"][1]
    assert str(Path("moved/rule.json").resolve()) in result.about["inputs"]
    assert twin.run("out/scenario.yaml", out=False).summary.equals(result.summary)


@pytest.mark.parametrize(
    "video",
    [
        {"ladder_kbps": [200, 350, 600, 900, 1400, 2100, 3200, 4800, 7000, 10_000], "segment_s": 1, "duration_s": 400},
        {"ladder_kbps": [150, 500, 1200], "segment_s": 8},
    ],
)
def test_one_rule_plays_other_ladders_and_segments(trained, video):
    throughput, learned = playing(trained.folder, video=video).summary["qoe_lin"]
    assert learned > 0.9 * throughput


def test_only_a_rule_for_qoe_may_treat_the_end_of_a_video_differently(trained):
    scenario = SMALL | {"viewers": {"model": "population"}, "sessions": 200}
    for_viewers = twin.train(scenario, objective="engagement", out=False, rounds=2)
    for training, may in ((trained, True), (for_viewers, False)):
        assert np.any(training.weights["session"][OF_TIME_LEFT]) == may
    assert "for 200 sessions" in for_viewers.cost


def test_a_question_without_ranges_can_be_checked():
    assert twin.check(SMALL | {"tune": {"objective": "qoe_lin"}})
    with pytest.raises(twin.TwinError, match="no metric `origin_gb`"):
        twin.check(SMALL | {"tune": {"objective": "origin_gb"}})


def test_a_killed_training_resumes_to_the_same_rule(monkeypatch):
    whole, played, roll_out = twin.train(SMALL, out=False, rounds=4, jobs=1), [], learning.roll_out

    def killed(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        twin.train(SMALL, out="rule", rounds=4, progress=killed)
    monkeypatch.setattr(learning, "roll_out", lambda job, task: (played.append(task), roll_out(job, task))[1])
    assert twin.train(SMALL, out="rule", rounds=4, jobs=2).weights == whole.weights
    assert sum(task.spread > 0 for task in played) == 2 * learning.FEWEST_TASKS
    assert [path.name for path in Path().iterdir()] == ["rule"]


def test_a_constraint_is_kept():
    keys = {"tune.constraints": {"delivered_gb": {"max_ratio": 0.8}}}
    row = twin.train(SMALL, keys, out=False, rounds=40).confirmation.filter(baseline="untuned", metric="delivered_gb")
    assert row["learned"].item() / row["baseline_value"].item() == pytest.approx(0.79, abs=0.02)


def test_a_service_is_trained_without_its_cdn_and_confirmed_with_it():
    keys = {"tune": SMALL["tune"] | {"constraints": {"origin_gb": {"max": 1000}}}}
    training = twin.train(SERVICE, keys, out=False, rounds=1)
    assert "byte_hit_ratio" in training.confirmation["metric"]
    assert any("`delivered_gb` in place of `origin_gb`" in note for note in training.notes)


def test_a_rule_that_has_learned_nothing_is_not_recommended(caplog):
    keys = {"player.profile": "hlsjs", "player.abr": "robust-mpc", "tune.ranges": {"player.abr": ["robust-mpc"]}}
    training = twin.train(SMALL | {"sessions": 300}, keys, out="rule", rounds=1)
    assert (training.outcome, training.answer[0][:21]) == ("not confirmed", "Keep a built-in rule:")
    twin.export("rule")
    assert "Its training said: Keep a built-in rule" in caplog.text


@pytest.mark.parametrize(
    ("scenario", "options", "says"),
    [
        (SMALL, {"objective": "qoe"}, "no metric `qoe`"),
        (SMALL, {"objective": "engagement"}, "Everyone watches to the end"),
        (SMALL, {"minutes": 0}, "above zero"),
        (SMALL, {"minutes": 1, "rounds": 1}, "not both"),
        (SMALL | {"tune": {"objective": ["qoe_lin", "cost"]}}, {}, "one objective"),
        (SMALL | {"sweep": {"player.buffer_s": [10, 20]}}, {}, "one untuned scenario"),
        (SERVICE, {"objective": "byte_hit_ratio"}, "without a CDN"),
    ],
)
def test_a_question_that_cannot_be_trained_for_is_refused(scenario, options, says):
    with pytest.raises(twin.TwinError, match=says):
        twin.train(scenario, **options)


def test_a_missing_or_edited_rule_is_refused(trained):
    with pytest.raises(twin.TwinError, match="needs its weights"):
        twin.check({"player": {"abr": "learned"}})
    with pytest.raises(twin.TwinError, match=r"player\.abr\.model: .*does not exist"):
        playing("nowhere")
    saved = Path(shutil.copytree(trained.folder, "edited"), "rule.json")
    saved.write_text(json.dumps(json.loads(saved.read_text()) | {"weights": {}}))
    with pytest.raises(twin.TwinError, match="not a whole rule"):
        playing("edited")


def test_other_weights_in_the_same_folder_are_played_again(trained):
    twin.train(SMALL, out="rule", rounds=1)
    scenario = SMALL | {"tune": None, "player": {"profile": "sabre", "abr": {"name": "learned", "model": "rule"}}}
    first = twin.run(scenario, out="out").summary["qoe_lin"].item()
    shutil.copytree(trained.folder, "rule", dirs_exist_ok=True)
    assert twin.run(scenario, out="out", replace=True).summary["qoe_lin"].item() > first
    assert verdicts(playing("rule"), "qoe_lin") == {"learned": "better"}

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import twin
from twin.cli import app
from twin.experiment.running.study import open_study
from twin.tuning.bench import Bench
from twin.tuning.candidates import Candidates
from twin.tuning.confirm import answer, judge
from twin.tuning.goal import Goal, Limit, Reading, readings
from twin.tuning.holdout import Side, split, subset
from twin.tuning.question import read_question
from twin.tuning.ranges import Span
from twin.tuning.search import Attempt, front

SMALL = {"sessions": 200, "video": {"duration_s": 40}, "viewers": {"model": "none"}, "network": {"traces": "3g"}}
SAFETY = {"player.abr.safety": {"min": 0.5, "max": 1}}
TIMID = """\
sessions: 200
video: {duration_s: 40}
viewers: {model: none}
network: {traces: [traces]}
player: {abr: {name: throughput, safety: 0.2}}
tune:
  trials: 6
  ranges:
    player.abr.safety: {min: 0.5, max: 1}
"""


def small(ranges, **tune):
    return SMALL | {"tune": {"ranges": ranges, "trials": 10} | tune}


def write_timid(traces=12):
    Path("own/traces").mkdir(parents=True)
    for index in range(traces):
        Path(f"own/traces/{index}.csv").write_text(f"duration_s,bandwidth_kbps\n9,{2000 + 99 * index}\n9,3000\n")
    Path("own/timid.yaml").write_text(TIMID)
    return "own/timid.yaml"


def test_the_winner_is_confirmed_on_other_traces_and_runs_from_anywhere(monkeypatch):
    tuning = twin.tune(write_timid())
    searched, confirmed = map(set, tuning.traces.values())
    assert len(searched) == len(confirmed) == 6 and not searched & confirmed
    assert "holds up on 6 unseen traces" in tuning.answer[0]
    row = tuning.confirmation.filter(metric="qoe_lin").row(0, named=True)
    assert row["low"] > 0 and row["difference"] != row["search_difference"]
    winner = (tuning.folder / "winner.yaml").resolve()
    monkeypatch.chdir("results")
    again = twin.run(
        winner, {"seed": 8, "network.traces": [f"../../own/traces/{name}" for name in tuning.traces["confirmed"]]}
    )
    assert again.summary["qoe_lin"][0] == pytest.approx(row["tuned"])
    assert twin.check(winner)[0]["traces"] == 12


def test_a_run_uses_the_untuned_values():
    assert twin.run(small(SAFETY)).summary.equals(twin.run(SMALL).summary)


def test_it_repeats_with_any_number_of_jobs():
    first, second = (twin.tune(small(SAFETY, trials=15), jobs=jobs) for jobs in (1, 2))
    assert first.trials.equals(second.trials) and first.confirmation.equals(second.confirmation)


def test_traces_are_not_read_again_for_a_trial():
    tuning = twin.tune(write_timid(), progress=lambda *_: [path.unlink() for path in Path("own/traces").iterdir()])
    assert tuning.winner is not None


def test_too_few_traces_are_said_to_be():
    tuning = twin.tune(write_timid(traces=3))
    assert "too few traces" in tuning.notes[0] and "the same traces" in tuning.answer[0]


def test_other_results_are_kept():
    path = write_timid()
    assert twin.tune(path).folder == twin.tune(path).folder == Path("results/timid-tuned")
    assert twin.tune(path, {"tune.trials": 2}).folder == Path("results/timid-tuned-2")
    with pytest.raises(twin.TwinError, match="--replace"):
        twin.tune(path, {"seed": 1}, out="results/timid-tuned")
    with pytest.raises(twin.TwinError, match="not the folder of a tuning"):
        twin.tune(path, out="own", replace=True)
    hopeless = twin.tune(path, {"tune.constraints.qoe_lin.min": 99}, out="results/timid-tuned", replace=True)
    assert "No trial met" in hopeless.answer[0] and not (hopeless.folder / "winner.yaml").exists()


def test_refused_trials_are_pruned_and_parameters_follow_their_rule():
    ranges = {"player.abr": ["bola", "throughput"], "player.buffer_s": [1, 20], "player.window": {"min": 1, "max": 9}}
    trials = twin.tune(small(ranges | SAFETY), {"player.estimator": "harmonic"}).trials
    assert set(trials.filter(state="pruned")["player.buffer_s"]) == {1}
    assert set(trials.filter(state="feasible")["player.buffer_s"]) == {20}
    assert (trials["player.abr.safety"].is_null() == (trials["player.abr"] == "bola")).all()
    assert (trials["player.window"] % 1 == 0).all()


@pytest.mark.parametrize(
    "ladder", [{"rungs": 3, "min": 200, "max": 4000}, {"rungs": [200, {"min": 300, "max": 900}, 4000]}]
)
def test_ladders_stay_within_their_range(ladder):
    for drawn in map(json.loads, twin.tune(small({"video.ladder_kbps": ladder})).trials["video.ladder_kbps"]):
        assert 200 <= drawn[0] < drawn[1] < drawn[2] <= 4000


def test_a_tuned_video_is_scored_as_in_a_sweep():
    video = {"ladder_kbps": [100, 9000], "segment_s": 4}
    study = open_study(small(SAFETY), None)
    untuned, tuned = Candidates(study).as_sweep({"tuned": {f"video.{key}": value for key, value in video.items()}})
    ours = readings(Bench(study, untuned, Side(7, list(range(200))), 1).play([tuned]))["tuned"]
    swept = twin.run(SMALL | {"sweep": {"video": {"tuned": video, "untuned": {}}}}).summary.to_dicts()
    for metric in ("qoe_lin", "qoe_log", "delivered_gb"):
        assert [ours.own[metric], ours.untuned[metric]] == pytest.approx([row[metric] for row in swept])


def test_a_search_pays_for_stalls_by_the_tallest_ladder_that_it_may_try():
    ranges = {"video.ladder_kbps": {"rungs": 3, "min": 200, "max": 30_000}}
    candidates = read_question(open_study(small(ranges), None)).space.candidates
    trial = candidates.setup("trial", {"video.ladder_kbps": [200, 400, 800]})
    assert trial.scenario.qoe.stall_penalty == candidates.untuned.scenario.qoe.stall_penalty == 30


def test_a_search_over_profiles_has_viewers_if_any_profile_does():
    scenario = {"player": {"profile": "sabre"}, "tune": {"ranges": {"player.profile": ["sabre", "dashjs"]}}}
    question = read_question(open_study(scenario, None))
    assert question.space.candidates.untuned.scenario.viewers.model == "twins"
    assert question.goal.objectives == ["engagement"]


def test_a_range_that_no_trial_would_use_is_refused():
    window = {"player.window": {"min": 2, "max": 8}}
    twin.check(small(window | {"player.estimator": ["ewma", "harmonic"]}))
    with pytest.raises(twin.TwinError, match=r"player\.window: This would be ignored"):
        twin.check(small(window))


def test_a_ladder_is_not_tuned_under_fixed_scores():
    scenario = small({"video.ladder_kbps": {"rungs": 2, "min": 200, "max": 900}})
    with pytest.raises(twin.TwinError, match="scores one ladder only"):
        twin.check(scenario, {"video.ladder_kbps": [300, 900], "video.vmaf": [40, 80]})


def test_cache_sizes_give_a_front():
    service = {"demand": {"days": 1, "videos": 50, "views_per_day": 300}, "cdn": {"edges": 1}, "sessions": None}
    scenario = small({"cdn.capacity": {"min": "1%", "max": "20%"}}, objective=["cost", "byte_hit_ratio"], trials=5)
    tuning = twin.tune(scenario | service, {"cdn.prices.storage_gb_month": 100, "replications": 5})
    assert len(tuning.values) > 1
    assert all(1 <= float(values["cdn.capacity"].removesuffix("%")) <= 20 for values in tuning.values.values())


def test_entries_keep_their_weights_and_a_repeated_trace_stays_on_one_side():
    traces = [{"path": "lte", "weight": 6}, "3g", {"path": "3g", "scale": 2}]
    networks = open_study(SMALL, {"network.traces": traces}).setups[0].networks
    sides = [subset(networks, side.traces) for side in split(networks, 0.3, 7)]
    searched, held = ({name.removesuffix("#2") for name in side.names} for side in sides)
    assert not searched & held and len(held) == 120
    assert sides[1].weights[np.array(sides[1].families) == "lte"].sum() == pytest.approx(0.75)


def reading(qoe, gb, verdict="better"):
    against = {
        name: {"metric": name, "difference": gap, "low": gap - 0.1, "high": gap + 0.1, "verdict": verdict}
        for name, gap in (("qoe_lin", qoe - 1), ("delivered_gb", gb - 10))
    }
    return Reading({"qoe_lin": qoe, "delivered_gb": gb}, {"qoe_lin": 1, "delivered_gb": 10}, against)


@pytest.mark.parametrize(
    ("confirmed", "said"),
    [
        (reading(2, 11), "does not hold up on X: it breaks a constraint"),
        (reading(1.01, 9, "unknown"), "does not hold up on X: it is not shown to beat"),
        (reading(0.5, 9, "worse"), "does not hold up on X: it is worse"),
        (reading(2, 9.99), "met, though within noise"),
    ],
)
def test_the_answer_is_the_confirmation(confirmed, said):
    goal, attempt = Goal(["qoe_lin"], [Limit("delivered_gb", "max_ratio", 1)]), Attempt(0, {}, reading(3, 9))
    assert said in " ".join(answer(goal, [attempt], [judge(goal, attempt, confirmed)], "X", {}, ""))


@pytest.mark.parametrize(("buffer_s", "end"), [(10, "lower"), (30, ""), (59.5, "upper")])
def test_the_answer_names_the_settings_the_price_and_an_end_of_a_range(buffer_s, end):
    found = reading(1.5, 12)
    found.against["delivered_gb"]["verdict"] = "worse"
    goal, attempt = Goal(["qoe_lin"], []), Attempt(0, {"player.buffer_s": buffer_s}, found)
    ranges = {"player.buffer_s": Span(10, 60, None, False, "")}
    first, *others = answer(goal, [attempt], [judge(goal, attempt, found)], "X", ranges, "")
    assert (
        first.startswith(f"Set player.buffer_s: {buffer_s}.") and "QoE is 50 % higher (95 % sure: 40 to 60 %)" in first
    )
    assert first.endswith("The price is that it sends 20 % more data.")
    assert [f"the {end} end" in text for text in others] == [True] * bool(end)


def test_the_front_leaves_out_what_is_dominated():
    points = [(2, 12), (1.5, 13), (0.5, 5), (0.9, 10), (2, 12)]
    attempts = [Attempt(number, {}, reading(*point)) for number, point in enumerate(points)]
    assert [each.number for each in front(Goal(["qoe_lin", "delivered_gb"], []), reading(1, 10), attempts)] == [0, 2]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("    player.bufer_s: [1, 2]", "player.buffer_s"),
        ("    player.abr.safty: [1, 2]", "`safety`"),
        ("    player.abr: [bolla]", "`bola`"),
        ("    player.buffer_s: {min: 30, max: 10}", "lower than"),
        ("    player.buffer_s: {min: -5, max: 10}", "greater than 0"),
        ("    player.buffer_s: {min: 5, mx: 10}", "`max`"),
        ("    player.buffer_s: {min: .nan, max: 10}", "Give a number"),
        ("    player.buffer_s: 5", "list of choices"),
        ("    video.ladder_kbps: {min: 100, max: 900}", "`rungs`"),
        ("    network.scale: [1, 2]", "all trials share"),
        ("    cdn.capacity: [1%, 2%]", "no `cdn`"),
        ("  objective: qoe", "no metric"),
        ("  constraints: {stall_ratio: {max: 2}}", "share"),
    ],
)
@pytest.mark.parametrize("command", [twin.check, twin.tune])
def test_a_mistake_names_its_line(command, line, said):
    path = Path(write_timid(traces=1))
    path.write_text(f"{TIMID}{line}\n")
    with pytest.raises(twin.TwinError, match=f"line 10: .*{said}"):
        command(path)


def test_without_optuna_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    with pytest.raises(twin.TwinError, match=r"pip install '\.\[tune\]'"):
        twin.tune(small(SAFETY))


def test_the_command_prints_json_and_takes_a_range():
    arguments = ["tune", write_timid(), "--json", "--set", "tune.ranges.player.abr.safety=[0.8]"]
    rows = json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)
    assert {(row["outcome"], row["player.abr.safety"]) for row in rows} == {("holds", 0.8)}


def test_a_folder_that_cannot_be_written_is_refused_before_the_search():
    Path("file").touch()
    with pytest.raises(twin.TwinError, match="cannot be written"):
        twin.tune(small(SAFETY), out="file/out", progress=lambda *_: pytest.fail("it searched"))


def test_a_labelled_trace_stays_synthetic_on_its_side_of_the_split():
    scenario = write_timid()
    labelled = Path("own/traces/0.csv")
    labelled.write_text("# synthetic\n" + labelled.read_text())
    networks = open_study(scenario, None).setups[0].networks
    assert subset(networks, [0, 1]).synthetic == [True, False]
    assert subset(networks, [1, 2]).synthetic == [False, False]


def test_a_search_that_was_killed_plays_only_what_is_left(monkeypatch):
    scenario = small(SAFETY, trials=24)
    whole, play, played = twin.tune(scenario, out="whole"), Bench.play, []

    def dies(done, total):
        if done >= 12:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        twin.tune(scenario, out="cut", progress=dies)
    monkeypatch.setattr(Bench, "play", lambda self, setups: played.extend(setups) or play(self, setups))
    resumed = twin.tune(scenario, out="cut")
    assert 0 < len(played) <= 12 + 1  # and the winner's confirmation
    assert resumed.trials.equals(whole.trials) and resumed.answer == whole.answer
    assert sorted(path.name for path in Path().iterdir()) == ["cut", "whole"]


def test_rungs_are_chosen_from_the_titles_own():
    scenario = small({"video.rungs": {"keep": 2}}, objective="mean_bitrate_kbps", trials=24)
    tuning = twin.tune(scenario)
    assert tuning.values[tuning.winner] == {"video.rungs": [4, 5]}
    with pytest.raises(twin.TwinError, match="The ladder has 6 rungs"):
        twin.check(small({"video.rungs": {"keep": 7}}))


def test_a_signed_percentage_is_a_ratio_to_the_untuned_value():
    study = open_study(
        small(SAFETY, constraints={"mean_bitrate_kbps": {"min": "-2%"}, "stall_ratio": {"max": "1%"}}), None
    )
    assert read_question(study)[1].limits == [
        Limit("mean_bitrate_kbps", "min_ratio", 0.98),
        Limit("stall_ratio", "max", 0.01),
    ]

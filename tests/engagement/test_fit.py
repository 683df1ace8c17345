"""Twins fitted to files, and used in scenarios."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.stats import spearmanr

import twin
from tests.helpers import verdicts
from twin.engagement import fit as fitting
from twin.engagement.population import Population
from twin.engagement.timelines import slice_batch
from twin.experiment.world.trial import log_population
from twin.inputs.logs.export import write_bitmovin
from twin.inputs.logs.log import EVENTS, VIEWS, Batch, PlayerLog, conform

RULES = ["throughput", "bola", {"name": "fixed", "rung": 0}, {"name": "fixed", "rung": 3}]
SWEEP = {"sessions": 4000, "sweep": {"player.abr": RULES}}


@pytest.fixture(scope="module")
def log():
    return log_population(Population(seed=11), 60, [{"player": {"abr": rule}} for rule in RULES])


@pytest.fixture(scope="module")
def model(log, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fit")
    write_bitmovin(log.batches(), folder / "export.csv")
    return twin.fit("engagement", folder / "export.csv", out=folder / "model"), folder / "model"


def differences(viewers):
    return twin.run(SWEEP | {"viewers": viewers}).comparison.filter(metric="engagement")


def test_an_export_gives_twins_that_predict_the_truth(model):
    fitted, folder = model
    true = differences({"model": "population", "count": 60, "population": {"seed": 11}})
    predicted = differences({"twins": folder})
    assert predicted["difference"].to_list() == pytest.approx(true["difference"].to_list(), abs=0.012)
    actual = Population(seed=11).sensitivities(60)["impatience"][
        fitted.viewers["viewer"].str.extract(r"(\d+)").cast(int)
    ]
    assert spearmanr(fitted.viewers["impatience"], actual).statistic > 0.9


def test_the_folder_holds_no_code_and_its_service_scenario_runs(model):
    fitted, folder = model
    assert {path.suffix for path in folder.iterdir()} == {".json", ".parquet", ".ubj", ".yaml", ".html"}
    result = twin.run(folder / "service.yaml", {"sessions": 200}, out=False)
    assert result.scenario["video"]["ladder_kbps"] == [300, 600, 1100, 1800, 3000, 4500]
    assert set(fitted.baseline["metric"]) == {"engagement", "startup_s", "stall_ratio", "mean_bitrate_kbps"}
    assert not any("one policy" in note for note in fitted.notes)
    assert any("no segment length" in note for note in fitted.notes)
    with pytest.raises(twin.TwinError, match="--replace"):
        twin.fit("engagement", folder.parent / "export.csv", out=folder)


def test_held_out_retention_is_predicted(model):
    retention = model[0].twins.about["checks"]["retention"]
    assert retention["predicted"] == pytest.approx(retention["observed"], abs=0.04)


def test_intervals_include_the_twins_own_error(model):
    Path("sure").mkdir()
    replace(model[0].twins, errors=0 * model[0].twins.errors).save(Path("sure"))
    honest, sure = (differences({"twins": folder}) for folder in (model[1], "sure"))
    assert honest["difference"].equals(sure["difference"])
    assert (honest["high"] > sure["high"]).all()


def test_bitrates_that_the_log_never_saw_give_a_warning_and_no_verdict(model):
    video, network = {"ladder_kbps": [16_000, 40_000]}, {"traces": "constant-500"}
    keys = {"player": {"abr": "fixed"}, "sweep": {"player.abr.rung": [0, 1]}, "viewers": {"twins": model[1]}}
    result = twin.run({"sessions": 500, "video": video, "network": network} | keys)
    assert list(verdicts(result, "engagement").values()) == ["unknown"]
    assert any("bitrates in this run lie outside" in note for note in result.notes)
    assert not twin.run(SWEEP | {"viewers": {"twins": model[1]}}).notes


def test_a_row_a_view_keeps_its_watch_share_and_gives_no_false_tie(log):
    views = log.views.select("viewer", "video", "watch_share").collect().gather_every(3)
    views.write_csv("views.csv")
    fitted = twin.fit("engagement", "views.csv", out="model")
    assert "offset" in fitted.shares.viewers.columns
    result = twin.run(SWEEP | {"viewers": {"twins": "model"}, "video": {"duration_s": 900}})
    assert set(verdicts(result, "engagement").values()) == {"unknown"}
    assert result.summary["engagement"][0] == pytest.approx(views["watch_share"].mean(), abs=0.03)


def test_a_results_folder_of_one_policy_gives_a_warning():
    twin.run({"sessions": 2000, "record": "segments", "viewers": {"model": "population", "count": 20}}, out="run")
    fitted = twin.fit("engagement", "run")
    assert len(fitted.viewers) == 20
    assert any("one policy" in note for note in fitted.notes)


def test_errors_and_finished_views_are_censored_and_early_exits_count():
    endings = ["quit", "finished", "lost", "quit"]
    views = pl.DataFrame(
        {"view": range(4), "viewer": "a", "duration_s": 10.0, "watch_share": [0.5, 1, 0.5, 0], "ending": endings}
    )
    events = pl.DataFrame(
        {"view": range(4), "state": ["playing"] * 3 + ["starting"], "duration_s": [5.0, 10, 5, 3], "kbps": 900.0}
    )
    slices = slice_batch(Batch(conform(views, VIEWS), conform(events, EVENTS))).slices
    assert slices[slices["quit"]][["of_view", "starting"]].tolist() == [(0, False), (3, True)]


def test_a_log_in_batches_gives_every_viewer_a_twin(log, monkeypatch):
    ((views, events),) = log.batches()
    parts = views.with_columns(part=pl.col("viewer").cast(int) % 3).partition_by("part", include_key=False)
    batches = [Batch(part, events.filter(pl.col("view").is_in(part["view"].implode()))) for part in parts]
    whole = fitting.fit_twins(log)
    monkeypatch.setattr(fitting, "UNIFIED_VIEWS", 6000)
    sampled = fitting.fit_twins(PlayerLog("test", lambda: iter(batches), 3, log.views, True))
    assert sampled.viewers["viewer"].equals(whole.viewers["viewer"])
    assert np.corrcoef(sampled.viewers["impatience"], whole.viewers["impatience"])[0, 1] > 0.98


def test_digitwise_scores_a_run_beside_the_twins():
    viewers = {"count": 6, "population": {"logged_sessions": 400}}
    result = twin.run({"sessions": 100, "viewers": viewers, "sweep": {"viewers.model": ["twins", "digitwise"]}})
    scored = result.sessions.filter(variant="digitwise")
    assert (scored["played_s"] > 299.9).all()
    assert scored["watch_share"].std() > 0
    assert result.summary["engagement"][1] == pytest.approx(scored["watch_share"].mean())


def test_digitwise_minds_stalls_and_a_poor_picture():
    sweep = {"video.ladder_kbps": {"good": [2000], "poor": [150], "stalling": [12_000]}}
    keys = {"sessions": 300, "network": {"traces": "constant-4"}, "viewers": {"model": "digitwise", "count": 40}}
    good, poor, stalling = twin.run(keys | {"sweep": sweep}).summary["engagement"]
    assert 0.7 > good > max(poor, stalling) + 0.03


def test_replays_of_a_session_count_once_and_the_service_keeps_their_segments():
    run = {"sessions": 1500, "record": "segments", "video": {"segment_s": 4}, "viewers": {"model": "population"}}
    twin.run(run, out="once")
    twin.run(run | {"sweep": {"player.buffer_s": [30, 31, 32, 33]}}, out="replayed")
    once, replayed = (twin.fit("engagement", name, out=f"{name}-twins").viewers for name in ("once", "replayed"))
    assert replayed["impatience"].std() == pytest.approx(once["impatience"].std(), rel=0.25)
    assert twin.run("replayed-twins/service.yaml", {"sessions": 20}, out=False).scenario["video"]["segment_s"] == 4

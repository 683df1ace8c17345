"""Folders of format version 1, which every later version must open. See tests/fixtures/format-1/README.md."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest

import twin
from tests.helpers import SERVICE, write
from tests.safety.samples import FORMAT_1
from twin.engagement.digitwise import load_digitwise
from twin.engagement.model import load_twins
from twin.engagement.shares import load_shares
from twin.experiment.results.result import TABLES
from twin.inputs.logs import read_log
from twin.saved.manifest import MANIFEST, is_whole, read_manifest
from twin.saved.signatures import infer_manifest

RUN = FORMAT_1 / "run"
EXPECTED = json.loads((FORMAT_1 / "expected.json").read_bytes())  # as that version had them
FORECAST_SUMS = EXPECTED["forecast_sums"]
FORECASTS = {"uploads": ("forecast", 0.05), "views": ("views", 1e-3), "releases": ("hot_chance", 1e-3)}


def forecast_sum(models, name):
    kind = name.partition("-")[0]
    rows = twin.forecast(kind, models / f"synthetic-{kind}.csv", model=models / name)
    return rows[FORECASTS[kind][0]].sum()


def test_a_run_opens_with_its_tables():
    result = twin.load(RUN)
    assert result.summary["variant"].to_list() == ["bola", "=throughput"]
    for name, rows in EXPECTED["run"].items():
        assert getattr(result, name).to_dicts() == [pytest.approx(row, nan_ok=True) for row in rows]
    assert (len(result.sessions), result.about["format"]) == (12, 1)
    assert all(len(getattr(result, name)) for name in TABLES if (RUN / f"{name}.parquet").exists())
    assert "bola" in result._repr_html_()


def test_a_runs_scenario_runs_again_and_compares_with_it():
    new = twin.run(RUN / "scenario.yaml", out="new").summary["mean_bitrate_kbps"][0]
    rows = twin.compare(RUN, "new").filter(metric="mean_bitrate_kbps")
    assert rows["difference"][0] == pytest.approx(new - EXPECTED["run"]["summary"][0]["mean_bitrate_kbps"], abs=0.01)


def test_a_run_can_be_replaced():
    shutil.copytree(RUN, "old")
    twin.run({"sessions": 5, "viewers": {"model": "none"}}, out="old", replace=True)
    assert {path.name for path in Path("old").iterdir()} == {MANIFEST, *read_manifest(Path("old")).files}


def test_every_file_of_a_model_is_recognised_and_none_of_the_users(models):
    for saved in filter(Path.is_dir, models.iterdir()):
        copy = shutil.copytree(saved, Path(saved.name))
        for name in ("shares.txt", "report.html", "table-mine.parquet"):
            write(copy / name, "mine")
        assert set(infer_manifest(copy).files) == {path.name for path in saved.iterdir()}


def test_a_model_is_not_replaced_by_a_model_of_something_else(models):
    shutil.copytree(models / "engagement", "old")
    with pytest.raises(twin.TwinError, match="holds a model of engagement, not of views"):
        twin.fit("views", models / "synthetic-views.csv", out="old", replace=True)


def test_opening_hashes_no_file(monkeypatch):
    monkeypatch.delattr("twin.saved.signatures.sha256")
    assert len(twin.load(RUN).summary) == 2


def test_a_run_is_a_player_log():
    log = read_log(RUN)
    assert log.views.select(pl.len()).collect().item() + sum(log.dropped.values()) == 12


@pytest.mark.parametrize("name", FORECAST_SUMS)
def test_a_demand_model_forecasts_as_it_did(models, name):
    tolerance = FORECASTS[name.partition("-")[0]][1]  # uploads are forecast by drawing futures
    if name == "views-wavelet":  # it saves only its settings, and is trained afresh by today's method
        tolerance = 0.01
    assert forecast_sum(models, name) == pytest.approx(FORECAST_SUMS[name], rel=tolerance)


def test_demand_models_set_a_scenarios_demand(models):
    demand = {
        "days": 1,
        "views_per_day": 100,
        "uploads_model": models / "uploads-hawkes",
        "views_model": models / "views-xgboost",
    }
    assert list(twin.run(SERVICE | {"demand": demand}).scenario["demand"]["genres"]) == ["cats", "news"]


@pytest.mark.parametrize(("viewers", "engagement"), EXPECTED["engagement"].items())
def test_viewers_watch_as_they_did(models, viewers, engagement):
    name, model = viewers.split()
    scenario = {"sessions": 1000, "video": {"duration_s": 60}, "viewers": {"model": model, "twins": models / name}}
    assert twin.run(scenario).summary["engagement"][0] == pytest.approx(engagement, abs=0.04)


def test_twins_lose_their_steps_and_say_what_they_cannot_know(models):
    keys = {"network": {"traces": "constant-500"}, "player": {"abr": "fixed"}, "video": {"duration_s": 60}}
    sweep = {"video.ladder_kbps": [[round(600 * 1.04**step)] for step in range(40)]}
    result = twin.run(keys | {"sessions": 5000, "viewers": {"twins": models / "engagement-events"}, "sweep": sweep})
    steps = result.summary["engagement"].diff()
    assert steps.max() < 3 * steps.mean()
    assert any("saved by StreamTwin 0.1.0" in note for note in result.notes)


def test_the_service_behind_a_log_runs(models):
    result = twin.run(models / "engagement-events" / "service.yaml", {"sessions": 20}, out=False)
    assert result.summary["sessions"].to_list() == [20]


def test_watch_shares_are_predicted_as_they_were(models):
    views = read_log(models / "synthetic-engagement.csv").views.collect()
    predicted = load_shares(models / "engagement").predict(views)
    assert (predicted.mean(), predicted.std()) == pytest.approx(EXPECTED["shares"], abs=1e-6)


def test_a_model_saved_beside_one_of_format_1_keeps_it(models):
    both = shutil.copytree(models / "engagement", Path("both"))
    load_digitwise(models / "engagement-events").save(both)
    assert is_whole(both)
    assert load_digitwise(both).scores == load_digitwise(models / "engagement-events").scores
    assert load_twins(both).behaviour.tobytes() == load_twins(models / "engagement").behaviour.tobytes()
    assert load_shares(both).viewers.equals(load_shares(models / "engagement").viewers)

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import twin
from twin.cli import app


@pytest.fixture(autouse=True)
def views_file(in_scratch_folder):
    random = np.random.default_rng(0)
    names = ["=<b>hit</b>", *(f"v{n}" for n in range(15))]
    rows = [
        (name, day, random.poisson(9000 / (1 + day) / (1 + n))) for n, name in enumerate(names) for day in range(30)
    ]
    pl.DataFrame(rows, ["video", "day", "views"], orient="row").write_csv("views.csv")


def run(command):
    return CliRunner().invoke(app, command.split(), catch_exceptions=False).stdout


def test_a_saved_model_forecasts_as_its_name_does_and_results_are_kept():
    run("fit views views.csv --out model")
    saved = json.loads(run("forecast views views.csv --model model --json"))
    assert saved == json.loads(run("forecast views views.csv --json"))
    assert [row["day"] for row in saved[:28]] == list(range(30, 58))
    assert Path("results/views-forecast-2/report.html").is_file()
    assert "\n=" not in Path("results/views-forecast/forecast.csv").read_text()
    assert "<b>hit" not in Path("results/views-forecast/report.html").read_text()
    with pytest.raises(twin.TwinError, match="--replace"):
        twin.forecast("views", "views.csv", out="results/views-forecast")


def test_a_refit_keeps_the_users_files_and_the_model_ignores_them():
    twin.fit("views", "views.csv", out="model", model="last-value")
    Path("model/table-mine.parquet").write_text("mine")
    twin.fit("views", "views.csv", out="model", model="last-value", replace=True)
    assert Path("model/table-mine.parquet").read_text() == "mine"
    assert len(twin.forecast("views", "views.csv", model="model", horizon=1)) == 16


def test_a_model_replaces_only_a_model_of_the_same_thing():
    twin.fit("views", "views.csv", out="model", model="last-value")
    with pytest.raises(twin.TwinError, match="holds a model of views, not of uploads"):
        twin.fit("uploads", "unread.csv", out="model", replace=True)
    assert twin.fit("views", "views.csv", out="model", model="grey", replace=True).name == "grey"


def test_each_call_has_its_own_notes():
    few = pl.read_csv("views.csv").head(30)
    assert ["too little data" in note for note in twin.fit.views(few).notes] == [True]
    assert twin.fit.views(few, model="last-value").notes == []


def test_a_backtest_shows_the_simple_models():
    rows = json.loads(run("backtest views views.csv --origin 23 --horizon 7 --sample 2 --out scores --json"))
    videos = {row["model"]: row["videos"] for row in rows}
    assert [videos[name] for name in ("last-value", "seasonal-naive", "arima")] == [16, 16, 2]
    assert [row["model"] for row in rows if row["default"]] == ["xgboost"]
    assert pl.read_csv("scores/backtest.csv")["wape"].to_list() == [row["wape"] for row in rows]


def test_where_days_are_ages_each_video_continues_from_its_own():
    Path("ages.csv").write_text("video,day,views\na,0,9\na,1,5\na,2,4\nb,0,7\n")
    rows = twin.forecast("views", "ages.csv", model="last-value", horizon=1)
    assert rows.select("video", "day", "views").rows() == [("a", 3, 4), ("b", 1, 7)]


@pytest.mark.parametrize(
    ("action", "options", "message"),
    [
        (twin.backtest, {"origin": 30}, "each side"),
        (twin.backtest, {"origin": "2024-01-01"}, "day number"),
        (twin.forecast, {"horizon": 0}, "above 0"),
        (twin.forecast, {"model": "xgbost"}, "xgboost"),
        (twin.forecast, {"driver": "shares"}, "no column 'shares'"),
        (twin.fit, {"cumulativ": True}, "Did you mean `cumulative`"),
    ],
)
def test_bad_options_are_named(action, options, message):
    with pytest.raises(twin.TwinError, match=message):
        action("views", "views.csv", **options)


def test_a_forecast_has_totals_and_the_videos_that_the_wavelet_network_follows():
    said = run("forecast views views.csv --model wavelet --horizon 7 --out ahead")
    rows, totals, related = (pl.read_csv(f"ahead/{name}.csv") for name in ("forecast", "totals", "related"))
    assert totals["cumulative"][-1] == pytest.approx(rows["views"].sum(), abs=1)
    assert f"Expect {totals['cumulative'][-1]:,.0f} views up to day 36" in said
    assert (totals["cumulative_low"] < totals["cumulative"]).all() and len(related) == 4 * 16
    assert json.loads(run("forecast views views.csv --model wavelet --horizon 7 --totals --json")) == totals.to_dicts()


def promoted(**options):
    """Each share brings 50 views on its day."""
    shares = np.random.default_rng(0).poisson(20, 60)
    history = pl.DataFrame({"video": "a", "day": range(60), "views": 100 + 50 * shares, "shares": shares})
    return twin.forecast.views(history, **{"model": "hip", "driver": "shares", "horizon": 3} | options)["views"]


def test_hip_forecasts_from_a_planned_driver():
    Path("plan.csv").write_text("video,day,shares\na,61,200\na,62,0\n")
    assert promoted(plan="plan.csv").to_list() == pytest.approx([promoted()[0], 10_100, 100], rel=0.02)


@pytest.mark.parametrize(
    ("rows", "options", "says"),
    [
        ("b,61,5", {}, "no history"),
        ("a,59,5", {}, "within the history"),
        ("a,61,5\na,61,6", {}, "planned twice"),
        ("a,2026-01-01,5", {}, "day numbers"),
        ("a,61,5", {"model": "xgboost"}, "needs `--model hip`"),
    ],
)
def test_a_plan_that_cannot_be_followed_is_refused(rows, options, says):
    Path("plan.csv").write_text(f"video,day,shares\n{rows}\n")
    with pytest.raises(twin.TwinError, match=says):
        promoted(plan="plan.csv", **options)

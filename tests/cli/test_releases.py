import json
from pathlib import Path

import polars as pl
import pytest

import twin
from tests.cli.test_commands import twin as command
from tests.demand.releases.catalogues import synthetic_titles
from tests.helpers import write
from twin.inputs.demand.releases import read_catalogue

TITLES = synthetic_titles(150).with_columns(views=pl.when(pl.int_range(150) < 130).then("views"))


@pytest.fixture(autouse=True)
def catalogue(in_scratch_folder):
    TITLES.write_csv("titles.csv")


@pytest.mark.parametrize("model", ["xgboost", "blend", "hybrid"])
def test_a_saved_model_forecasts_the_same_from_the_coming_titles_alone(model):
    twin.fit("releases", "titles.csv", out="saved", model=model)
    TITLES[130:].drop("views").write_parquet("coming.parquet")
    rows = twin.forecast("releases", "titles.csv", model=model)
    assert len(rows) == 20 and rows.equals(twin.forecast("releases", "coming.parquet", model="saved"))
    TITLES.drop("genre").write_csv("less.csv")
    with pytest.raises(twin.TwinError, match="fitted with the columns genre"):
        twin.forecast("releases", "less.csv", model="saved")


def test_the_forecast_command_writes_titles_as_text():
    TITLES.with_columns(title="=<b>" + pl.col("title")).rename({"views": "seen"}).write_csv("named.csv")
    done = command("forecast", "releases", "named.csv", "--column", "views=seen", "--out", "next", "--json")
    assert len(json.loads(done.stdout)) == 20 and "cast (list)" in done.stderr
    assert pl.read_csv("next/forecast.csv")["title"].str.starts_with("'=").all()
    assert "<b>tale" not in Path("next/report.html").read_text(encoding="utf-8")


def test_the_backtest_has_the_baselines_and_the_papers_comparisons(monkeypatch):
    monkeypatch.setattr("twin.demand.releases.backtest.WINDOWS", [0.5])
    monkeypatch.setattr("twin.demand.releases.scores.RESAMPLES", 50)
    rows = twin.backtest("releases", "titles.csv", origin="2021", compare="embeddings,optimisers,windows", out="out")
    assert rows.filter(setting="")["model"].to_list() == ["xgboost", "blend", "hybrid", "random-forest", "svm", "mlp"]
    assert {"one-hot", "embeddings", "adam", "rmsprop", "fobos"} < set(rows["setting"])
    assert rows.filter("default")["model"].to_list() == ["xgboost"]
    assert len(pl.read_csv("out/backtest.csv")) == len(rows) == 19


def test_rows_and_cells_that_are_left_out_are_counted():
    rows = "".join(f"t{n};2020;{n};1,5\n" for n in range(20))
    path = write("odd.csv", f"Name;Released;Views;Hours\n{rows}t0;2020;0;1,5\nx;;3;2\ny;2021;;Unknown\n")
    catalogue = read_catalogue(path)
    assert catalogue.titles["hours"].to_list() == [1.5] * 20 + [None]
    assert len(catalogue.notes) == 4 and all(" 1 of the rows" in note for note in catalogue.notes[1:])


@pytest.mark.parametrize(
    ("action", "titles", "options", "message"),
    [
        ("fit", TITLES[:5], {}, "at least 10"),
        ("fit", TITLES.with_columns(views=3), {}, "same views"),
        ("fit", TITLES.with_columns(views=-3), {}, "line 2.*negative"),
        ("fit", TITLES, {"ignore": "gnere"}, "genre"),
        ("forecast", TITLES[:100], {}, "every title has views"),
        ("forecast", TITLES, {"model": "hybird"}, "hybrid"),
        ("backtest", TITLES, {"origin": [2040]}, "0 to test"),
        ("backtest", TITLES, {"origin": "soon"}, "not a date"),
        ("backtest", TITLES[:12], {}, "too few"),
    ],
)
def test_bad_input_names_its_cause(action, titles, options, message):
    titles.write_csv("bad.csv")
    with pytest.raises(twin.TwinError, match=message):
        getattr(twin, action)("releases", "bad.csv", **options)


def test_the_order_of_rows_and_columns_does_not_move_a_forecast():
    TITLES.reverse().select(reversed(TITLES.columns)).write_csv("reversed.csv")
    assert twin.forecast("releases", "reversed.csv").equals(twin.forecast("releases", "titles.csv"))

import json
from functools import partial
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

import twin
from tests.cli.test_commands import twin as command
from tests.engagement.share_worlds import synthetic_views
from tests.helpers import write
from twin.api import engagement_backtest
from twin.cli import app
from twin.engagement import digitwise
from twin.engagement.digitwise import Options
from twin.engagement.population import Population
from twin.experiment.world.trial import log_population
from twin.report.backtest import backtest_report, scores_table
from twin.saved.folders import Destination
from twin.saved.manifest import MANIFEST
from twin.saved.rows import BACKTEST, save

TABLE = synthetic_views().select("viewer", "video", "time", "watch_share", "pace")
MODELS = ["median", "no-viewers", "random-vector", "watch-share"]


@pytest.fixture(autouse=True)
def table(in_scratch_folder):
    TABLE.write_csv("views.csv")


def test_the_command_prints_what_python_returns_and_writes_a_folder():
    TABLE.rename({"viewer": "who"}).write_csv("named.csv")
    options = ("--column", "viewer=who", "--feature", "pace", "--json", "--out", "scores")
    done = CliRunner().invoke(app, ["backtest", "engagement", "named.csv", *options])
    rows = twin.backtest("engagement", "views.csv", features=["pace"])
    assert json.loads(done.stdout) == rows.to_dicts()
    assert rows["model"].to_list() == MODELS
    assert rows.filter("default")["mae"].item() == rows["mae"].min()
    assert pl.read_csv("scores/backtest.csv").equals(rows)
    assert sorted(path.name for path in Path("scores").iterdir()) == ["backtest.csv", "report.html", MANIFEST]


def test_the_table_has_a_verdict_and_dropped_views_are_counted():
    pl.concat([TABLE, TABLE.head(2).with_columns(viewer=pl.lit("rare"))]).write_csv("views.csv")
    done = command("backtest", "engagement", "views.csv", "--min-views", "3")
    assert "watch-share (default)" in done.stdout
    assert "Knowing the viewer lowers" in " ".join(done.stdout.split())
    assert "2 views of viewers with fewer than 3" in done.stderr


def test_a_split_column_chooses_the_test_rows():
    part = pl.when(pl.int_range(pl.len()) < 100).then(pl.lit("test")).otherwise(pl.lit("train"))
    TABLE.with_columns(part=part).write_csv("views.csv")
    assert set(twin.backtest("engagement", "views.csv", split="part")["test_rows"]) == {100}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "digitwize"}, "digitwise"),
        ({"min_views": 41}, "views.csv.*Lower `--min-views`"),
        ({"split": "pace"}, "`train` or `test`"),
        ({"split": "pace", "features": ["pace"]}, "cannot be a feature"),
        ({"features": ["watch_share"]}, "watch_share"),
        ({"out": "run"}, "other than a backtest"),
        ({"out": "views.csv/below"}, "cannot be written"),
    ],
)
def test_bad_input_is_explained(options, message):
    write("run/report.html", "a run's")
    with pytest.raises(twin.TwinError, match=message):
        twin.backtest("engagement", "views.csv", **options)


def test_a_log_named_like_the_scores_is_not_overwritten():
    log = Path("views.csv").rename("backtest.csv").read_bytes()
    with pytest.raises(twin.TwinError, match=r"backtest\.csv was written or changed by something other"):
        twin.backtest("engagement", "backtest.csv", out=".")
    assert Path("backtest.csv").read_bytes() == log


def test_the_report_takes_any_model_rows_and_keeps_names_as_text():
    rows = pl.DataFrame({"model": ["=<img src=x>"], "default": [True], "train_days": [1200], "wape": [0.25]})
    assert scores_table(rows).rows == [["=<img src=x> (default)", "1,200", "0.2500"]]
    report = backtest_report("Views", rows, {"wape": "WAPE"}, answer=[], basis={}, notes=[])
    save(Destination(BACKTEST, "out", replace=False), rows, report)
    assert "<img src=x>" not in Path("out/report.html").read_text(encoding="utf-8")
    assert "'=<img" in Path("out/backtest.csv").read_text(encoding="utf-8")


@pytest.fixture
def event_log(monkeypatch):
    """Synthetic, and with the paper's slow searches turned off."""
    log = log_population(Population(logged_sessions=80), 6)
    quick = Options(search=False, jobs=1, min_views=10, min_videos=1, min_balanced_views=10)
    monkeypatch.setattr(engagement_backtest, "read_log", lambda *_, **__: log)
    monkeypatch.setattr(digitwise, "backtest_digitwise", partial(digitwise.backtest_digitwise, options=quick))


def test_digitwise_is_compared_on_its_own_views(event_log):
    rows = twin.backtest("engagement", "log", model="digitwise", first_s=10)
    counts = dict(rows.select("model", "test_rows").rows())
    assert counts["digitwise"] == counts["watch-share@digitwise"] < counts["watch-share"]
    assert rows.filter("default")["model"].to_list() == ["watch-share"]


def test_a_scenario_gives_the_papers_table(event_log):
    rows = twin.backtest("engagement", "log", scenario=2, first_s=10, out="out")
    assert rows.select("model", "first_s").rows() == [("digitwise", 10), ("digitwise-no-sensitivities", 10)]
    assert "mae reduction" in Path("out/report.html").read_text(encoding="utf-8")

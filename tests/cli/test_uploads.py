import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import twin
from tests.cli.test_commands import twin as command
from tests.demand.uploads.worlds import synthetic_log
from tests.helpers import write

LOG = synthetic_log()


@pytest.fixture(autouse=True)
def log(in_scratch_folder):
    LOG.write_csv("uploads.csv")


def test_a_saved_model_forecasts_as_a_fresh_one_and_describes_the_demand():
    genres = twin.fit("uploads", "uploads.csv", out="model").saved.demand["genres"]
    assert [genres[name]["uploads_per_day"] for name in ("cats", "news")] == pytest.approx([20, 10], rel=0.3)
    rows = twin.forecast("uploads", "uploads.csv", model="model")
    assert rows.equals(twin.forecast("uploads", "uploads.csv")) and not Path("results").exists()
    assert rows.filter(genre="all")["forecast"].sum() == pytest.approx(rows["forecast"].sum() / 2)
    assert rows.select(pl.col("cumulative").is_between("cumulative_low", "cumulative_high").all()).item()


def test_the_command_writes_beside_an_earlier_forecast():
    write("results/uploads-forecast/forecast.csv", "mine")
    rows = json.loads(command("forecast", "uploads", "uploads.csv", "--model", "last-week", "--json").stdout)
    assert len(rows) == len(pl.read_csv("results/uploads-forecast-2/forecast.csv")) == 3 * 14
    assert Path("results/uploads-forecast/forecast.csv").read_text() == "mine"


def test_a_backtest_always_shows_the_simple_models():
    rows = twin.backtest("uploads", "uploads.csv", model="hawkes", out="scores")
    assert set(rows["model"]) == {"trend-hawkes", "hawkes", "last-week", "straight-line", "poisson"}
    assert rows.filter("default")["train_days"].to_list() == [15, 30] and Path("scores/report.html").exists()


def test_the_order_of_rows_and_the_spelling_of_tags_do_not_matter():
    dated = LOG.with_columns(pl.col("time").dt.date())
    dated.write_csv("plain.csv")
    listed = pl.format("['{}']", pl.col("tags").str.to_uppercase().str.replace("|", "', '", literal=True))
    dated.reverse().with_columns(tags=listed).rename({"time": "Upload Date"}).write_csv("other.csv", separator=";")
    assert twin.fit("uploads", "plain.csv").genres.equals(twin.fit("uploads", "other.csv").genres)


def test_part_of_a_day_and_rows_without_a_time_are_left_out_with_a_count():
    cut = LOG.filter((pl.col("time").dt.date() < pl.col("time").dt.date().max()) | (pl.col("time").dt.hour() < 10))
    cut.with_columns(time=pl.when(pl.int_range(pl.len()) != 99).then("time")).write_csv("cut.csv")
    fitted = twin.fit("uploads", "cut.csv", model="poisson")
    assert "1 rows without a time" in fitted.notes[0]
    assert f"{len(cut) - 1 - fitted.genres['uploads'].sum()} uploads of the last day" in fitted.notes[1]


def test_tags_stay_text():
    LOG.with_columns(tags=pl.lit("=<img src=x>")).write_csv("odd.csv")
    twin.forecast("uploads", "odd.csv", model="poisson", out="odd")
    assert "<img src=x>" not in Path("odd/report.html").read_text(encoding="utf-8")
    assert "\n=" not in Path("odd/forecast.csv").read_text()


@pytest.mark.parametrize(
    ("action", "options", "message"),
    [
        (twin.fit, {"model": "hawks"}, "hawkes"),
        (twin.fit, {"genres": "tags"}, "--genres"),
        (twin.forecast, {"horizon": 0}, "--horizon"),
        (twin.forecast, {"model": "nowhere"}, "neither a folder"),
        (twin.forecast, {"model": "."}, "not a whole model"),
        (twin.backtest, {"horizon": 40}, "45 whole days"),
        (twin.backtest, {"origin": [44]}, "45 whole days"),
    ],
)
def test_bad_options_are_refused(action, options, message):
    with pytest.raises(twin.TwinError, match=message):
        action("uploads", "uploads.csv", **options)


def test_a_short_log_and_a_stray_year_are_refused():
    with pytest.raises(twin.TwinError, match="at least 3"):
        twin.fit("uploads", write("short.csv", "time\n2024-01-01\n"))
    with pytest.raises(twin.TwinError, match=f"line {len(LOG) + 2}.*long after"):
        twin.fit("uploads", write("stray.csv", LOG.write_csv() + "2099-01-01T00:00:00.000000,a,1,1\n"))


def test_a_forecast_gives_the_storage_of_a_ladder():
    arguments = ("forecast", "uploads", "uploads.csv", "--ladder-kbps", "1000, 3000", "--duration-s", "2000", "--json")
    last = json.loads(command(*arguments).stdout)[13]
    for end in ("", "_low", "_high"):
        assert last[f"storage_gb{end}"] == pytest.approx(last[f"cumulative{end}"])  # an upload is 1 GB
    for options in ({"ladder_kbps": [1000]}, {"ladder_kbps": "1000,high", "duration_s": 60}):
        with pytest.raises(twin.TwinError, match=r"ladder.kbps"):
            twin.forecast.uploads("uploads.csv", **options)


@pytest.mark.parametrize("tick_s", [7, 45 * 60, 6 * 3600, 2 * 86_400, 7 * 86_400])
def test_poisson_uploads_on_any_coarse_clock_set_nothing_off(tick_s):
    times_s = np.random.default_rng(0).uniform(0, min(500 * tick_s + 4 * 86_400, 84 * 86_400), 3000)
    log = pl.DataFrame({"time": 1.728e9 + times_s // tick_s * tick_s})
    assert twin.fit.uploads(log, model="hawkes").genres["branching"][0] < 0.1


def test_genres_are_communities_where_one_tag_links_them_all():
    random, topics = np.random.default_rng(0), (["cats", "dogs", "pets"], ["goal", "match", "team"])
    tags = [
        "|".join(["yt:cc=on", "vlog", *random.choice(topics[each % 2], 2, replace=False)]) for each in range(len(LOG))
    ]
    genres = twin.fit.uploads(LOG.with_columns(tags=pl.Series(tags))).genres
    assert genres["uploads"].to_list() == pytest.approx([len(LOG) / 2] * 2, abs=1)
    assert sorted(sorted(set(each.split(", ")) - {"vlog"}) for each in genres["tags"]) == list(topics)

"""A view log keeps its time of day."""

import re
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import twin
from simulator.cdn.edges import LOAD_S, PUSHED
from tests.helpers import write
from twin.inputs.demand.view_log import read_view_log

START = datetime(2024, 3, 1, 15, 1, 17)
KEYS = {
    "replications": 1,
    "video": {"duration_s": 4, "ladder_kbps": [300]},
    "viewers": {"model": "none"},
    "demand": {"log": "views.csv", "warmup_days": 0},
    "cdn": {"edges": 2, "capacity": "1GB"},
}


def write_log(videos):
    """A view every hour."""
    rows = (f"{START + timedelta(hours=hour)},{video}\n" for hour, video in enumerate(videos))
    write("views.csv", "time,video\n" + "".join(rows))


@pytest.mark.parametrize(
    "time",
    [
        "2024-03-01 15:01:17",
        "2024-03-01T15:01:17Z",
        "2024-03-01T15:01:17+09:00",
        "2024-03-01 15:01:17.000-0330",
        "2024-03-01 03:01:17 PM PST",
        "2024-07-01 15:01:17 Europe/Berlin",
        "01/Mar/2024:15:01:17 +0200",
        "1709305277",
        "1709305277000",
        "140477",
    ],
)
def test_the_time_of_day_is_as_written(time):
    assert read_view_log(write("views.csv", f"time,video\n{time},a\n")).clock_s == 54_077


def test_parquet_keeps_its_zone():
    times = pl.Series([START + timedelta(hours=1), START]).dt.replace_time_zone("Asia/Tokyo")
    pl.DataFrame({"time": times, "video": "a"}).write_parquet("views.parquet")
    assert read_view_log(Path("views.parquet")).clock_s == 54_077


@pytest.mark.parametrize(("given", "start_hour"), [(None, 15), (3, 3)])
def test_copies_travel_in_their_hours_of_the_day(given, start_hour):
    write_log(range(72))
    result = twin.run(KEYS, {"cdn.placement": {"policy": "fixed", "hours": [5, 7]}, "demand.start_hour": given})
    periods = np.flatnonzero(result.variants[0].tally["load"][:, PUSHED])
    assert set((start_hour + periods * LOAD_S / 3600) % 24 // 1) == {5}


def test_days_of_outages_and_events_count_from_midnight():
    write_log("a" * 8)
    outages = [{"edge": 0, "day": 21.25 / 24, "hours": 0.5}, {"edge": 1, "day": 21.8 / 24, "hours": 0.1}]
    assert twin.run(KEYS, {"cdn.outages": outages}).sessions["origin_bytes"][-1] > 0  # at 22:01
    events = [{"kind": "premiere", "day": 0.875, "views": 5, "hours": 0.001}]
    crowd = twin.run(KEYS, {"demand.events": events}).sessions.filter(video=1)
    assert crowd["start_s"].to_list() == pytest.approx([21 * 3600 - 54_077] * 5, abs=30)


@pytest.mark.parametrize("key", ["cdn.outages", "demand.events"])
@pytest.mark.parametrize(
    ("day", "says"), [(0.5, "starts at 15:01. Make it 0.626"), (1.7, "over by then"), (0.9, "warmup_days` to 0.274")]
)
def test_a_day_that_would_not_be_scored_is_refused(key, day, says):
    write_log("a" * 24)
    listed = [{"day": day} | ({"kind": "premiere"} if key == "demand.events" else {})]
    with pytest.raises(twin.TwinError, match=says):
        twin.check(KEYS, {key: listed, "demand.warmup_days": None})


def test_a_daily_forecast_is_of_whole_days_of_the_log():
    write_log("a" * 100)
    summary = twin.run(
        KEYS, {"cdn.policy": "predicted", "cdn.forecast.model": "last-value", "demand.warmup_days": 1}
    ).summary
    assert summary["forecast_error"][0] == pytest.approx(0, abs=1e-6)


def test_the_load_figure_starts_at_the_logs_time_of_day():
    write_log("a" * 24)
    result = twin.run(KEYS, {"demand.warmup_days": 0.25}, out="run")
    (shade,) = set(re.findall(r'"x0": ?([\d.]+), ?"x1": ?([\d.]+)', Path("run/report.html").read_text("utf-8")))
    assert result.scenario["demand"]["start_hour"] * 3600 == pytest.approx(54_077)
    assert list(map(float, shade)) == pytest.approx([0.626, 0.876], abs=1e-3)

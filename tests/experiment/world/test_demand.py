"""A service's own demand, and events, in scenarios."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import twin
from simulator.hawkes import exponential_kernel
from simulator.library import Genre, draw_library
from tests.helpers import SERVICE, write
from twin.demand.model import Saved, State
from twin.saved.folders import add_to_model

QUICK = SERVICE | {"replications": 1, "video": {"duration_s": 4}}
LOG = "Timestamp;Video ID;POP\n2024-03-01 10:00:30;007;west\n2024-03-01 10:00:00;007;east\n2024-03-01 11:00:00;7;east\n"


def test_a_log_is_replayed_at_its_times_and_sites():
    write("views.csv", LOG + "2024-03-01 12:00:00;007;east\n")
    keys = {"demand": {"log": "views.csv", "warmup_days": 0}, "cdn": {"capacity": "100%"}, "player": {"abr": "fixed"}}
    result = twin.run(QUICK | keys | {"viewers": {"model": "none"}})
    rows = result.sessions.select("start_s", "video_id", "edge", pl.col("origin_bytes") > 0).rows()
    assert rows == [(0, "007", 0, True), (30, "007", 1, True), (3600, "7", 0, True), (7200, "007", 0, False)]
    assert result.about["basis"]["demand"] == "replayed from views.csv"


@pytest.mark.parametrize(
    ("keys", "says"),
    [({"cdn.edges": 3}, "2 sites"), ({"demand.days": 5}, "spans only"), ({"demand.views_model": "m"}, "Remove one")],
)
def test_keys_that_contradict_a_log_are_refused(keys, says):
    write("views.csv", LOG)
    with pytest.raises(twin.TwinError, match=says):
        twin.check({"demand": {"log": "views.csv"}, "cdn": {}}, keys)


@pytest.mark.parametrize(("edge", "emptied"), [("east", "east"), ("west", "west"), (1, "west")])
def test_an_outage_may_name_its_site(edge, emptied):
    write("views.csv", "time,video,site\n0,v,west\n60,v,east\n43200,v,west\n43260,v,east\n")
    cdn = {"capacity": "100%", "outages": [{"edge": edge, "day": 0.1}]}
    keys = {
        "demand": {"log": "views.csv", "warmup_days": 0.3},
        "player": {"abr": "fixed"},
        "viewers": {"model": "none"},
    }
    result = twin.run(QUICK | keys | {"cdn": cdn})
    assert result.sessions.filter(pl.col("origin_bytes") > 0)["site"].to_list() == [emptied]
    assert any("0 is east, 1 is west" in note for note in result.notes)


@pytest.mark.parametrize(
    ("sites", "edges", "says"),
    [
        (("AMS", "FRA"), ["FRA1"], "no site 'FRA1'.*FRA"),
        (("AMS", "FRA", "LHR"), ["FRA", 1], "fail while it is down"),
        (("1", "2"), [1], 'in quotes, as "1"'),
        (("AMS", "FRA"), [-1], "edge: -1 is not allowed"),
        (("AMS", "FRA"), [2], "from 0 to 1"),
    ],
)
def test_an_outage_of_no_clear_edge_is_refused(sites, edges, says):
    write("views.csv", "time,video,site\n" + "".join(f"{60 * at},v,{site}\n" for at, site in enumerate(sites)))
    with pytest.raises(twin.TwinError, match=says):
        twin.check({"demand": {"log": "views.csv"}, "cdn": {"outages": [{"edge": edge, "day": 0} for edge in edges]}})


def test_models_set_the_keys_that_are_left_out():
    genres = {"music": {"uploads_per_day": 300, "branching": 0.2, "delay_hours": 1}}
    for kind, implied in {"uploads": {"genres": genres}, "views": {"videos": 40, "views_per_day": 1e7}}.items():
        Path(kind).mkdir()
        add_to_model(kind, Saved(kind, "any", State(), implied).files())
    demand = {"uploads_model": "uploads", "views_model": "views", "days": 1, "views_per_day": 3000}
    result = twin.run(QUICK | {"demand": demand})
    assert [result.scenario["demand"][key] for key in ("videos", "views_per_day", "uploads_per_day")] == [40, 3000, 300]
    assert result.sessions["video"].max() == pytest.approx(340, abs=60)


@pytest.mark.parametrize(("kind", "within_the_hour"), [("flash-crowd", 0.632), ("premiere", 0.632), ("promotion", 1)])
def test_an_event_adds_its_views(kind, within_the_hour):
    events = [{"kind": kind, "day": 0.5, "views": 3000, "videos": 2}]
    views = twin.run(QUICK, {"demand.events": events, "demand.views_per_day": 10}).sessions
    crowd = views.filter(pl.len().over("video") > 1000)
    assert (crowd["video"].n_unique(), len(crowd)) == (2, pytest.approx(3000, abs=10))
    assert crowd["start_s"].is_between(43_200, 46_800).mean() == pytest.approx(within_the_hour, abs=0.03)
    assert (crowd["video"].min() >= 60) == (kind == "premiere")


def test_regional_tastes_gather_a_videos_views():
    def top_edge_share(regional_share):
        views = twin.run(QUICK, {"cdn.edges": 4, "cdn.regional_share": regional_share}).sessions
        top = views.filter(pl.col("video") == pl.col("video").mode().first())
        return top["edge"].value_counts(normalize=True)["proportion"].max()

    assert [top_edge_share(0), top_edge_share(0.6)] == pytest.approx([0.27, 0.7], abs=0.07)


def test_metadata_bears_on_appeal_but_does_not_settle_it():
    library = draw_library(20_000, [Genre(1, exponential_kernel(0, 1))], 1, np.random.default_rng(0))
    assert np.corrcoef(np.log(library["budget"]), library["talent"])[0, 1] == pytest.approx(0.15**0.5, abs=0.05)
    pairs = (
        pl.from_numpy(library)
        .filter(pl.col("series") >= 0)
        .with_columns(before=pl.col("talent").shift().over("series"))
    )
    assert pairs.select(pl.corr("talent", "before")).item() == pytest.approx(0.3, abs=0.06)

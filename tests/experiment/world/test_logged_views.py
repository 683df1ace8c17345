"""What a `demand.log` says of each view, and `demand.scale`."""

import numpy as np
import polars as pl
import pytest

import twin
from tests.helpers import SERVICE, write
from twin.inputs.traces import read_traces

PLAIN = {"video": {"duration_s": 60}, "viewers": {"model": "none"}, "player": {"abr": "throughput"}}


def write_views(count=6000):
    rng, popularity = np.random.default_rng(0), 1 / np.arange(1, 501)
    videos = rng.choice(500, count, p=popularity / popularity.sum())
    pl.DataFrame(
        {"time": rng.uniform(0, 86_400, count), "video": videos, "site": rng.choice(["A", "B"], count)}
    ).write_csv("views.csv")
    return {"replications": 2, "demand": {"log": "views.csv"}, "cdn": {"capacity": "1GB"}}


def test_a_view_starts_and_ends_where_the_log_says_on_its_own_network_and_device():
    write("views.csv", "time,video,start_position_s,watched_s,network,device\n0,a,20,7,slow,tv\n9,a,0,99,fast,web\n")
    write("log.csv", "session,request_s,first_byte_s,end_s,bytes\nfast,0,0.1,1.1,1e6\nslow,0,0.1,1.1,1e5\n")
    keys = {"viewers": {"model": "logged", "devices": {"web": {}, "tv": {}}}, "record": "segments"}
    demand = {"log": "views.csv", "warmup_days": 0}
    result = twin.run(
        PLAIN | keys | {"demand": demand, "network": {"traces": [{"path": "log.csv", "format": "downloads"}]}}
    )
    rows = result.sessions.select("played_s", "watch_share", "throughput_kbps").rows()
    assert rows == [pytest.approx((7, 27 / 60, 800), rel=1e-3), pytest.approx((60, 1, 8000), rel=1e-3)]
    assert (result.sessions["device"].to_list(), result.segments["segment"][0]) == (["tv", "web"], 10)


@pytest.mark.parametrize("scale", [0.5, 2])
def test_scale_multiplies_the_views_and_keeps_an_lru_caches_hit_ratio(scale):
    """With independent views, that ratio does not depend on their rate. Copies of the views would all hit."""
    before, after = twin.run(PLAIN | write_views(), {"sweep": {"demand.scale": [1, scale]}}).summary.to_dicts()
    assert after["delivered_gb"] == pytest.approx(scale * before["delivered_gb"], rel=0.05)
    assert after["byte_hit_ratio"] == pytest.approx(before["byte_hit_ratio"], abs=0.02)


def test_scale_multiplies_drawn_views_as_their_rate_does():
    scaled, raised = (twin.run(SERVICE, keys).summary for keys in ({"demand.scale": 2}, {"demand.views_per_day": 3000}))
    assert scaled.equals(raised)


def test_a_site_may_have_its_own_capacity():
    scenario = PLAIN | write_views()
    plain, larger = (
        dict(twin.run(scenario, keys).sessions.group_by("site").agg(pl.sum("origin_bytes")).rows())
        for keys in ({}, {"cdn.sites.B.capacity": "4GB"})
    )
    assert larger["A"] == plain["A"] and larger["B"] < 0.8 * plain["B"]
    with pytest.raises(twin.TwinError, match="There is no such site"):
        twin.check(scenario, {"cdn.sites.C.capacity": "4GB"})


def test_all_rungs_share_one_copy_of_the_audio():
    write("views.csv", "time,video,device\n0,a,low\n500,a,high\n")
    devices = {name: {"player": {"abr": {"name": "fixed", "rung": rung}}} for rung, name in enumerate(("low", "high"))}
    scenario = {"video": {"duration_s": 60, "audio_kbps": 100}, "viewers": {"model": "none", "devices": devices}}
    service = {
        "replications": 1,
        "demand": {"log": "views.csv", "warmup_days": 0},
        "cdn": {"edges": 1, "capacity": "1GB"},
    }
    sessions = twin.run(scenario | service).sessions
    assert (sessions["bytes"] - sessions["origin_bytes"]).to_list() == [0, 100 * 125 * 60]


@pytest.mark.parametrize("columns", [{}, {"video": "uri"}])
def test_a_log_of_segments_is_refused_with_the_command_that_takes_it(columns):
    write("log.csv", "time,uri\n" + "".join(f"{at},/vod/a/v800/seg{at}.m4s\n" for at in range(9)))
    with pytest.raises(twin.TwinError, match="twin fit service"):
        twin.check({"demand": {"log": "log.csv", "columns": columns}})


def test_a_network_goes_on_like_others_at_its_own_speed_and_does_not_loop():
    rows = [
        (name, 2 * at, 2 * at + 0.1, 2 * at + 1.1, size * (1 + swing * (at % 2)))
        for name, size, swing in (("steady", 1e5, 0), ("swinging", 2e5, 1))
        for at in range(100)
    ]
    pl.DataFrame(rows, ["session", "request_s", "first_byte_s", "end_s", "bytes"], orient="row").write_csv("log.csv")
    trace = read_traces("log.csv", "downloads")[0].trace
    is_logged = trace.duration_s.cumsum() < 200
    assert trace.kbps[is_logged] == pytest.approx(800)
    assert trace.kbps[~is_logged].std() > 200
    assert trace.kbps[~is_logged].mean() == pytest.approx(800, rel=0.05)

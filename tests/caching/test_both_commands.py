"""`twin cache` and `twin run`, given the same requests, objects and caches. The log is synthetic."""

import polars as pl
import pytest

import twin
from tests.caching.replays import steady_requests

PLACEMENTS = ["none", "fixed", "proportional", "predicted", "foresight"]


@pytest.mark.parametrize(("forecaster", "capacity"), [(None, "40MB"), ("decayed", "30%"), ("last-value", "5%")])
def test_they_fetch_and_push_the_same_bytes(forecaster, capacity):
    """A view is one request for 250 kB. The sites differ in size, and the popular objects change each day."""
    steady_requests(16_000, sites=4).with_columns(
        pl.col("object") + 37 * (pl.col("time") // 86_400).cast(int), pl.col("site").clip(upper_bound=2)
    ).unique("time", maintain_order=True).write_csv("log.csv")
    start_s = pl.read_csv("log.csv")["time"][0]
    chosen = {"forecaster": forecaster} if forecaster else {}
    replayed = twin.cache(
        "log.csv", "lru,predicted", capacity, placement=PLACEMENTS, object_size="250kB", score_from="2d", **chosen
    )
    pl.read_csv("log.csv").rename({"object": "video"}).write_csv("views.csv")
    scenario = {
        "replications": 1,
        "record": "summary",
        "video": {"ladder_kbps": [1000], "segment_s": 2, "duration_s": 2, "variation": 0},
        "network": {"traces": "constant-16"},
        "viewers": {"model": "none"},
        "demand": {"log": "views.csv", "warmup_days": 2, "start_hour": start_s / 3600},
        "cdn": {"capacity": capacity, "forecast": {"model": forecaster}},
        "sweep": {"cdn.policy": ["lru", "predicted"], "cdn.placement.policy": PLACEMENTS},
    }
    simulated = twin.run(scenario).summary.fill_null(0)
    order = [pl.col("policy"), pl.col("placement").cast(pl.Enum(PLACEMENTS))]
    replayed, point = replayed.sort(order), replayed["bytes"][0] / 100
    fetched = (replayed["miss_bytes"] + replayed["pushed_bytes"]).to_list()
    assert fetched[5] < fetched[0] - point and fetched[1] > fetched[0], "the choices matter"
    assert (1e9 * simulated["origin_gb"]).to_list() == pytest.approx(fetched, abs=point / 2)
    assert (1e9 * simulated["pushed_gb"]).to_list() == pytest.approx(replayed["pushed_bytes"].to_list(), abs=point / 2)

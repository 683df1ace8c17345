import numpy as np
import polars as pl
import pytest

from twin.inputs.logs.log import EVENTS, VIEWS, Batch, conform

VIEWERS, VIEWS_EACH = 8, 80


@pytest.fixture(scope="session")
def log() -> Batch:
    """Synthetic. Even viewers mind only the start-up, and odd viewers only the bitrate."""
    rng = np.random.default_rng(0)
    count = VIEWERS * VIEWS_EACH
    view = np.arange(count)
    wait, blur = rng.random((2, count))
    share = np.where(view % 2 == 0, 1 - wait, 1 - blur)
    views = pl.DataFrame(
        {
            "view": view,
            "viewer": view % VIEWERS,
            "video": rng.integers(12, size=count),
            "time": 1.7e9 + 1000 * view,
            "duration_s": 1000.0,
            "watch_share": share,
            "ending": "quit",
            "startup_s": 1 + 4 * wait,
            "played_s": 1000 * share,
            "mean_bitrate_kbps": 5000 - 4000 * blur,
            "device": rng.choice(["phone", "tv"], count),
        }
    )
    events = pl.concat(
        views.select("view", state=pl.lit(state), duration_s=seconds, kbps="mean_bitrate_kbps")
        for state, seconds in (("starting", "startup_s"), ("playing", "played_s"))
    )
    return Batch(conform(views, VIEWS), conform(events.sort("view", maintain_order=True), EVENTS))


@pytest.fixture(scope="session")
def train(log) -> Batch:
    return Batch(log.views.head(VIEWERS * 60), log.events)


@pytest.fixture(scope="session")
def later(log) -> Batch:
    return Batch(log.views.slice(VIEWERS * 60), log.events)

"""Synthetic views with known viewers."""

import numpy as np
import polars as pl

from twin.inputs.logs.log import VIEWS, conform


def synthetic_views(viewers=40, each=40, videos=25, spread=1.0):
    """In time order, with each view's true `offset`, and `slope` on the feature `pace`."""
    rng = np.random.default_rng(1)
    count = viewers * each
    viewer, video = rng.permutation(np.arange(count) % viewers), rng.integers(videos, size=count)
    offset, slope = (spread * rng.normal(0, size, viewers)[viewer] for size in (0.12, 0.06))
    pace = rng.normal(size=count)
    share = 0.5 + offset + (slope - 0.03) * pace + rng.normal(0, 0.08, videos)[video] + rng.normal(0, 0.08, count)
    columns = {"view": np.arange(count), "viewer": viewer, "video": video, "time": 1.7e9 + 600.0 * np.arange(count)}
    columns |= {"watch_share": share.clip(0, 1), "pace": pace, "offset": offset, "slope": slope}
    return conform(pl.DataFrame(columns).with_columns(ending=pl.lit("quit"), duration_s=60.0), VIEWS)

"""The views to expect of titles that are not out yet, from the hot-or-cold model of their metadata."""

import numpy as np
import polars as pl

from simulator.arrays import Floats, Ints, Records
from simulator.units import DAY_S
from twin.demand.releases import hot_chances
from twin.demand.releases.standing import HOT_SHARE

EPOCH = np.datetime64("2030-01-01", "ms")  # the release model takes dates; any will do


def first_day_views(library: Records, views: Floats, now_s: float, coming: Ints) -> Floats:
    """The expected views of the `coming` videos, given those that each video has had from time 0 to `now_s`."""
    upload_s = library["upload_s"]
    known = np.flatnonzero(upload_s <= now_s - DAY_S / 4)
    if not len(coming) or not views[known].any():
        return np.zeros(len(coming))

    # Older titles have faded. Each one's rate is scaled back to its first day, by the fall seen across them all.
    rates = views[known] * DAY_S / (now_s - np.maximum(upload_s[known], 0))
    log_age = np.log1p((now_s - upload_s[known]) / DAY_S)
    fading = min(np.polyfit(log_age, np.log1p(rates), 1)[0], 0) if np.ptp(log_age) > 0.1 else 0.0
    first_day = rates * np.exp(-fading * log_age)

    chances = library["hot_chance"][coming]
    if not chances.all():
        titles = _as_catalogue(library)
        learned = hot_chances(titles[known].with_columns(views=first_day), titles[coming])
        chances = np.where(chances > 0, chances, learned)
    expected: Floats = np.quantile(first_day, 1 - HOT_SHARE / 2) * chances  # the views of the middle hot title
    return expected


def _as_catalogue(library: Records) -> pl.DataFrame:
    return pl.DataFrame({name: library[name] for name in ("genre", "studio", "series", "budget")}).with_columns(
        pl.col("genre", "studio").cast(pl.String),
        series=pl.when(pl.col("series") >= 0).then(pl.col("series").cast(pl.String)),
        title=pl.int_range(len(library)).cast(pl.String),
        release=EPOCH + (1000 * library["upload_s"]).astype("timedelta64[ms]"),
    )

"""How a title did among those released at about the same time, which have had as long to gather views."""

import numpy as np
import polars as pl
from scipy.special import ndtri

from simulator.arrays import Ints

HOT_SHARE = 0.2
PERIODS = {"year": "1y", "quarter": "1q", "month": "1mo", "week": "1w", "day": "1d"}
FEWEST_PERIODS = 6
SMALLEST_COHORT = 10


def period_of(releases: pl.Series) -> str:
    """The longest period of which the releases fill several."""
    return next(
        (name for name, every in PERIODS.items() if releases.dt.truncate(every).n_unique() >= FEWEST_PERIODS), "day"
    )


def cohorts(releases: pl.Series) -> Ints:
    """Each title's cohort, numbered in time order. A period with too few titles to rank joins the next."""
    starts = releases.dt.truncate(PERIODS[period_of(releases)]).to_numpy()
    _, period, sizes = np.unique(starts, return_inverse=True, return_counts=True)
    numbers = np.zeros(len(sizes), np.int64)
    cohort = filled = 0
    for index, size in enumerate(sizes):
        numbers[index] = cohort
        filled += size
        if filled >= SMALLEST_COHORT:
            cohort, filled = cohort + 1, 0
    return np.minimum(numbers, max(cohort - 1, 0))[period]


def ranked(known: pl.DataFrame) -> pl.DataFrame:
    """Each title's `cohort`, whether it is `hot`, and its `standing`, its rank there as a normal score."""
    rank, size = pl.col("views").rank().over("cohort"), pl.len().over("cohort")
    ranks = known.select("views", cohort=cohorts(known["release"])).select(
        "cohort", hot=(rank / size).round(9) > 1 - HOT_SHARE, standing=(rank - 0.5) / size
    )
    return ranks.with_columns(standing=ndtri(ranks["standing"].to_numpy()))

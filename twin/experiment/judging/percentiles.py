"""The 95th percentile of start-up time, and its error by cluster, from counts that pieces of a run add up.

A percentile errs as the share of sessions above it does, times the slope of the quantile curve there (Woodruff, 1952).
"""

from collections.abc import Mapping

import numpy as np

from simulator.arrays import Floats, Ints
from twin.experiment.judging.metrics import STARTUP_P95
from twin.experiment.judging.tally import CLUSTERINGS, Tally

SHARE, SLOPE_SPAN = 0.95, 0.02  # the slope is taken over this much either side
LEAST_S, MOST_S = 0.01, 1000.0
COARSE, FINE = 128, 2048  # bins on a log scale: 9 % wide for each cluster, and 0.6 % for the whole
COUNTS = "start-ups"


def startup_counts(startup_s: Floats, clusters: Mapping[str, tuple[Ints | int, int]], viewers: Floats | None) -> Tally:
    """`viewers` are those that each session stands for, if the run is sampled."""
    fine = np.minimum(_place(startup_s) * FINE, FINE - 1).astype(np.int64)
    coarse = fine // (FINE // COARSE)
    return {
        COUNTS: np.array(
            [
                np.bincount(fine, weights, FINE)
                for weights in (viewers, startup_s if viewers is None else viewers * startup_s)
            ],
            float,
        )
    } | {
        f"{COUNTS} by {kind}": np.bincount(cluster * COARSE + coarse, viewers, minlength=count * COARSE)
        .reshape(count, COARSE)
        .astype(float)
        for kind, (cluster, count) in clusters.items()
    }


def settle_percentile(tally: Tally) -> Tally:
    """A finished tally, with the percentile and its errors in place of the counts, which are far larger."""
    counts, sums_s = tally[COUNTS]
    sessions, reached = counts.sum(), counts.cumsum()
    shares = np.array([SHARE - SLOPE_SPAN, SHARE, SHARE + SLOPE_SPAN])
    bins = np.minimum(reached.searchsorted(shares * sessions), FINE - 1)
    low_s, value_s, high_s = sums_s[bins] / counts[bins] if sessions else np.full(3, np.nan)
    above = np.clip(np.arange(COARSE) + 1 - COARSE * _place(np.array(value_s)), 0, 1)  # the share of each bin that is
    settled = {STARTUP_P95: np.array([value_s])}
    for kind in CLUSTERINGS:
        own, slower = tally[f"{COUNTS} by {kind}"].sum(axis=1), tally[f"{COUNTS} by {kind}"] @ above
        excess = (slower - own * slower.sum() / max(sessions, 1)) / max(sessions, 1)
        settled[f"{STARTUP_P95} by {kind}"] = np.where(own > 0, excess * (high_s - low_s) / (2 * SLOPE_SPAN), np.nan)
    return {name: values for name, values in tally.items() if not name.startswith(COUNTS)} | settled


def _place(time_s: Floats) -> Floats:
    """From 0 to 1, along the bins."""
    place: Floats = np.log(np.clip(time_s, LEAST_S, MOST_S) / LEAST_S) / np.log(MOST_S / LEAST_S)
    return place

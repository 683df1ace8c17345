"""Distributions and load over time. Both are summed piece by piece, so they cost the same for a run of any size."""

from collections.abc import Callable

import numpy as np
import polars as pl

from simulator.arrays import Floats
from simulator.cdn.edges import LOAD_S, LOADS
from simulator.qoe import REWARD_S
from twin.experiment.judging.measure import VariantResult
from twin.experiment.judging.tally import Tally

# For each value of a session: its place along the bins, and their number. Logarithmic bins are about 3 % wide.
BINS: dict[str, tuple[Callable[[Floats], Floats], int]] = {
    "watch_share": (lambda share: 100.001 * share + (share > 0), 102),  # none and all of a video have their own
    "startup_s": (lambda time_s: 30 * np.log1p(time_s / 0.1), 250),
    "stall_ratio": (lambda share: 20 * np.log1p(share / 1e-4) + (share > 0), 190),
    "mean_bitrate_kbps": (lambda kbps: 40 * np.log1p(kbps / 100), 280),
    "qoe_lin": (lambda qoe: 200 + 30 * np.arcsinh(qoe), 360),
}
MOST_PERIODS = 700


def histograms(sums: dict[str, Floats], viewers: Floats | None) -> Tally:
    """The sessions in each bin, and the sum of their values. A sampled session counts as its `viewers`."""
    played = sums["played_s"] > 0
    played_s = sums["played_s"][played]
    values = {
        "watch_share": sums["watch_share"],
        "startup_s": sums["startup_s"],
        "stall_ratio": sums["stall_s"][played] / sums["active_s"][played],
        "mean_bitrate_kbps": sums["played_kbit"][played] / played_s,
        "qoe_lin": REWARD_S * sums["reward_lin"][played] / played_s,
    }
    tally = {}
    for name, (place, count) in BINS.items():
        own, weights = values[name], viewers
        if viewers is not None and len(own) < len(viewers):
            weights = viewers[played]
        bins = place(own).astype(np.int64).clip(0, count - 1)
        both = (weights, own if weights is None else weights * own)
        tally[f"bins of {name}"] = np.array([np.bincount(bins, each, count) for each in both], float)
    return tally


def distributions(variants: list[VariantResult]) -> pl.LazyFrame:
    """The share of sessions up to each bin that has any. A bin stands at its mean, which is a value that can occur."""
    places = [(variant, name) for variant in variants for name in BINS]
    bins = [(own := variant.tally[f"bins of {name}"])[:, own[0] > 0] for variant, name in places]
    names = pl.DataFrame([(variant.name, name) for variant, name in places], ["variant", "metric"], orient="row")
    rows = names[np.repeat(np.arange(len(bins)), [own.shape[1] for own in bins])]
    return rows.lazy().with_columns(
        value=pl.Series(np.concatenate([sums / counts for counts, sums in bins])),
        share=pl.Series(np.concatenate([counts.cumsum() / counts.sum() for counts, _ in bins])),
    )


def load_over_time(variants: list[VariantResult]) -> pl.LazyFrame | None:
    frames = []
    for variant in (variant for variant in variants if "load" in variant.tally):
        load = variant.tally["load"][:-1] / variant.tally["replication"].shape[1]  # the last period is the overrun
        starts = np.arange(0, len(load), -(-len(load) // MOST_PERIODS))
        mbps = 8e-6 / LOAD_S * np.add.reduceat(load, starts) / np.diff(starts, append=len(load))[:, None]
        columns = {f"{name}_mbps": column for name, column in zip(LOADS[:5], mbps.T, strict=False)}
        frames.append(pl.LazyFrame({"variant": [variant.name] * len(starts), "time_s": starts * LOAD_S, **columns}))
    return pl.concat(frames) if frames else None

"""Distributions and load over time. Both are summed piece by piece, so they cost the same for a run of any size."""

import numpy as np
import polars as pl

from simulator.arrays import Floats
from simulator.cdn.edges import LOAD_S, LOADS
from twin.experiment.judging.measure import VariantResult
from twin.experiment.judging.tally import Tally

GRIDS = {
    "watch_share": np.append(np.linspace(0, 0.98, 50), [0.9999, 1]),
    "startup_s": np.geomspace(0.02, 200, 61),
    "stall_ratio": np.append(0, np.geomspace(1e-4, 1, 41)),
    "mean_bitrate_kbps": np.geomspace(50, 100_000, 100),
}
MOST_PERIODS = 700


def histograms(sums: dict[str, Floats], viewers: Floats | None) -> Tally:
    """Counts at or below each point of the grid, and then in all. A sampled session counts as its `viewers`."""
    played = sums["played_s"] > 0
    values = {
        "watch_share": sums["watch_share"],
        "startup_s": sums["startup_s"],
        "stall_ratio": sums["stall_s"][played] / sums["active_s"][played],
        "mean_bitrate_kbps": sums["played_kbit"][played] / sums["played_s"][played],
    }
    counts = {}
    for name, grid in GRIDS.items():
        if viewers is None:
            below = np.append(np.searchsorted(np.sort(values[name]), grid, "right"), len(values[name]))
        else:
            weights = viewers if len(values[name]) == len(viewers) else viewers[played]
            below = np.bincount(grid.searchsorted(values[name]), weights, len(grid) + 1).cumsum()
        counts[f"below {name}"] = below.astype(float)
    return counts


def distributions(variants: list[VariantResult]) -> pl.LazyFrame:
    grid = pl.DataFrame({"metric": list(GRIDS), "value": [points.tolist() for points in GRIDS.values()]}).explode(
        "value"
    )
    counts = [variant.tally[f"below {name}"] for variant in variants for name in GRIDS]
    shares = np.concatenate([below[:-1] / max(below[-1], 1) for below in counts])
    names = pl.LazyFrame({"variant": [variant.name for variant in variants]})
    return names.join(grid.lazy(), how="cross", maintain_order="left_right").with_columns(share=pl.Series(shares))


def load_over_time(variants: list[VariantResult]) -> pl.LazyFrame | None:
    frames = []
    for variant in (variant for variant in variants if "load" in variant.tally):
        load = variant.tally["load"][:-1] / variant.tally["replication"].shape[1]  # the last period is the overrun
        starts = np.arange(0, len(load), -(-len(load) // MOST_PERIODS))
        mbps = 8e-6 / LOAD_S * np.add.reduceat(load, starts) / np.diff(starts, append=len(load))[:, None]
        columns = {f"{name}_mbps": column for name, column in zip(LOADS[:5], mbps.T, strict=False)}
        frames.append(pl.LazyFrame({"variant": [variant.name] * len(starts), "time_s": starts * LOAD_S, **columns}))
    return pl.concat(frames) if frames else None

"""The paper's error, and the three benchmarks of its Scenario 4, read off one regression's predictions."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from twin.engagement.digitwise.balancing import BINS, engagement_bin

COMPLETE_SHARE, MIDWAY_SHARE = 0.7, 0.5


def balanced_mae(observed: NDArray[np.float64], predicted: NDArray[np.float64]) -> float:
    """The MAE with every bin of engagement weighing the same, as in the paper, whose test views are balanced."""
    bins = engagement_bin(observed)
    return float(np.average(np.abs(predicted - observed), weights=1 / np.bincount(bins)[bins]))


def benchmark_metrics(views: pl.DataFrame, predicted: NDArray[np.float64]) -> dict[str, float | None]:
    observed = views["watch_share"].to_numpy()
    return {
        # Balachandran et al. The paper describes their measure in both of these ways.
        "bin_accuracy": float(np.mean(engagement_bin(predicted) == engagement_bin(observed))),
        "within_10_points": float(np.mean(np.abs(predicted - observed) <= 1 / BINS)),
        # Shafiq et al.
        "completion_accuracy": float(np.mean((predicted > COMPLETE_SHARE) == (observed > COMPLETE_SHARE))),
        # Lebreton et al.
        "quit_ratio_pcc": _quit_ratio_correlation(views["video"], observed, predicted),
    }


def _quit_ratio_correlation(
    videos: pl.Series, observed: NDArray[np.float64], predicted: NDArray[np.float64]
) -> float | None:
    """The correlation over videos of the observed and predicted shares who leave by the middle, if both vary."""
    quits = pl.DataFrame({"video": videos, "seen": observed <= MIDWAY_SHARE, "said": predicted <= MIDWAY_SHARE})
    ratios = quits.drop_nulls().group_by("video", maintain_order=True).mean().drop("video")
    if any(ratio.n_unique() < 2 for ratio in ratios):
        return None
    return float(ratios.select(pl.corr("seen", "said")).item())

"""Feature selection: a forest's importances, each divided by the feature's summed Spearman correlations."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

TREES, MOST_ROWS_A_TREE = 40, 5000


def shares(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Scaled to sum to 1, unless all are 0."""
    return weights / (float(weights.sum()) or 1.0)


def score_features(table: pl.DataFrame, watch_share: NDArray[np.float64], seed: int) -> dict[str, float]:
    from sklearn.ensemble import RandomForestRegressor

    forest = RandomForestRegressor(
        TREES, min_samples_leaf=5, max_samples=min(table.height, MOST_ROWS_A_TREE), random_state=seed
    )
    importances = forest.fit(table.to_numpy(), watch_share).feature_importances_
    spearman = np.atleast_2d(np.corrcoef(table.select(pl.all().rank()).to_numpy(), rowvar=False))
    return dict(zip(table.columns, shares(importances / np.abs(spearman).sum(axis=1)).tolist(), strict=True))


def select_features(scores: dict[str, float], threshold: float) -> list[str]:
    """The features whose score reaches the threshold, best first. The best always stays."""
    best, *others = sorted(scores, key=lambda name: -scores[name])
    return [best, *(name for name in others if scores[name] >= threshold)]

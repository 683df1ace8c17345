"""A twin for each viewer, of which only the feature importances are kept."""

import time
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from joblib import Parallel, delayed
from numpy.typing import NDArray

from twin.engagement.digitwise.options import Options, Progress
from twin.engagement.digitwise.search import fit_regressor
from twin.engagement.digitwise.selection import shares

SHUFFLES = 3
FEWEST_FOR_PROCESSES = 40  # viewers, unless `jobs` asks for them


class Twin(NamedTuple):
    importances: NDArray[np.float64]
    cpu_s: float


def fit_sensitivities(
    views: pl.DataFrame, table: pl.DataFrame, options: Options, progress: Progress | None
) -> tuple[pl.DataFrame, float]:
    """A row a viewer, and the mean CPU time of one viewer's search (or plain fit, if there is no search)."""
    rows, watch_share = table.to_numpy(), views["watch_share"].to_numpy()
    viewers = views.select("viewer").with_row_index().group_by("viewer").agg("index").sort("viewer")
    histories = (index.to_numpy() for index in viewers["index"])
    tasks = (delayed(_fit_twin)(rows[own], watch_share[own], options) for own in histories)
    twins: list[Twin] = []
    # Processes, as a search is mostly Python. Starting them costs more than plain fits or a few searches do.
    few = options.jobs == -1 and viewers.height < FEWEST_FOR_PROCESSES
    for twin in Parallel(options.jobs if options.search and not few else 1, return_as="generator")(tasks):
        twins.append(twin)
        if progress:
            progress(len(twins), viewers.height)
    importances = pl.DataFrame(np.array([twin.importances for twin in twins]), table.columns, orient="row")
    return viewers.select("viewer").hstack(importances), fmean(twin.cpu_s for twin in twins)


def _fit_twin(rows: NDArray[np.float64], watch_share: NDArray[np.float64], options: Options) -> Twin:
    import xgboost  # noqa: F401  (loaded before the clock starts)
    from sklearn.inspection import permutation_importance

    start_s = time.process_time()
    regressor = fit_regressor(rows, watch_share, "twin", options)
    cpu_s = time.process_time() - start_s
    if options.architecture == "xgboost" and options.sensitivity == "gain":
        importances = regressor.feature_importances_
    else:
        importances = permutation_importance(
            regressor, rows, watch_share, scoring=_score, n_repeats=SHUFFLES, random_state=options.seed
        ).importances_mean
    return Twin(shares(np.maximum(importances, 0, dtype=np.float64)), cpu_s)


def _score(regressor: Any, rows: NDArray[np.float64], watch_share: NDArray[np.float64]) -> float:
    """Minus the squared error. scikit-learn's own scorer spends longer on checks than the twin does on predicting."""
    return -float(np.mean((regressor.predict(rows) - watch_share) ** 2))


def with_sensitivities(table: pl.DataFrame, viewers: pl.Series, sensitivities: pl.DataFrame) -> NDArray[np.float64]:
    """The paper's concatenation. A viewer without a twin gets the mean of those who have one."""
    own = viewers.to_frame("viewer").join(sensitivities, on="viewer", how="left", maintain_order="left").drop("viewer")
    means = sensitivities.drop("viewer").to_numpy().mean(axis=0)
    return np.hstack([table.to_numpy(), np.where(np.isnan(own.to_numpy()), means, own.to_numpy())])

"""The two architectures, their ranges of settings, and the halving search over them."""

import functools
import warnings
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from twin.engagement.digitwise.options import Options

Role = Literal["twin", "unified"]
CANDIDATES, FOLDS, FEWEST_ROWS = 8, 2, 5
# Columns are sampled by level. By tree, two selected features would never meet, which cripples the benchmark alone.
RANGES: dict[tuple[str, Role], dict[str, list[Any]]] = {
    ("xgboost", "twin"): {
        "n_estimators": [15, 30, 60],
        "max_depth": [2, 3, 4],
        "learning_rate": [0.05, 0.15, 0.3],
        "colsample_bylevel": [0.6, 0.8, 1.0],
        "min_child_weight": [1, 2, 4],
    },
    ("xgboost", "unified"): {
        "n_estimators": [80, 120, 200],
        "max_depth": [3, 5, 7],
        "learning_rate": [0.04, 0.08, 0.16],
        "colsample_bylevel": [0.6, 0.8, 1.0],
        "min_child_weight": [3, 10, 30],
    },
    ("mlp", "twin"): {"mlp__hidden_layer_sizes": [(4,), (8,), (16,)], "mlp__alpha": [0.1, 1.0, 10.0]},
    ("mlp", "unified"): {"mlp__hidden_layer_sizes": [(16,), (32,), (32, 16)], "mlp__alpha": [0.1, 1.0, 10.0]},
}


def fit_regressor(rows: NDArray[np.float64], target: NDArray[np.float64], role: Role, options: Options) -> Any:
    """Search for settings and fit. The rows are in order of time, so each fold is scored on later rows."""
    from sklearn.exceptions import ConvergenceWarning

    ranges, regressor = RANGES[options.architecture, role], _regressor(role, options)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the iterations are a budget
        if options.search:
            return halving_search(regressor, ranges, len(rows), options).fit(rows, target).best_estimator_
        middle = {name: values[len(values) // 2] for name, values in ranges.items()}
        return regressor.set_params(**middle).fit(rows, target)


def halving_search(regressor: Any, ranges: dict[str, list[Any]], row_count: int, options: Options) -> Any:
    """The candidates get a quarter of the rows, the better half of them get half, and the best quarter get all."""
    from sklearn.experimental import enable_halving_search_cv  # noqa: F401
    from sklearn.model_selection import HalvingGridSearchCV, HalvingRandomSearchCV, TimeSeriesSplit

    drawn = functools.partial(HalvingRandomSearchCV, n_candidates=CANDIDATES)
    return (HalvingGridSearchCV if options.whole_grid else drawn)(
        regressor,
        ranges,
        factor=2,
        min_resources=max(row_count // 4, FEWEST_ROWS),
        cv=TimeSeriesSplit(FOLDS),
        scoring="neg_root_mean_squared_error",
        error_score="raise",
        return_train_score=False,
        random_state=options.seed,
    )


def _regressor(role: Role, options: Options) -> Any:
    from sklearn.neural_network import MLPRegressor
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import FunctionTransformer, StandardScaler
    from xgboost import XGBRegressor

    if options.architecture == "xgboost":
        method = "exact" if role == "twin" else "hist"  # histograms do not pay on a hundred rows
        return XGBRegressor(tree_method=method, n_jobs=1, random_state=options.seed)
    network = MLPRegressor(solver="lbfgs", max_iter=30 if role == "twin" else 100, random_state=options.seed)
    # Seconds and bitrates have long tails, which arcsinh pulls in.
    return Pipeline([("squash", FunctionTransformer(np.arcsinh)), ("scale", StandardScaler()), ("mlp", network)])

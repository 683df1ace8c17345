"""The paper's four baselines. They are for the backtest only, and their scores are not chances."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from xgboost import XGBClassifier

from simulator.arrays import Floats
from twin.demand.releases.features import Mask
from twin.demand.releases.plain import BOOSTING, ROUNDS

MOST_SVM_TITLES = 5000  # its time grows with their square
BASELINES: dict[str, Callable[[], Any]] = {
    "random-forest": lambda: RandomForestClassifier(300, min_samples_leaf=2, class_weight="balanced", random_state=0),
    "xgboost": lambda: XGBClassifier(n_estimators=ROUNDS, **BOOSTING),
    "svm": lambda: SVC(class_weight="balanced"),
    "mlp": lambda: MLPClassifier((32,), alpha=1, batch_size=64, max_iter=50, random_state=0),
}


def baseline_scores(name: str, train: Any, hot: Mask, test: Any) -> Floats:
    """A baseline's score for each title: from 0 to 1, and hot from a half. The rows of `train` are in time order."""
    if name == "svm":
        train, hot = train[-MOST_SVM_TITLES:], hot[-MOST_SVM_TITLES:]
    if hot.all() or not hot.any():
        return np.full(test.shape[0], hot.mean())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # 50 epochs are the paper's
        warnings.filterwarnings("ignore", "Got `batch_size`")
        model = BASELINES[name]().fit(train, hot)
    return np.asarray(expit(model.decision_function(test)) if name == "svm" else model.predict_proba(test)[:, 1])

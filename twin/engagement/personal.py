"""A twin for each viewer: stumps boosted from the unified model, then read as signed sensitivities."""

from itertools import pairwise

import numpy as np
import xgboost

from simulator import viewer
from simulator.arrays import Floats, Record, Records

STUMPS = {
    "objective": "count:poisson",
    "max_depth": 1,
    "eta": 0.5,
    "min_child_weight": 5,
    "lambda": 10,
    "max_bin": 16,
    "base_score": 1.0,
    "nthread": 1,
}
ROUNDS = 6
FEWEST_QUITS = 10  # below this there is nothing for a stump to split
LEAST_MULTIPLIER = 0.05
TERMS = len(viewer.SENSITIVITY.names or ())


def block_scores(slices: Records, behaviour: Record) -> tuple[Floats, Floats]:
    """Each slice's unified log hazard, and what each sensitivity multiplies there."""
    bins, starting = slices["bins"], slices["starting"]
    parts = behaviour.watching[np.arange(len(viewer.FEATURES)), bins] * ~starting[:, None]
    startup = behaviour.starting[bins[:, viewer.STALLED]] * starting
    stalls = parts[:, viewer.STALLED] + parts[:, viewer.RECENT_STALL] + parts[:, viewer.PAST_STALL]
    scores = np.column_stack(
        [np.ones(len(bins)), startup, stalls, parts[:, viewer.QUALITY], parts[:, viewer.SWITCHING]]
    )
    return parts.sum(axis=1) + startup + behaviour.start_level * starting, scores


def fit_departures(slices: Records, behaviour: Record, viewers: int, *, boost: bool) -> Floats:
    """How each viewer departs from the unified model, [viewer, term]. `slices` are sorted by viewer."""
    log_hazard, scores = block_scores(slices, behaviour)
    margin = log_hazard + np.log(slices["exposure_s"])
    information, evidence = np.zeros((viewers, TERMS, TERMS)), np.zeros((viewers, TERMS))
    for index, (first, end) in enumerate(pairwise(np.searchsorted(slices["viewer"], np.arange(viewers + 1)))):
        own, quits = scores[first:end], slices["quit"][first:end]
        lift = _lift(own, quits, margin[first:end], boost)
        expected = np.exp(margin[first:end] + lift)
        # Project the lift onto the scores. Adding what it left unexplained undoes boosting's shortfall.
        information[index] = own.T @ (own * expected[:, None])
        evidence[index] = own.T @ (expected * lift + quits - expected)
    return _shrink(information, evidence)


def _lift(scores: Floats, quits: Floats, margin: Floats, boost: bool) -> Floats:
    level = np.log((quits.sum() + 1) / (np.exp(margin).sum() + 1))
    if not boost or quits.sum() < FEWEST_QUITS:
        return np.full(len(margin), level)
    rows = xgboost.DMatrix(scores[:, 1:], quits, base_margin=margin + level, nthread=1)
    lift: Floats = xgboost.train(STUMPS, rows, ROUNDS).predict(rows, output_margin=True) - margin
    return lift


def _shrink(information: Floats, evidence: Floats) -> Floats:
    """Empirical Bayes: the spread between viewers is learned too, by expectation and maximisation."""
    spread = 0.1 * np.eye(TERMS)
    for _ in range(50):
        doubt = np.linalg.inv(information + np.linalg.inv(spread))
        departures: Floats = np.einsum("vij,vj->vi", doubt, evidence)
        # One made-up viewer's worth of the first guess keeps the spread invertible.
        spread = (departures.T @ departures + doubt.sum(axis=0) + 0.1 * np.eye(TERMS)) / (len(evidence) + 1)
    return departures


def sensitivities(departures: Floats) -> Records:
    values = departures.copy()
    values[:, 1:] = np.maximum(1 + values[:, 1:], LEAST_MULTIPLIER)
    return values.view(viewer.SENSITIVITY)[:, 0]

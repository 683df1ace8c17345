"""A twin for each viewer: stumps boosted from the unified model, then read as signed sensitivities."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import xgboost

from simulator.arrays import Floats, Record, Records
from twin.engagement.blocks import TERMS, block_scores

STUMPS = {
    "objective": "count:poisson",
    "max_depth": 1,
    "eta": 0.7,
    "max_delta_step": 0.3,
    "min_child_weight": 3,
    "lambda": 5,
    "max_bin": 16,
    "base_score": 1.0,
    "nthread": 1,
}
ROUNDS = 8
FEWEST_QUITS = 10  # below this there is nothing for a stump to split
MULTIPLIERS = (0.05, 6.0)
FIRST_SPREAD = 0.1 * np.eye(len(TERMS))
SHRINKING_STEPS = 30
ROUGH_STEPS = 4


class Evidence(NamedTuple):
    """What each viewer's own slices say of their departure from the unified model, before shrinking."""

    information: Floats  # [viewer, term, term]
    pull: Floats  # [viewer, term]


class Rows(NamedTuple):
    margin: Floats  # the log of the quits that the unified model expects
    scores: Floats
    quits: Floats
    owners: list[slice]  # each viewer's rows


def _rows(slices: Records, behaviour: Record, viewers: int) -> Rows:
    log_hazard, scores = block_scores(slices, behaviour)
    owners = [slice(*ends) for ends in pairwise(np.searchsorted(slices["viewer"], np.arange(viewers + 1)))]
    return Rows(log_hazard + np.log(slices["exposure_s"]), scores, slices["quit"].astype(float), owners)


def boost_twins(slices: Records, behaviour: Record, viewers: int) -> Evidence:
    """`slices` are sorted by viewer."""
    rows = _rows(slices, behaviour, viewers)
    lift = np.zeros(len(slices))
    for own in rows.owners:
        lift[own] = np.log((rows.quits[own].sum() + 1) / (np.exp(rows.margin[own]).sum() + 1))
        if rows.quits[own].sum() >= FEWEST_QUITS:
            data = xgboost.DMatrix(
                rows.scores[own, 1:], rows.quits[own], base_margin=rows.margin[own] + lift[own], nthread=1
            )
            lift[own] = xgboost.train(STUMPS, data, ROUNDS).predict(data, output_margin=True) - rows.margin[own]
    return _project(rows, lift)


def rough_departures(slices: Records, behaviour: Record, viewers: int) -> Floats:
    """Without the stumps, by a few short Newton steps: good enough for refitting the unified model."""
    rows, departures = _rows(slices, behaviour, viewers), np.zeros((viewers, len(TERMS)))
    for _ in range(ROUGH_STEPS):
        lift = np.einsum("st,st->s", rows.scores, departures[slices["viewer"]])
        departures += np.clip(shrink(_project(rows, lift)) - departures, -0.5, 0.5)
    return departures


def _project(rows: Rows, lift: Floats) -> Evidence:
    """Project each viewer's lift onto the block scores. Adding what it left unexplained undoes its shortfall."""
    expected = np.exp(rows.margin + lift)
    weighted, working = rows.scores * expected[:, None], expected * lift + rows.quits - expected
    return Evidence(
        np.array([rows.scores[own].T @ weighted[own] for own in rows.owners]),
        np.array([working[own] @ rows.scores[own] for own in rows.owners]),
    )


def shrink(evidence: Evidence) -> Floats:
    """Departures, [viewer, term], by empirical Bayes: their mean and spread are learned too."""
    mean, spread = np.zeros(len(TERMS)), FIRST_SPREAD
    for _ in range(SHRINKING_STEPS):
        prior = np.linalg.inv(spread)
        doubt = np.linalg.inv(evidence.information + prior)
        departures: Floats = np.einsum("vij,vj->vi", doubt, evidence.pull + prior @ mean)
        # One viewer's worth of the first guess keeps the spread invertible.
        mean = departures.sum(axis=0) / (len(departures) + 1)
        spread = ((departures - mean).T @ (departures - mean) + doubt.sum(axis=0) + FIRST_SPREAD) / (
            len(departures) + 1
        )
    departures[:, 1:] = np.clip(1 + departures[:, 1:], *MULTIPLIERS) - 1
    return departures

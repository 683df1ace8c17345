"""A twin for each viewer: stumps boosted from the unified model, then read as signed sensitivities."""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
import xgboost

from simulator.arrays import Floats, Ints
from twin.engagement.blocks import TERMS, block_scores
from twin.engagement.timelines import Sliced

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
MOST_LIFT = 2.0
VIEWERS_FOR_SPREAD = 5000


class Evidence(NamedTuple):
    """What each viewer's own slices say of their departure from the unified model, before shrinking."""

    information: Floats  # [viewer, term, term]
    pull: Floats  # [viewer, term]


def boost_twins(sample: Sliced, curves: Floats, offsets: Floats) -> Evidence:
    """Boost stumps for each viewer, and sum up what they show. `offsets` is added to each view's log hazard."""
    slices, who = sample.slices, sample.who
    log_hazard, scores = block_scores(slices, curves)
    margin = log_hazard + offsets[slices["of_view"]] + np.log(slices["exposure_s"])
    owner, quits, count = who[slices["of_view"]], slices["quit"].astype(float), int(who[-1]) + 1
    own_quits = np.bincount(owner, quits, count)
    lift = np.log((own_quits + 1) / (np.bincount(owner, np.exp(margin), count) + 1))[owner]
    starts = np.searchsorted(owner, np.arange(count + 1))
    for number in np.flatnonzero(own_quits >= FEWEST_QUITS):
        own = slice(starts[number], starts[number + 1])
        data = xgboost.DMatrix(scores[own, 1:], quits[own], base_margin=margin[own] + lift[own], nthread=1)
        lift[own] = xgboost.train(STUMPS, data, ROUNDS).predict(data, output_margin=True) - margin[own]
    weights = _view_weights(sample.occasions)[slices["of_view"]]
    return _project(scores, weights * quits, weights * np.exp(margin + lift), lift, owner, count)


def departures_from_other_views(sample: Sliced, curves: Floats, expected: Floats, before: Floats) -> Floats:
    """For each view, its viewer's departure as their other views show it: a Newton step on from `before`.

    With the view's own outcome in it, a viewer of few views would explain away the very quit that is to be explained.
    """
    slices, who, occasions = sample.slices, sample.who, sample.occasions
    scores, view = block_scores(slices, curves)[1], slices["of_view"]
    lift, weights = np.einsum("st,st->s", scores, before[view]), _view_weights(occasions)[view]
    own = _project(scores, weights * slices["quit"], weights * expected, lift, occasions[view], occasions.max() + 1)
    firsts = np.minimum.reduceat(occasions, np.flatnonzero(np.diff(who, prepend=-1)))
    whole = Evidence(*(np.add.reduceat(part, firsts) for part in own))
    stride = -(-len(firsts) // VIEWERS_FOR_SPREAD)
    mean, spread = _population(Evidence(whole.information[::stride], whole.pull[::stride]))
    others = Evidence(whole.information[who] - own.information[occasions], whole.pull[who] - own.pull[occasions])
    # What all share belongs to the curves, or the two would drift apart: small curves, and large multipliers.
    step = _posterior(others, mean, spread)[0] - mean - before
    step = _within(step, np.abs(np.einsum("st,st->s", scores, step[view])), view)
    return tempered(_clipped(before + step), scores, view)


def tempered(departures: Floats, scores: Floats, view: Ints) -> Floats:
    """The departures with their multipliers limited, or one learned on short stalls would blow up on a long one."""
    lifts = np.einsum("st,st->s", scores[:, 1:], departures[view, 1:])
    return np.column_stack([departures[:, 0], _within(departures[:, 1:], lifts, view)])


def _within(departures: Floats, lifts: Floats, view: Ints) -> Floats:
    """Each view's departures, scaled down until they lift the log hazard of none of its slices by over MOST_LIFT."""
    highest = np.full(len(departures), MOST_LIFT)
    np.maximum.at(highest, view, lifts)
    scaled: Floats = departures * (MOST_LIFT / highest[:, None])
    return scaled


def _view_weights(occasions: Ints) -> Floats:
    """Each view's weight. The replays of one session share a weight of 1, as they say no more than one view."""
    weights: Floats = 1 / np.bincount(occasions)[occasions]
    return weights


def _project(scores: Floats, quits: Floats, expected: Floats, lift: Floats, owner: Ints, count: int) -> Evidence:
    """Project each owner's lift onto the block scores. Adding what it left unexplained undoes its shortfall."""
    columns, working = np.ascontiguousarray(scores.T), expected * lift + quits - expected
    information = np.empty((count, len(TERMS), len(TERMS)))
    for a, b in combinations_with_replacement(range(len(TERMS)), 2):
        information[:, a, b] = information[:, b, a] = np.bincount(owner, columns[a] * columns[b] * expected, count)
    return Evidence(information, np.column_stack([np.bincount(owner, each * working, count) for each in columns]))


def shrink(evidence: Evidence) -> Floats:
    """Departures, [viewer, term], by empirical Bayes: their mean and spread are learned too."""
    return _clipped(_posterior(evidence, *_population(evidence))[0])


def _population(evidence: Evidence) -> tuple[Floats, Floats]:
    """The mean and the covariance of the viewers' departures, by expectation maximisation."""
    mean, spread, count = np.zeros(len(TERMS)), FIRST_SPREAD, len(evidence.pull) + 1
    for _ in range(SHRINKING_STEPS):
        departures, doubt = _posterior(evidence, mean, spread)
        # One viewer's worth of the first guess keeps the spread invertible.
        mean = departures.sum(axis=0) / count
        spread = ((departures - mean).T @ (departures - mean) + doubt.sum(axis=0) + FIRST_SPREAD) / count
    return mean, spread


def _posterior(evidence: Evidence, mean: Floats, spread: Floats) -> tuple[Floats, Floats]:
    prior = np.linalg.inv(spread)
    doubt = np.linalg.inv(evidence.information + prior)
    return np.einsum("vij,vj->vi", doubt, evidence.pull + prior @ mean), doubt


def _clipped(departures: Floats) -> Floats:
    departures[:, 1:] = np.clip(1 + departures[:, 1:], *MULTIPLIERS) - 1
    return departures

"""How far the effect of a change may lie from the curves that a log shows, and what the log's arms say of that.

The two differ because the model has the wrong form, and because poor playback goes with low interest. The difference,
or discrepancy, gets a normal prior. Where the log is a randomised trial, each arm's quits test it in the directions in
which the arms differ. In all other directions the prior stays, as an error.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simulator import viewer
from simulator.arrays import Floats
from twin.engagement.blocks import BLOCKS, CURVE_CELLS, CURVES
from twin.engagement.circumstances import NETWORK_CELL, PHASES
from twin.engagement.errors import DRAWS, draw_errors, scalings
from twin.engagement.slices import PLACE_STEPS
from twin.engagement.unified import FEWEST_QUITS, Unified

# All these are standard deviations. Those of the model's form are shares: of each fitted curve, of each block of
# curves, and of the expected size of each block's smooth shapes.
CURVE_SHARE, BLOCK_SHARE = 0.15, 0.1
SHAPE_SHARES = {"startup": 0.025, "stalls": 0.1, "quality": 0.05, "switches": 0.1}
UNMEASURED_SHAPE_SHARE = 0.35  # instead, without throughput: the network may then explain much of any curve
# A view's throughput is a noisy measure of its network, and depends a little on how long the view lasted. So the
# network's effect is off by a share of itself, and by some log hazard for each factor of e in throughput.
NETWORK_SHARE, NETWORK_FLOOR = 0.5, 0.05
CORRECTION_SHARE = 0.5  # curves that the arms had to correct are in doubt, by this share of the correction

KINK, RARE_RUNG = 0.025, 0.002  # a log hazard, and a share of the log's time
TROUBLES, CALM = (viewer.SWITCHING, viewer.RECENT_STALL), 0.1  # playback is calm while their sum is below this
USUAL_REGIME_SQUARES = 2.5  # the mean squared z-score of the regimes' gap that the shares above already allow for
CHANCE_SQUARES = 1.5  # the mean squared z-score that the phases of some ten arms seldom pass by chance


class Effects(NamedTuple):
    curves: Floats  # what a change does to the average view
    errors: Floats


def effects_of_change(unified: Unified) -> Effects:
    gradient, information, sizes = unified.gradient(), unified.information(), np.sqrt(unified.spreads)
    shapes, weights = unified.shapes * sizes[:, None], unified.weights / sizes  # so each prior is a standard normal
    sampling = np.linalg.inv(shapes @ information @ shapes.T + np.eye(len(shapes))).astype(np.float64)
    with_network = (shapes[:, NETWORK_CELL] @ sampling) @ shapes  # each cell's covariance with the network's effect
    ways = _discrepancies(unified, with_network[:CURVE_CELLS] / with_network[NETWORK_CELL])

    # Within an arm the curves hold as logged, and the arm as a whole is off by its mean discrepancy.
    arms, by_arm = unified.circumstances.spans["policy"], np.zeros((len(ways), len(gradient)))
    by_arm[:, arms] = ways @ _arm_contrasts(information, arms).T
    joint = np.vstack([shapes, by_arm])
    doubt = np.linalg.inv(joint @ information @ joint.T + np.eye(len(joint)))
    move = doubt @ (joint @ gradient - np.append(weights, np.zeros(len(ways))))

    logged = unified.for_average_view(shapes)
    causal, correction = np.vstack([logged, ways]), (move[len(shapes) :] @ ways).reshape(CURVES)
    form = [
        _root(doubt - np.pad(sampling, (0, len(ways)))) @ causal,
        CORRECTION_SHARE * scalings(correction, BLOCKS.values()),
    ]
    regimes = _regime_refits(unified, shapes, sampling) @ logged
    misfit = _misfit(gradient[arms], information.diagonal()[arms])
    by_source = (
        _sampling_ways(unified, shapes, sampling) @ logged,
        np.vstack([misfit * np.vstack(form), regimes, _kinks(unified.logged_s)]),
    )
    return Effects(
        (unified.for_average_view(unified.heights) + move @ causal).reshape(CURVES),
        np.array([draw_errors(each, seed) for seed, each in enumerate(by_source)]),
    )


def _sampling_ways(unified: Unified, shapes: Floats, sampling: Floats) -> Floats:
    """Sampling errors of the shapes' weights, from the prior and from how parts of the log differ: [way, shape].

    The replays of one session stay in one part.
    """
    part = unified.sample.occasions[unified.sample.slices["of_view"]] % DRAWS
    order = np.argsort(part.astype(np.uint16), kind="stable")
    parts = np.split(order, np.bincount(part, minlength=DRAWS).cumsum()[:-1])
    pulls = np.array([shapes @ unified.gradient(rows) for rows in parts])
    return np.vstack([pulls - pulls.mean(axis=0), np.eye(len(shapes))]) @ sampling


def _regime_refits(unified: Unified, shapes: Floats, sampling: Floats) -> Floats:
    """How the shapes' weights move if calm and troubled playback each get their own, beyond chance: [regime, shape].

    A poor picture may drive away only those whom switches or stalls have tried already. A sum of curves misses that.
    """
    slices, values = unified.sample.slices, viewer.bin_values()
    trouble = sum(values[each][slices["places"][:, each] // PLACE_STEPS] for each in TROUBLES)
    calm = np.flatnonzero((trouble < CALM) & ~slices["stalled"])
    pull, within = shapes @ unified.gradient(calm), shapes @ unified.information(calm) @ shapes.T
    doubt = np.linalg.inv(within - within @ sampling @ within + np.eye(len(shapes)))
    gap, by_chance = doubt @ pull, USUAL_REGIME_SQUARES * (len(shapes) - doubt.trace())
    shared = sampling @ within @ gap
    moves: Floats = np.array([gap - shared, shared]) * np.sqrt(max(1 - by_chance / (pull @ gap + 1e-9), 0))
    return moves


def _kinks(logged_s: Floats) -> Floats:
    """A way to be off in each gap between the logged rungs, where the picture may stop mattering: [way, cell]."""
    is_seen = logged_s[viewer.QUALITY] >= RARE_RUNG * logged_s[viewer.QUALITY].sum()
    gaps = np.cumsum(is_seen)
    ways = np.zeros((gaps[-1] + 1, *CURVES))
    ways[gaps, viewer.QUALITY, np.arange(viewer.BINS)] = KINK * ~is_seen
    return ways.reshape(len(ways), -1)


def _misfit(surprises: Floats, expected: Floats) -> float:
    """How many times worse than chance allows the curves predict the arms' quits; at least 1."""
    counts = expected > FEWEST_QUITS
    squares = surprises[counts] ** 2 / expected[counts]
    return max(float(squares.sum()) / max(len(squares), 1) / CHANCE_SQUARES, 1.0)


def _discrepancies(unified: Unified, per_network_effect: Floats) -> Floats:
    """Independent ways in which the curves may be off, each one standard deviation large: [way, cell]."""
    shares = {feature: SHAPE_SHARES[block] for block, features in BLOCKS.items() for feature in features}
    if not unified.circumstances.has_network:
        shares = dict.fromkeys(shares, UNMEASURED_SHAPE_SHARE)
    return np.vstack(
        [
            CURVE_SHARE * scalings(unified.curves, [[feature] for feature in shares]),
            BLOCK_SHARE * scalings(unified.curves, BLOCKS.values()),
            *(shares[feature] * cells for feature, cells, _ in unified.smooth_shapes if feature in shares),
            np.hypot(NETWORK_SHARE * unified.heights[NETWORK_CELL], NETWORK_FLOOR) * per_network_effect,
        ]
    )


def _arm_contrasts(information: Floats, arms: slice) -> Floats:
    """For each arm in each phase, the mean weight of each point of the curves, less that of all arms: [arm, cell]."""
    sums = information[arms, :CURVE_CELLS].reshape(-1, PHASES, CURVE_CELLS)
    quits = information.diagonal()[arms].reshape(-1, PHASES, 1) + 1e-12
    contrasts: Floats = (sums / quits - sums.sum(axis=0) / quits.sum(axis=0)).reshape(-1, CURVE_CELLS)
    return contrasts


def _root(covariance: NDArray[np.floating]) -> Floats:
    """Independent ways to be off that add up to this covariance."""
    variances, directions = np.linalg.eigh(covariance)
    ways: Floats = np.sqrt(variances.clip(0))[:, None] * directions.T
    return ways

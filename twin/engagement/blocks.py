"""Sums over slices: their hazard, split into the blocks that a viewer's sensitivities scale, and its derivatives.

A `cell` is one point of one curve. The curves' cells are numbered in order, and those of the circumstances follow.
"""

import math

import numpy as np

from simulator import viewer
from simulator.arrays import Floats, Ints, Record, Records
from simulator.jit import compiled, entry, unsigned
from twin.engagement.slices import PLACE_STEPS

TERMS = viewer.SENSITIVITY.names or ()
AVERAGE = np.array([0.0, 1, 1, 1, 1])
BLOCKS = {
    "startup": [viewer.STARTING],
    "stalls": [viewer.STALLED, viewer.STALLED_ELAPSED, viewer.RECENT_STALL, viewer.PAST_STALL],
    "quality": [viewer.QUALITY, viewer.OPENING_QUALITY, viewer.STALLED_QUALITY, viewer.RECENT_BLUR, viewer.PAST_BLUR],
    "switches": [viewer.SWITCHING, viewer.OPENING_SWITCHING, viewer.PAST_SWITCHING],
}
LEVELS = [viewer.LENGTH, viewer.STARTING_LENGTH]  # one of these counts in every slice
CURVES = (len(viewer.FEATURES), viewer.BINS)
CURVE_COUNT, CURVE_CELLS = CURVES[0], CURVES[0] * CURVES[1]
TERM_OF = np.zeros(CURVE_COUNT, np.int64)  # that scales each curve; 0 for one that none does
for _term, _features in BLOCKS.items():
    TERM_OF[_features] = TERMS.index(_term)


def block_scores(slices: Records, curves: Floats) -> tuple[Floats, Floats]:
    """Each slice's log hazard for the average viewer, and what each of TERMS multiplies there."""
    scores = np.zeros((len(slices), len(TERMS)))
    _add_curves(slices, np.ascontiguousarray(curves), scores)
    log_hazard = scores @ np.ones(len(TERMS))
    scores[:, 0] = 1
    return log_hazard, scores


def expected_quits(slices: Records, curves: Floats, departures: Floats) -> Floats:
    """The quits expected in each slice. `departures` is [view, term]: each sensitivity less the average viewer's."""
    expected = np.empty(len(slices))
    _expect(slices, np.ascontiguousarray(curves), np.ascontiguousarray(departures), expected)
    return expected


def by_bin(slices: Records, amounts: Floats, departures: Floats | None = None) -> Floats:
    """An amount for each slice, summed for each point of each curve: [feature, bin].

    With `departures`, each amount is scaled as its viewer's sensitivity scales that curve.
    """
    if departures is None:
        departures = np.zeros((slices["of_view"].max(initial=0) + 1, len(TERMS)))
    sums = np.zeros(CURVES)
    _add_by_bin(slices, np.ascontiguousarray(amounts, np.float64), np.ascontiguousarray(departures), sums)
    return sums


def information_by_cell(
    slices: Records, expected: Floats, departures: Floats, cells: Ints, values: Floats, count: int
) -> Floats:
    """Fisher's information on all `count` cells.

    Beside its curves, each slice has `values` in some further `cells`, both [slice, circumstance] and in rising order.
    """
    lower, room = np.zeros((count, count)), 2 * CURVE_COUNT + cells.shape[1]
    _add_information(slices, expected, departures, cells, values, np.zeros(room, np.uint32), np.zeros(room), lower)
    return lower + np.tril(lower, -1).T


def as_departures(sensitivities: Records) -> Floats:
    departures: Floats = sensitivities.view(np.float64).reshape(-1, len(TERMS)) - AVERAGE
    return departures


@compiled
def _counting(row: Record) -> range:
    """The curves that count in a slice."""
    if row.starting:
        return range(viewer.STARTING, CURVE_COUNT)
    return range(viewer.STARTING if row.stalled else viewer.STALLED)


@compiled
def _points(row: Record, feature: int) -> tuple[int, float, float]:
    """The point of a curve below a slice's place, its weight there, and the next point's."""
    low, above = divmod(unsigned(row.places[feature]), unsigned(PLACE_STEPS))
    weight = 1.0
    if feature == viewer.OPENING_QUALITY or feature == viewer.OPENING_SWITCHING:
        weight = viewer.OPENING_SHARES[round(row.places[viewer.ELAPSED] / PLACE_STEPS)]
    return unsigned(low), weight - weight * above / PLACE_STEPS, weight * above / PLACE_STEPS


@entry()
def _add_curves(slices: Records, curves: Floats, scores: Floats) -> None:
    for index, row in enumerate(slices):
        for feature in _counting(row):
            low, below, above = _points(row, feature)
            scores[index, TERM_OF[feature]] += below * curves[feature, low] + above * curves[feature, low + 1]


@compiled
def _scale(departures: Floats, row: Record, feature: int) -> float:
    scale: float = 1 + departures[unsigned(row.of_view), TERM_OF[feature]] if TERM_OF[feature] else 1.0
    return scale


@entry()
def _expect(slices: Records, curves: Floats, departures: Floats, expected: Floats) -> None:
    for index, row in enumerate(slices):
        log_hazard = departures[row.of_view, 0]
        for feature in _counting(row):
            low, below, above = _points(row, feature)
            height = below * curves[feature, low] + above * curves[feature, low + 1]
            log_hazard += _scale(departures, row, feature) * height
        expected[index] = row.exposure_s * math.exp(log_hazard)


@entry()
def _add_by_bin(slices: Records, amounts: Floats, departures: Floats, sums: Floats) -> None:
    for index, row in enumerate(slices):
        for feature in _counting(row):
            low, below, above = _points(row, feature)
            amount = _scale(departures, row, feature) * amounts[index]
            sums[feature, low] += below * amount
            sums[feature, low + 1] += above * amount


@entry()
def _add_information(
    slices: Records,
    expected: Floats,
    departures: Floats,
    cells: Ints,
    values: Floats,
    met: Ints,
    weights: Floats,
    lower: Floats,
) -> None:
    for index, row in enumerate(slices):
        count = 0
        for feature in _counting(row):
            low, below, above = _points(row, feature)
            scale = _scale(departures, row, feature)
            met[count], weights[count] = feature * viewer.BINS + low, scale * below
            met[count + 1], weights[count + 1] = met[count] + 1, scale * above
            count += 1 + (above > 0)
        for column in range(cells.shape[1]):
            met[count], weights[count] = cells[index, column], values[index, column]
            count += 1
        for one in range(count):
            line, amount = lower[met[one]], weights[one] * expected[index]
            for other in range(one + 1):
                line[met[unsigned(other)]] += amount * weights[unsigned(other)]

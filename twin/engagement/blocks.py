"""The hazard of slices, split into the blocks that a viewer's sensitivities scale."""

import numpy as np

from simulator import viewer
from simulator.arrays import Floats, Record, Records

TERMS = viewer.SENSITIVITY.names or ()
AVERAGE = np.array([0.0, 1, 1, 1, 1])
BLOCKS = {
    "stalls": [viewer.STALLED, viewer.RECENT_STALL, viewer.PAST_STALL],
    "quality": [viewer.QUALITY, viewer.PAST_QUALITY],
    "switches": [viewer.SWITCHING],
}
STARTING = len(viewer.FEATURES)  # in a stack of tables, the row after the features


def block_scores(slices: Records, behaviour: Record) -> tuple[Floats, Floats]:
    """Each slice's unified log hazard, and what each of TERMS multiplies there."""
    bins, starting = slices["bins"], slices["starting"]
    parts = np.array([table.take(column) for table, column in zip(behaviour.watching, bins.T, strict=True)]) * ~starting
    startup = behaviour.starting[bins[:, viewer.STALLED]] * starting
    scores = [np.ones(len(bins)), startup, *(parts[features].sum(axis=0) for features in BLOCKS.values())]
    return parts.sum(axis=0) + startup + behaviour.start_level * starting, np.column_stack(scores)


def expected_quits(slices: Records, behaviour: Record, departures: Floats) -> Floats:
    """`departures` is [viewer, term]: each sensitivity less the unified model's."""
    log_hazard, scores = block_scores(slices, behaviour)
    expected: Floats = slices["exposure_s"] * np.exp(log_hazard + (scores * departures[slices["viewer"]]).sum(axis=1))
    return expected


def by_bin(slices: Records, weights: Floats) -> Floats:
    """Weights summed for each cell of the stacked tables, [feature or STARTING, bin]."""
    bins, starting = slices["bins"], slices["starting"]
    watching = [np.bincount(column, weights * ~starting, viewer.BINS) for column in bins.T]
    return np.array([*watching, np.bincount(bins[:, viewer.STALLED], weights * starting, viewer.BINS)], np.float64)


def stacked(behaviour: Record) -> Floats:
    return np.vstack([behaviour.watching, behaviour.starting + behaviour.start_level])


def as_departures(sensitivities: Records) -> Floats:
    departures: Floats = sensitivities.view(np.float64).reshape(len(sensitivities), -1) - AVERAGE
    return departures

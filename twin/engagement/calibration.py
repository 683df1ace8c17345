"""How well the hazard predicts views that it has not seen."""

from typing import Any

import numpy as np

from simulator import viewer
from simulator.arrays import Floats
from twin.engagement.blocks import expected_quits
from twin.engagement.timelines import Sliced

GROUPS = 10


def calibrate(held_out: Sliced, curves: Floats, departures: Floats) -> dict[str, Any]:
    """Quits by level of predicted hazard, and retention along the video. `departures` is [view, term]."""
    views, slices = held_out.views, held_out.slices
    if not len(slices):
        return {}
    expected = expected_quits(slices, curves, departures)
    order = np.argsort(expected / slices["exposure_s"], kind="stable")
    group = np.minimum(GROUPS * expected[order].cumsum() / expected.sum(), GROUPS - 1).astype(int)
    minutes = np.maximum(np.bincount(group, slices["exposure_s"][order]) / 60, 1e-9)

    # Step 0 is start-up. A view is at risk in every step up to the one in which its log ends.
    tick_s = slices["furthest_s"] // viewer.TICK_S * viewer.TICK_S  # a slice that ends in a quit stays with its like
    shares = tick_s / views["length_s"].to_numpy()[slices["of_view"]]
    step = np.where(slices["starting"], 0, 1 + np.minimum(shares * viewer.BINS, viewer.BINS - 1)).astype(int)
    last_step = np.zeros(len(views), int)
    np.maximum.at(last_step, slices["of_view"], step)
    last_step[(views["ending"] == "finished").to_numpy()] = viewer.BINS
    at_risk = np.bincount(last_step, minlength=viewer.BINS + 1)[::-1].cumsum()[::-1]

    def retention(quits: Floats) -> list[float]:
        leaving = np.bincount(step, quits, viewer.BINS + 1) / np.maximum(at_risk, 1)
        return list(np.cumprod(np.maximum(1 - leaving, 0)).tolist())

    sides = {"predicted": expected, "observed": slices["quit"].astype(float)}
    return {
        "views": len(views),
        "quits_per_minute": {
            side: (np.bincount(group, quits[order]) / minutes).tolist() for side, quits in sides.items()
        },
        "retention": {side: retention(quits) for side, quits in sides.items()},
    }

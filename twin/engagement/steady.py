"""Pictures that a log seldom shows held steady.

Adaptive players reach their low rungs by switching, so a log may never tell a poor picture from the switches that came
with it. A cap on the ladder then asks about playback that the log hardly has, though it has each feature alone.
"""

import numpy as np
from numpy.typing import NDArray

from simulator import viewer
from simulator.arrays import Floats, Records
from simulator.qoe import BASE_KBPS
from twin.engagement.blocks import by_bin
from twin.engagement.slices import PLACE_STEPS

MOST_SWITCHING = 0.4  # remembered in steady playback: about one step between rungs in the last two minutes
ENOUGH_SHARE = 0.1  # of a log's time, spent steadily on a picture or a poorer one, for its effect to count as seen


def is_steady(slices: Records) -> NDArray[np.bool_]:
    switching = viewer.bin_values()[viewer.PAST_SWITCHING][slices["places"][:, viewer.PAST_SWITCHING] // PLACE_STEPS]
    steady: NDArray[np.bool_] = (switching < MOST_SWITCHING) & ~slices["starting"]
    return steady


def steady_effects(curves: Floats) -> Floats:
    """What each picture adds to the log hazard once it has been held for so long that the memories of blur match it."""
    values = viewer.bin_values()
    blur = np.sqrt(BASE_KBPS / values[viewer.QUALITY])
    remembered = sum(np.interp(blur, values[each], curves[each]) for each in (viewer.RECENT_BLUR, viewer.PAST_BLUR))
    return np.asarray(curves[viewer.QUALITY] + remembered)


def steady_errors(slices: Records, curves: Floats) -> Floats:
    """The error in the log hazard of steady playback, by picture: its whole fitted effect where the log has none."""
    logged_s, steady_s = (
        by_bin(slices, slices["exposure_s"] * each)[viewer.QUALITY] for each in (1, is_steady(slices))
    )
    effects = steady_effects(curves)
    unseen = 1 - steady_s.cumsum() / (ENOUGH_SHARE * logged_s.sum())
    errors: Floats = unseen.clip(0) * (effects - np.average(effects, weights=logged_s))
    return errors

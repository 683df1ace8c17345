"""How far the twins can be trusted with a run, judged from a sample of its sessions."""

from typing import NamedTuple

import numpy as np

from simulator import viewer
from simulator.arrays import Floats, Records
from simulator.picture import H264
from twin.engagement.blocks import BLOCKS, as_departures, by_bin, expected_quits
from twin.engagement.errors import FORM, draw_errors, scalings, unit_draws
from twin.engagement.model import Twins
from twin.engagement.slices import PLACE_STEPS, VIEW, slice_views
from twin.engagement.steady import is_steady
from twin.experiment.judging.metrics import PICTURE
from twin.experiment.judging.tally import Tally
from twin.experiment.world.plans import is_followed
from twin.experiment.world.setup import Setup
from twin.experiment.world.simulate import Played

EFFECT_METRICS = {
    "startup": "startup_s",
    "stalls": "stall_ratio",
    "quality": PICTURE,
    "switches": "switches_per_minute",
}
RANGES = {
    "startup": ("start-up delays", [viewer.STARTING]),
    "stalls": ("stalls", [viewer.STALLED, viewer.PAST_STALL]),
    "quality": ("bitrates", [viewer.QUALITY]),
    "length": ("video lengths", [viewer.LENGTH]),
}
RARE = 0.0005  # the share of a log at either end that does not count as covered
MARGIN_BINS = 1
WARN_SHARE, UNKNOWN_SHARE = 0.02, 0.25  # of a run's viewing time, outside what the log covered
UNLIKE_SHARE = 0.3  # of the effect of quality: its error where the log's pictures are not known
# The twins forget a start-up at the first frame. Viewers may not: the error in the opening's log hazard, for each
# unit of ln(1 + start-up in seconds).
LINGERING = 0.05


class Trust(NamedTuple):
    errors: Floats  # [source, draw]: the error in engagement that comes from the twins'
    unidentified: set[str]  # metrics whose effect on engagement they cannot judge here
    notes: list[str]


def follow(setup: Setup, twins: Twins, played: Played, stretches: Records) -> Tally:
    """For each point of the hazard's curves: the time spent in it, and the watching lost if its hazard rose.

    A viewer who leaves at some moment loses what they in fact went on to watch, so no replay is needed.
    """
    chosen = is_followed(setup, played.plans["session"])
    plans, furthest_s = played.plans[chosen], played.outcomes["furthest_s"][chosen]
    views = np.zeros(len(plans), VIEW)
    views["duration_s"] = setup.catalogue.titles["duration_s"][plans["title"]]
    stretches = stretches[np.isin(stretches["session"], plans["session"])]
    stretches = stretches.take(np.argsort(stretches["session"], kind="stable"))
    stretches["session"] = np.searchsorted(plans["session"], stretches["session"])
    slices = slice_views(views, stretches, twins.behaviour)
    view, behaviour = slices["of_view"], twins.behaviour
    viewers = plans["viewers"][view]
    at_stake = viewers * (furthest_s[view] - slices["furthest_s"]) / views["duration_s"][view]
    departures = as_departures(twins.sensitivities[plans["viewer"]])
    departures[:, 0] += behaviour.per_network_level * plans["network_level"] + behaviour.per_whim * plans["whim"]
    expected = expected_quits(slices, behaviour.curves, departures)
    opening = viewer.OPENING_SHARES[slices["places"][:, viewer.ELAPSED] // PLACE_STEPS] * ~slices["starting"]
    waited = np.log1p(played.outcomes["startup_s"][chosen])[view]
    steady = twins.steady_errors[slices["places"][:, viewer.QUALITY] // PLACE_STEPS] * is_steady(slices)
    return {
        "lost_beside_curves": np.array([LINGERING * opening * waited, steady]) @ (expected * at_stake),
        "followed": np.array([plans["viewers"].sum()]),
        "lost": by_bin(slices, expected * at_stake, departures),
        "spent_s": by_bin(slices, viewers * slices["exposure_s"]),
    }


def judge(setup: Setup, twins: Twins, tally: Tally) -> Trust:
    unidentified, notes = list(twins.about["blind"]), list(twins.about["doubts"])
    for effect, (label, features) in RANGES.items():
        if effect in twins.about["blind"]:
            continue
        share = max(_outside(twins.logged_s[feature], tally["spent_s"][feature]) for feature in features)
        if share > WARN_SHARE:
            notes.append(
                f"Some {label} in this run lie outside what the twins' log covered, so engagement is extrapolated."
            )
        if share > UNKNOWN_SHARE:
            unidentified.append(effect)
    errors = twins.errors.copy()
    if setup.catalogue.judged_by != H264 and not twins.about["knows_pictures"]:
        errors[FORM] += draw_errors(UNLIKE_SHARE * scalings(twins.behaviour.curves, [BLOCKS["quality"]]), seed=2)
        notes.append(
            "The twins' log has bitrates and no picture quality, so its video is taken to look like typical H.264. "
            "Intervals on engagement allow for that."
        )
    errors = np.tensordot(errors, tally["lost"])
    errors[FORM] += unit_draws(2, seed=3) @ tally["lost_beside_curves"]
    errors /= -max(tally["followed"][0], 1)
    return Trust(errors, {EFFECT_METRICS[effect] for effect in unidentified if effect in EFFECT_METRICS}, notes)


def _outside(logged_s: Floats, spent_s: Floats) -> float:
    low, high = np.searchsorted(logged_s.cumsum() / logged_s.sum(), [RARE, 1 - RARE])
    inside_s = spent_s[max(low - MARGIN_BINS, 0) : high + MARGIN_BINS + 1].sum()
    return float(1 - inside_s / spent_s.sum()) if spent_s.any() else 0.0

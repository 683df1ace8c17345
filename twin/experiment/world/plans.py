"""What chance decides about each session. It follows from the seed and the session's number alone."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simulator.arrays import Floats, Ints, Records
from simulator.session import PLAN
from twin.experiment.world.setup import Setup

SESSIONS, UPLOADS, VIEWS, EVENTS, REGIONS = range(5)  # independent random streams
DRAWS = 10
SAMPLED_SESSIONS = 3000


def stream(seed: int, replication: int, purpose: int, skip: int = 0) -> np.random.Generator:
    return np.random.Generator(np.random.PCG64([seed, replication, purpose]).advance(skip))


def draw_plans(
    setup: Setup, activity: Floats, replication: int, first: int, count: int, known: Mapping[str, Any] | None = None
) -> Records:
    """Sessions `first` to `first + count`, as if independent, on whole links.

    `activity` weighs the viewers. The fields in `known` are not left to chance.
    """
    scenario, networks, titles = setup.scenario, setup.networks, setup.catalogue.titles
    draws = stream(scenario.seed, replication, SESSIONS, first * DRAWS).random((count, DRAWS))
    trace, offset, title, viewer, device, edge, patience, tolerance, join, seeks = draws.T
    plans = np.zeros(count, PLAN)
    plans["session"] = np.arange(first, first + count)
    link, slot = np.divmod(plans["session"], scenario.network.players_per_link)
    if scenario.sessions == "each-trace":
        plans["network"], plans["title"] = np.divmod(link, len(titles))
    else:
        leader = np.arange(count) - slot
        plans["network"] = _pick(networks.weights, trace[leader])
        plans["offset_s"] = offset[leader] * networks.lengths_s[plans["network"]]
        plans["title"] = title * len(titles)
    plans["start_s"] = slot * scenario.network.stagger_s
    plans["offset_s"] += plans["start_s"]
    plans["video"] = plans["title"]
    plans["viewer"] = _pick(activity, viewer)
    plans["edge"] = edge * ((scenario.cdn and scenario.cdn.edges) or 0)
    plans["patience"] = -np.log1p(-patience) + 1e-300
    plans["tolerance"] = np.sqrt(-np.log1p(-tolerance))  # Weibull, so that few leave at the first annoyance
    if devices := scenario.viewers.devices.values():
        plans["device"] = _pick(np.array([each.share for each in devices]), device)
    for name, values in (known or {}).items():
        plans[name] = values
    plans["max_kbps"] = np.array([each.max_kbps or np.inf for each in devices] or [np.inf])[plans["device"]]
    model = setup.viewer_model
    if model.plan:
        model.plan(plans, tolerance, scenario.viewers, networks)  # none that needs a draw also has a tolerance
    plans["logged"] = setup.logs_all or (model.timelines == "sample" and is_sampled(setup, plans["session"]))
    if setup.spotlight:
        plans["logged"] = np.isin(plans["session"], setup.spotlight)
    plans["seek_seed"] = 1 + seeks * (2**31 - 2)
    if scenario.live:
        first_segment_s = np.minimum(titles["segment_s"], titles["duration_s"])[plans["title"]]
        plans["join_s"] = join * first_segment_s if scenario.live.join_s is None else scenario.live.join_s
    return plans


def is_sampled(setup: Setup, sessions: Ints) -> NDArray[np.bool_]:
    """A few thousand sessions are followed closely, to see how far the twins can be trusted with them."""
    step = max(setup.sessions * (setup.scenario.replications or 1) // SAMPLED_SESSIONS, 1)
    sampled: NDArray[np.bool_] = sessions % step == 0
    return sampled


def _pick(weights: Floats, uniform: Floats) -> Ints:
    if weights.min() == weights.max():
        return (uniform * len(weights)).astype(np.int64)
    return np.searchsorted(np.cumsum(weights)[:-1] / weights.sum(), uniform, side="right")

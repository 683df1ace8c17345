"""What chance decides about each session. It follows from the seed and the session's number alone."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simulator.arrays import Floats, Ints, Records
from simulator.session import PLAN
from twin.experiment.world.providers import region_shares
from twin.experiment.world.setup import Setup

SESSIONS, UPLOADS, VIEWS, EVENTS, REGIONS = range(5)  # independent random streams
PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29)  # one for each of a session's draws
DRAWS = len(PRIMES)
FOLLOWED_SESSIONS = 3000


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
    if known and (is_weighted := known.get("viewers", np.ones(0)) > 1).any():
        draws[is_weighted] = _spread_evenly(stream(scenario.seed, replication, SESSIONS), first, count)[is_weighted]
    trace, offset, title, viewer, device, edge, patience, tolerance, join, seeks = draws.T
    plans = np.zeros(count, PLAN)
    plans["session"] = np.arange(first, first + count)
    link, slot = np.divmod(plans["session"], scenario.network.players_per_link)
    if scenario.sessions == "each-trace":
        plans["network"], plans["title"] = np.divmod(link, len(titles))
    else:
        leader = np.arange(count) - slot
        plans["network"] = pick(networks.weights, trace[leader])
        plans["offset_s"] = offset[leader] * networks.lengths_s[plans["network"]]
        plans["title"] = title * setup.catalogue.on_demand
    plans["start_s"] = slot * scenario.network.stagger_s
    plans["offset_s"] += plans["start_s"]
    plans["video"] = plans["title"]
    plans["viewer"] = pick(activity, viewer)
    plans["edge"] = pick(region_shares(scenario.cdn, setup.demand), edge)
    plans["viewers"] = plans["videos"] = 1
    plans["patience"] = -np.log1p(-patience) + 1e-300
    plans["tolerance"] = np.sqrt(-np.log1p(-tolerance))  # Weibull, so that few leave at the first annoyance
    if devices := scenario.viewers.devices.values():
        plans["device"] = pick(np.array([each.share for each in devices]), device)
    for name, values in (known or {}).items():
        plans[name] = values
    plans["player"] = plans["device"]
    plans["max_kbps"] = np.array([each.max_kbps or np.inf for each in devices] or [np.inf])[plans["device"]]
    model = setup.viewer_model
    if model.plan:
        model.plan(plans, tolerance, scenario.viewers, networks)  # none that needs a draw also has a tolerance
    plans["logged"] = setup.logs_all or (model.timelines == "sample" and is_followed(setup, plans["session"]))
    if setup.spotlight:
        plans["logged"] = np.isin(plans["session"], setup.spotlight)
    plans["seek_seed"] = 1 + seeks * (2**31 - 2)
    if setup.catalogue.streams:
        _join_streams(setup, plans, join)
    elif scenario.live:
        first_segment_s = np.minimum(titles["segment_s"], titles["duration_s"])[plans["title"]]
        plans["join_s"] = join * first_segment_s if scenario.live.join_s is None else scenario.live.join_s
    return plans


def _spread_evenly(rng: np.random.Generator, first: int, count: int) -> Floats:
    """Uniform draws from a shifted Kronecker sequence, with which a sample is nearly as smooth as the whole."""
    draws: Floats = (rng.random(DRAWS) + np.outer(np.arange(first, first + count), np.sqrt(PRIMES) % 1)) % 1
    return draws


def _join_streams(setup: Setup, plans: Records, uniform: Floats) -> None:
    """Start the viewers of live events at their target latency, behind the one clock of their stream.

    A player of whole segments learns of each from a playlist, which it reloads in a rhythm of its own.
    """
    assert setup.demand
    rows, catalogue = np.flatnonzero(setup.is_live(plans)), setup.catalogue
    lives = [live for each in setup.players if (live := each.scenario.live)]
    player = plans["device"][rows] % len(lives)
    latencies_s, is_whole = (
        np.array([live.target_latency_s for live in lives]),
        np.array([not live.chunk_s for live in lives]),
    )
    titles = catalogue.titles[plans["title"][rows]]
    opens_s = np.array([setup.demand.time_s(each.day) for each in setup.demand.streams])
    encoded_s = (
        plans["start_s"][rows]
        - opens_s[plans["title"][rows] - catalogue.on_demand]
        + latencies_s.max()
        + titles["segment_s"]
    )
    plans["lag_s"][rows] = uniform[rows] * titles["segment_s"] * is_whole[player]
    last_s = titles["duration_s"] - titles["segment_s"]
    plans["join_s"][rows] = np.minimum(encoded_s - latencies_s[player] - plans["lag_s"][rows], last_s)
    plans["player"][rows] += max(len(setup.scenario.viewers.devices), 1)


def is_followed(setup: Setup, sessions: Ints) -> NDArray[np.bool_]:
    """A few thousand sessions are followed closely, to see how far the twins can be trusted with them."""
    step = max(setup.sessions * (setup.scenario.replications or 1) // FOLLOWED_SESSIONS, 1)
    sampled: NDArray[np.bool_] = sessions % step == 0
    return sampled


def pick(weights: Floats, uniform: Floats) -> Ints:
    """An index for each draw, by these weights."""
    if weights.min() == weights.max():
        return (uniform * len(weights)).astype(np.int64)
    return np.searchsorted(np.cumsum(weights)[:-1] / weights.sum(), uniform, side="right")

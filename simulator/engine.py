"""Runs sessions that no cache couples: one after another, or in groups that share a bottleneck."""

import math

import numpy as np

from simulator import download as transfer
from simulator import player
from simulator.arrays import Ints, Record, Records
from simulator.jit import compiled, entry, prefetch
from simulator.journal import Journal
from simulator.session import DONE, OUTCOME, RECEIVE, SESSION, World

PLAY_OUT_STEP_S = 3600.0  # a player that has fetched everything has no wake of its own


def play(world: World, plans: Records, journal: Journal, group_size: int = 1) -> Records:
    """The outcome of each plan. Each run of `group_size` plans shares one link."""
    outcomes, order = np.zeros(len(plans), OUTCOME), np.arange(len(plans))
    if group_size == 1:
        # Sessions that start near each other on a trace play alike, so the processor's caches and guesses serve the
        # next one too. Those in the journal keep their order.
        places = plans["network"] + plans["offset_s"] / (plans["offset_s"].max(initial=0) + 1)
        order = np.argsort(np.where(plans["logged"], order - len(plans), places))
    sessions, memories = new_slots(world, group_size)
    _play_groups(world, journal, plans, order, outcomes, sessions, memories, np.zeros(1, SESSION))
    return outcomes


def new_slots(world: World, count: int) -> tuple[Records, Records]:
    """Room for concurrent sessions, and for each one's rule memory."""
    return np.zeros(count, SESSION), np.zeros((count, world.blank_memory.shape[1]), np.uint8)


@entry()
def _play_groups(
    world: World,
    journal: Journal,
    plans: Records,
    order: Ints,
    outcomes: Records,
    sessions: Records,
    memories: Records,
    blank: Records,
) -> None:
    size = len(sessions)
    for first in range(0, len(plans), size):
        for slot in range(size):
            sessions[slot] = blank[0]
            player.begin(sessions[slot], memories[slot], plans[order[first + slot]], world)
        following = order[min(first + size, len(plans) - 1)]
        prefetch(plans, following, plans.itemsize)
        prefetch(outcomes, following, outcomes.itemsize)
        now_s = sessions[0].plan.start_s
        while now_s < math.inf:
            until_s = math.inf if size == 1 else now_s
            for slot in range(size):
                session = sessions[slot]
                if session.phase != DONE and session.now_s <= until_s:
                    player.resume(session, memories[slot], world, journal, until_s, 0)
            now_s = share_link(sessions, world.trace_rows, world.settings, now_s)
        for slot in range(size):
            outcomes[order[first + slot]] = sessions[slot].outcome


@compiled
def is_flowing(session: Record, now_s: float) -> bool:
    flowing: bool = session.phase == RECEIVE and session.download.leg.start_s <= now_s
    return flowing


@compiled
def share_link(sessions: Records, rows: Records, settings: Records, now_s: float) -> float:
    """Split the link equally among the downloads that are flowing. Returns when that may next change."""
    flows = 0
    for slot in range(len(sessions)):
        flows += is_flowing(sessions[slot], now_s)
    next_s = math.inf
    for slot in range(len(sessions)):
        session = sessions[slot]
        if is_flowing(session, now_s):
            share = settings[session.plan.player].payload_share / flows
            if session.link.share != share:
                transfer.cut_leg(session.download, session.link, rows, session.now_s)
                session.link.share = share
                session.wake_s = transfer.plan_leg(session.download, session.link, rows)
        elif session.phase == RECEIVE:
            next_s = min(next_s, session.download.leg.start_s)
        if session.phase != DONE:
            next_s = min(next_s, session.wake_s, now_s + PLAY_OUT_STEP_S)
    return next_s

"""Sessions that an agent drives in the rule's place, one segment a step."""

import numpy as np
from numpy.typing import NDArray

from simulator import player
from simulator.abr.rule import Action, observe
from simulator.arrays import Floats, Ints, Record, Records, record_type
from simulator.jit import compiled, entry
from simulator.journal import Journal
from simulator.qoe import reward
from simulator.session import World
from simulator.titles import segment_end_s

HISTORY = 8
# An observation has these, then the throughputs and times of the latest downloads, then each rung's rate and size.
BUFFER, LAST_RATE, LEFT, POSITION, STALLED, LATENCY, THROUGHPUTS = range(7)
TIMES, RATES = THROUGHPUTS + HISTORY, THROUGHPUTS + 2 * HISTORY
MOST = 1000.0  # of any number in one

REWARDING = record_type(by_watch_time=np.bool_, stall_penalty=np.float64, switch_penalty=np.float64)
# What an episode has been paid for
LEDGER = record_type(paid=np.float64, quality_s=np.float64, change=np.float64, last_mbps=np.float64)


@entry()
def start(
    world: World,
    journal: Journal,
    sessions: Records,
    memories: Records,
    ledgers: Records,
    blank: Records,
    plans: Records,
    wanted: NDArray[np.bool_],
    seen: NDArray[np.float32],
) -> int:
    """Give the `wanted` slots new sessions, until the plans run out. Returns how many those took.

    A viewer who leaves before the first choice is passed over.
    """
    taken = 0
    for slot in range(len(sessions)):
        while wanted[slot] and taken < len(plans):
            sessions[slot], ledger = blank[0], ledgers[slot]
            ledger.paid = ledger.quality_s = ledger.change = ledger.last_mbps = 0.0
            player.begin(sessions[slot], memories[slot], plans[taken], world)
            taken += 1
            if player.run_to_choice(sessions[slot], memories[slot], world, journal):
                wanted[slot] = False
                for at in range(seen.shape[1]):
                    seen[slot, at] = 0.0
                _show(sessions[slot], world, seen[slot], False)
    return taken


@entry()
def step(
    world: World,
    journal: Journal,
    sessions: Records,
    memories: Records,
    ledgers: Records,
    rewarding: Record,
    rungs: Ints,
    ended: NDArray[np.bool_],
    rewards: Floats,
    seen: NDArray[np.float32],
) -> None:
    """Fetch a segment in each session that has not `ended`, at this rung or at the highest that it has."""
    for slot in range(len(sessions)):
        if ended[slot]:
            continue
        session, ledger = sessions[slot], ledgers[slot]
        settings, fetched, segment = (
            world.settings[session.plan.player],
            session.outcome.segments,
            session.stream.segment,
        )
        rung, goes_on = min(rungs[slot], session.stream.title.rungs - 1), True
        while goes_on and session.outcome.segments == fetched:  # a player may ask again, as after a rung's playlist
            player.act(session, settings, Action(rung, 0.0, 0.0, 0.0, 0.0))
            goes_on = player.run_to_choice(session, memories[slot], world, journal)
        earned = _earned(session, world, ledger, rewarding, segment, goes_on)
        ended[slot], rewards[slot], ledger.paid = not goes_on, earned - ledger.paid, earned
        _show(session, world, seen[slot], True)


@compiled
def _earned(session: Record, world: World, ledger: Record, rewarding: Record, segment: int, goes_on: bool) -> float:
    """The return so far. A segment earns as it is fetched, and the last step settles up by what was really played."""
    outcome, title = session.outcome, session.stream.title
    if rewarding.by_watch_time:
        return float(outcome.played_s)
    mbps = world.videos[title.picture_row, session.stream.rung] / 1000
    ledger.quality_s += mbps * (segment_end_s(title, segment) - segment * title.segment_s)
    ledger.change, ledger.last_mbps = ledger.change + abs(mbps - ledger.last_mbps) * (ledger.last_mbps > 0), mbps
    if not goes_on:
        ledger.quality_s, ledger.change = outcome.picture_kbit / 1000, outcome.switch_picture_kbps / 1000
    penalties = rewarding.stall_penalty, rewarding.switch_penalty
    return float(reward(ledger.quality_s, outcome.stall_s, ledger.change, *penalties))


@compiled
def _show(session: Record, world: World, seen: NDArray[np.float32], has_fetched: bool) -> None:
    now, video = observe(session, world.settings[session.plan.player], world.videos)
    seen[BUFFER], seen[STALLED] = min(now.buffer_s / 10, MOST), min(now.stall_s / 10, MOST)
    seen[LAST_RATE], seen[LATENCY] = (
        min(video.ladder_kbps[now.rung] / 1000, MOST),
        min(max(now.latency_s / 10, 0), MOST),
    )
    seen[LEFT], seen[POSITION] = 1 - now.segment / video.segments, now.position_s / video.duration_s
    if has_fetched:
        for at in range(THROUGHPUTS, RATES - 1):
            seen[at] = seen[at + 1]
        seen[TIMES - 1], seen[RATES - 1] = min(now.sample_kbps / 1000, MOST), min(now.download.elapsed_s / 10, MOST)
    rungs, segment = (len(seen) - RATES) // 2, min(now.segment, video.segments - 1)
    for rung in range(len(video.ladder_kbps)):
        seen[RATES + rung] = min(video.ladder_kbps[rung] / 1000, MOST)
        seen[RATES + rungs + rung] = min(video.segment_bytes[segment, rung] / 1e6, MOST) * (not now.live)

"""The `optimal` bound: dynamic programming over copies of the real player, which knows the whole trace.

After each segment, partial plans fall into cells by rung, buffer level and time stalled, and the best
of each cell goes on. Cells are finest around the leading plan's stall time.
"""

import math

import numpy as np

from simulator import player
from simulator.abr.rule import Action, observe
from simulator.arrays import Ints, Record, Records, new_record, record_type
from simulator.jit import compiled, entry
from simulator.journal import Journal, new_journal
from simulator.qoe import REWARD_S, reward
from simulator.session import CHOOSE, OUTCOME, SESSION, World
from simulator.viewer import BEHAVIOUR

STALL_BANDS = 8
NARROWEST_BAND_S = 1.0
LABEL = record_type(
    score=np.float64,
    merit=np.float64,  # the score, plus what the buffer is worth
    mbps=np.float64,  # of picture
    buffer_s=np.float64,
    stall_s=np.float64,
    throughput_mbps=np.float64,
)


def play(
    world: World, plans: Records, journal: Journal, levels: int, stall_penalty: float, switch_penalty: float
) -> Records:
    """The outcome of each plan, on the rungs that are best for a viewer who stays to the end."""
    patient = world._replace(behaviour=new_record(BEHAVIOUR))
    silent = new_journal()
    outcomes = np.zeros(len(plans), OUTCOME)
    for index, plan in enumerate(plans):
        rungs = _best_rungs(patient, silent, plan, levels, stall_penalty, switch_penalty)
        session = np.zeros(1, SESSION)[0]
        _begin(session, world, journal, plan)
        _follow(session, world, journal, rungs)
        outcomes[index] = session.outcome
    return outcomes


def _best_rungs(
    world: World, journal: Journal, plan: Record, levels: int, stall_penalty: float, switch_penalty: float
) -> Ints:
    sessions, labels = np.zeros(1, SESSION), np.zeros(1, LABEL)
    _begin(sessions[0], world, journal, plan)
    video = observe(sessions[0], world.settings[0], world.videos).video
    rungs = len(video.ladder_kbps)
    deepest_s = min(max(world.settings[0].buffer_s, world.settings[0].long_top_buffer_s), video.duration_s)
    cells = np.empty((STALL_BANDS, levels + 1, rungs), np.int64)
    lineage = []
    for _ in range(video.segments):
        children, child_labels = np.empty(len(sessions) * rungs, SESSION), np.empty(len(sessions) * rungs, LABEL)
        _branch(sessions, labels, children, child_labels, world, journal, stall_penalty, switch_penalty)
        _thin(child_labels, cells, deepest_s / levels, stall_penalty, switch_penalty)
        lineage.append(cells[cells >= 0])
        sessions, labels = children.take(lineage[-1]), child_labels.take(lineage[-1])
    best = int(labels["score"].argmax())
    chosen = np.empty(video.segments, np.int64)
    for segment in reversed(range(video.segments)):
        best, chosen[segment] = divmod(lineage[segment][best], rungs)
    return chosen


@entry()
def _begin(session: Record, world: World, journal: Journal, plan: Record) -> None:
    player.begin(session, world.blank_memory[0], plan, world)
    player.run_to_choice(session, world.blank_memory[0], world, journal)


@compiled
def _fetch(session: Record, world: World, journal: Journal, rung: int) -> None:
    """Take the next segment at this rung, and run to the next choice. The first is the profile's, as for a rule."""
    seen = observe(session, world.settings[0], world.videos).player
    player.act(session, world.settings[0], Action(rung if seen.samples else seen.rung, 0.0, 0.0, 0.0, 0.0))
    player.run_to_choice(session, world.blank_memory[0], world, journal)


@entry()
def _follow(session: Record, world: World, journal: Journal, rungs: Ints) -> None:
    while player.due_phase(session) == CHOOSE:
        _fetch(session, world, journal, rungs[observe(session, world.settings[0], world.videos).player.segment])


@entry()
def _branch(
    sessions: Records,
    labels: Records,
    children: Records,
    child_labels: Records,
    world: World,
    journal: Journal,
    stall_penalty: float,
    switch_penalty: float,
) -> None:
    """Fetch the next segment at every rung, after every partial plan."""
    first, video = observe(sessions[0], world.settings[0], world.videos)
    is_last = first.segment == video.segments - 1
    length_s = (
        video.duration_s if is_last else (first.segment + 1) * video.segment_s
    ) - first.segment * video.segment_s
    for index in range(len(children)):
        parent, rung = divmod(index, len(video.ladder_kbps))
        children[index] = sessions[parent]
        _fetch(children[index], world, journal, rung)
        seen = observe(children[index], world.settings[0], world.videos).player
        label, before = child_labels[index], labels[parent]
        label.mbps, label.throughput_mbps = video.picture_kbps[seen.rung] / 1000, seen.throughput_kbps / 1000
        label.buffer_s, label.stall_s = seen.buffer_s, seen.stall_s
        change = abs(label.mbps - before.mbps) if first.segment else 0.0
        stall_s = label.stall_s - before.stall_s
        label.score = before.score + reward(label.mbps * length_s, stall_s, change, stall_penalty, switch_penalty)


@entry()
def _thin(labels: Records, cells: Ints, level_s: float, stall_penalty: float, switch_penalty: float) -> None:
    """Put the index of the best label in each cell, or -1."""
    _, levels, rungs = cells.shape
    leader = labels[0]
    for label in labels:
        if label.score > leader.score:
            leader = label
    # Within a cell, a second of buffer is worth the quality that a second of downloading buys.
    price = min(leader.throughput_mbps / REWARD_S, stall_penalty)
    for cell in range(cells.size):
        cells.flat[cell] = -1
    for index, label in enumerate(labels):
        band = min(int(math.log2(1 + abs(label.stall_s - leader.stall_s) / NARROWEST_BAND_S)), STALL_BANDS - 1)
        row = cells[band, min(int(label.buffer_s / (level_s * (1 + band))), levels - 1)]
        label.merit = label.score + price * label.buffer_s
        if row[index % rungs] < 0 or label.merit > labels[row[index % rungs]].merit:
            row[index % rungs] = index
    for band in range(STALL_BANDS):
        for level in range(levels):
            drop_hopeless_rungs(labels, cells[band, level], switch_penalty)


@compiled
def drop_hopeless_rungs(labels: Records, row: Ints, switch_penalty: float) -> None:
    """Drop those that the best in the row beats even after paying to switch to their rung."""
    best = -1
    for index in row:
        if index >= 0 and (best < 0 or labels[index].merit > labels[best].merit):
            best = index
    for rung, index in enumerate(row):
        if index >= 0:
            switch = switch_penalty * abs(labels[best].mbps - labels[index].mbps)
            if labels[index].merit < labels[best].merit - switch:
                row[rung] = -1

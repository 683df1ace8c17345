"""A viewer's quit hazard: the chance a second of leaving, given what has happened so far.

Its logarithm is a sum of lookup tables, one for each feature. The population and the twins differ
only in their tables, their memory windows and each viewer's sensitivities.
"""

import math

import numpy as np

from simulator.arrays import Floats, Record, new_record, record_type
from simulator.jit import compiled, rarely
from simulator.powers import exp2

# The hazard changes on these grids, not at segment ends, so that segment lengths compare fairly.
TICK_S = 2.0
WAIT_TICK_S = 0.5
STALL_ONSET_S = 1.0  # a stall is remembered as this much longer than it was, so that their count matters

FEATURES = (
    "elapsed",
    "progress",
    "length",
    "stalled",
    "recent_stall",
    "past_stall",
    "quality",
    "past_quality",
    "switching",
)
ELAPSED, PROGRESS, LENGTH, STALLED, RECENT_STALL, PAST_STALL, QUALITY, PAST_QUALITY, SWITCHING = range(len(FEATURES))
BINS = 64
LOWEST_KBPS = 50.0
LOG2_E = 1 / math.log(2)
BINS_PER_E_FOLD = 6 / math.log(2)

# A second kind of viewer adds up what annoys them, and leaves the moment that it passes their tolerance.
ANNOYANCE = record_type(
    builds=np.bool_,
    keep=np.float64,
    per_stall_s=np.float64,
    per_switch=np.float64,
    per_poor_bin=np.float64,  # each tick, for each bin of quality below `good_bin`
    good_bin=np.int64,
)
AT_ONCE = 1e3  # a hazard
NEVER = -50.0  # a log hazard
BEHAVIOUR = record_type(
    annoyance=ANNOYANCE,
    quits=np.bool_,
    watching=(np.float64, (len(FEATURES), BINS)),
    starting=(np.float64, BINS),  # by time waited for the first frame, added to `start_level`
    start_level=np.float64,
    # The share of each memory that outlasts a tick
    recent_stall_keep=np.float64,
    past_stall_keep=np.float64,
    quality_keep=np.float64,
    switching_keep=np.float64,
)
SENSITIVITY = record_type(
    impatience=np.float64,  # added to the log hazard; the others multiply their blocks
    startup=np.float64,
    stalls=np.float64,
    quality=np.float64,
    switches=np.float64,
)
VIEWER = record_type(
    sensitivity=SENSITIVITY,
    patience_left=np.float64,  # an Exp(1) draw, less the hazard met so far
    duration_s=np.float64,
    tick_end_s=np.float64,
    recent_stall_s=np.float64,
    past_stall_s=np.float64,
    past_quality_bin=np.float64,
    switching=np.float64,
    annoyance=np.float64,
    tolerance=np.float64,
    elapsed_bin=np.int64,
    progress_bin=np.int64,
    length_bin=np.int64,
    quality_bin=np.int64,
)


def new_behaviour(recent_stall_s: float, past_stall_s: float, quality_s: float, switching_s: float) -> Record:
    """Flat tables, with memories that fade by 1/e over these many seconds of playing."""
    return new_record(
        BEHAVIOUR,
        quits=True,
        recent_stall_keep=math.exp(-TICK_S / recent_stall_s),
        past_stall_keep=math.exp(-TICK_S / past_stall_s),
        quality_keep=math.exp(-TICK_S / quality_s),
        switching_keep=math.exp(-TICK_S / switching_s),
    )


def bin_values() -> Floats:
    """What each bin stands for, [feature, bin]: the inverse of the grids below."""
    low = np.arange(BINS, dtype=np.float64)
    values = np.empty((len(FEATURES), BINS))
    values[ELAPSED] = (low + 0.5) ** 2 / 2
    values[PROGRESS] = (low + 0.5) / BINS
    values[LENGTH] = 2 ** ((low + 0.5) / 4)
    values[STALLED] = np.maximum(low - 0.5, 0) * WAIT_TICK_S
    values[RECENT_STALL] = values[PAST_STALL] = (low / 4) ** 2
    values[QUALITY] = values[PAST_QUALITY] = LOWEST_KBPS * np.exp((low + 0.5) / BINS_PER_E_FOLD)
    values[SWITCHING] = (low / 8) ** 2
    return values


@compiled
def to_bin(place: float) -> int:
    return int(min(max(place, 0.0), BINS - 1.0))


@compiled
def open_video(viewer: Record, duration_s: float) -> None:
    viewer.duration_s = duration_s
    viewer.length_bin = to_bin(4 * math.log2(duration_s))


@compiled
def reach(viewer: Record, behaviour: Record, position_s: float) -> None:
    """The playhead is here. At each tick, memories fade and the position features move on."""
    if position_s >= viewer.tick_end_s:
        tick_s = int(position_s / TICK_S) * TICK_S
        viewer.tick_end_s = tick_s + TICK_S
        viewer.elapsed_bin = to_bin(math.sqrt(2 * tick_s))
        viewer.progress_bin = to_bin(BINS * tick_s / viewer.duration_s)
        viewer.recent_stall_s *= behaviour.recent_stall_keep
        viewer.past_stall_s *= behaviour.past_stall_keep
        viewer.switching *= behaviour.switching_keep
        viewer.past_quality_bin += (1 - behaviour.quality_keep) * (viewer.quality_bin - viewer.past_quality_bin)
        if behaviour.annoyance.builds and viewer.quality_bin > 0:
            poorness = behaviour.annoyance.per_poor_bin * max(behaviour.annoyance.good_bin - viewer.quality_bin, 0)
            viewer.annoyance = behaviour.annoyance.keep * viewer.annoyance + viewer.sensitivity.quality * poorness


@compiled
def bitrate_bin(kbps: float) -> int:
    return max(to_bin(BINS_PER_E_FOLD * math.log(kbps / LOWEST_KBPS)), 1)  # 0 means nothing seen yet


@compiled
def see_bitrate(viewer: Record, behaviour: Record, kbps: float, log_change: float) -> None:
    if viewer.quality_bin == 0:
        viewer.past_quality_bin = bitrate_bin(kbps)
    viewer.quality_bin = bitrate_bin(kbps)
    viewer.switching += log_change
    viewer.annoyance += viewer.sensitivity.switches * behaviour.annoyance.per_switch * log_change


@compiled
def remember_stall(viewer: Record, behaviour: Record, stall_s: float) -> None:
    viewer.annoyance += viewer.sensitivity.stalls * behaviour.annoyance.per_stall_s * stall_s
    viewer.recent_stall_s += stall_s + STALL_ONSET_S
    viewer.past_stall_s += stall_s + STALL_ONSET_S


@compiled
def features(viewer: Record, stalled_ticks: int) -> tuple[int, ...]:
    """The bin of each of FEATURES. `stalled_ticks` is 0 while playing, and counts from 1 in a stall."""
    return (
        viewer.elapsed_bin,
        viewer.progress_bin,
        viewer.length_bin,
        min(stalled_ticks, BINS - 1),
        to_bin(4 * math.sqrt(viewer.recent_stall_s) + 0.5),
        to_bin(4 * math.sqrt(viewer.past_stall_s) + 0.5),
        viewer.quality_bin,
        int(viewer.past_quality_bin + 0.5),
        to_bin(8 * math.sqrt(viewer.switching) + 0.5),
    )


@compiled
def watching_hazard(viewer: Record, behaviour: Record, stalled_ticks: int) -> float:
    elapsed, progress, length, stalled, recent, past, quality, past_quality, switching = features(viewer, stalled_ticks)
    table, own = behaviour.watching, viewer.sensitivity
    if behaviour.annoyance.builds:
        stalling = own.stalls * behaviour.annoyance.per_stall_s * stalled_ticks * WAIT_TICK_S
        if viewer.annoyance + stalling > viewer.tolerance:
            return AT_ONCE
    log_hazard = (
        own.impatience
        + (table[ELAPSED, elapsed] + table[PROGRESS, progress] + table[LENGTH, length])
        + own.stalls * (table[STALLED, stalled] + table[RECENT_STALL, recent] + table[PAST_STALL, past])
        + own.quality * (table[QUALITY, quality] + table[PAST_QUALITY, past_quality])
        + own.switches * table[SWITCHING, switching]
    )
    return exp2(log_hazard * LOG2_E)


@compiled
def starting_hazard(viewer: Record, behaviour: Record, waited_ticks: int) -> float:
    own = viewer.sensitivity
    waiting = behaviour.starting[min(waited_ticks, BINS - 1)]
    return math.exp(own.impatience + behaviour.start_level + own.startup * waiting)


@compiled
def endure(viewer: Record, hazard: float, span_s: float) -> float:
    """How much of a span at this hazard the viewer sits through. Their patience runs out if not all."""
    if rarely(hazard * span_s >= viewer.patience_left):
        stays_s: float = viewer.patience_left / hazard
        viewer.patience_left = 0.0
        return stays_s
    viewer.patience_left -= hazard * span_s
    return span_s

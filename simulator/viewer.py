"""A viewer's quit hazard: the chance a second of leaving, given what has happened so far.

Its logarithm is a sum of curves, one for each feature. A curve is a table of BINS points joined by straight lines,
and a feature's `place` is where it lies along them. The population and the twins differ only in their curves, their
memory windows and each viewer's sensitivities.
"""

import math

import numpy as np

from simulator.arrays import Floats, Record, new_record, record_type
from simulator.jit import compiled, rarely, unsigned
from simulator.powers import LOG2_E, exp2
from simulator.qoe import BASE_KBPS

# Memories move on at each tick of content, not at segment ends, so that segment lengths compare fairly.
TICK_S = 2.0
WAIT_TICK_S = 0.5  # between the points of the curves of waiting
# A stall is remembered as longer than it was, so that their count matters: by up to a second, and a flicker by less.
STALL_ONSET_S, FLICKER_S = 1.0, 0.25
OPENING_S = 15.0  # of content, after which the opening's curves have faded to 37 %

FEATURES = (
    # From the first frame on
    "elapsed",
    "progress",
    "length",
    "recent_stall",
    "past_stall",
    "quality",
    "opening_quality",
    "recent_blur",
    "past_blur",
    "switching",
    "opening_switching",
    "past_switching",
    # Added during a stall
    "stalled",
    "stalled_elapsed",
    "stalled_quality",
    # Before the first frame, instead of all those
    "starting",
    "starting_length",
)
(
    ELAPSED,
    PROGRESS,
    LENGTH,
    RECENT_STALL,
    PAST_STALL,
    QUALITY,
    OPENING_QUALITY,
    RECENT_BLUR,
    PAST_BLUR,
    SWITCHING,
    OPENING_SWITCHING,
    PAST_SWITCHING,
    STALLED,
    STALLED_ELAPSED,
    STALLED_QUALITY,
    STARTING,
    STARTING_LENGTH,
) = range(len(FEATURES))
BINS = 64
LAST_PLACE = BINS - 1 - 1e-9
LOWEST_KBPS, ORDINARY_KBPS = 50.0, 2000.0
BINS_PER_E_FOLD = 6 / math.log(2)
BASE_PLACE = BINS_PER_E_FOLD * math.log(BASE_KBPS / LOWEST_KBPS)
ORDINARY_PLACE = BINS_PER_E_FOLD * math.log(ORDINARY_KBPS / LOWEST_KBPS)
# Blur is the square root of BASE_KBPS over the picture, so it vanishes as the picture improves. Its memories start at
# an ordinary picture's, so that a poor one builds up in them.
BINS_PER_BLUR = 32.0
ORDINARY_BLUR = math.sqrt(BASE_KBPS / ORDINARY_KBPS)
# Memories of stalls and of switches go by their square roots.
BINS_PER_STALL_ROOT, BINS_PER_SWITCH_ROOT = 4.0, 8.0
# Elapsed time has a bin for each of the first ticks, in which most leave, and then goes by its square root.
ELAPSED_SHIFT = 6
ELAPSED_EDGES_S = np.maximum(TICK_S * np.arange(BINS + 1), (np.arange(BINS + 1) - ELAPSED_SHIFT).clip(0) ** 2 / 2)
OPENING_SHARES = np.exp(-ELAPSED_EDGES_S[:-1] / OPENING_S)  # by the bin of elapsed time

# A second kind of viewer adds up what annoys them, and leaves the moment that it passes their tolerance.
ANNOYANCE = record_type(
    builds=np.bool_,
    keep=np.float64,
    per_stall_s=np.float64,
    per_switch=np.float64,
    per_poor_bin=np.float64,  # each tick, for each bin of quality below `good_place`
    good_place=np.float64,
)
AT_ONCE = 1e3  # a hazard
NEVER = -50.0  # a log hazard
BEHAVIOUR = record_type(
    annoyance=ANNOYANCE,
    quits=np.bool_,
    curves=(np.float64, (len(FEATURES), BINS)),  # those of past stalls start at 0
    # The share of each memory's place that outlasts a tick
    recent_stall_keep=np.float64,
    past_stall_keep=np.float64,
    recent_blur_keep=np.float64,
    past_blur_keep=np.float64,
    switching_keep=np.float64,
    past_switching_keep=np.float64,
    recent_blur_starts_as_seen=np.bool_,  # and not at an ordinary picture's
    # Log hazard that no policy can change, for each unit of a plan's `network_level` and `whim`
    per_network_level=np.float64,
    per_whim=np.float64,
)
SENSITIVITY = record_type(
    impatience=np.float64,  # added to the log hazard; the others multiply their blocks of curves
    startup=np.float64,
    stalls=np.float64,
    quality=np.float64,
    switches=np.float64,
)
VIEWER = record_type(
    sensitivity=SENSITIVITY,
    patience_left=np.float64,  # an Exp(1) draw, less the hazard met so far
    tolerance=np.float64,
    annoyance=np.float64,
    duration_s=np.float64,
    tick_end_s=np.float64,
    elapsed_bin=np.uint32,
    progress_bin=np.uint32,
    length_place=np.float64,
    quality_place=np.float64,
    blur=np.float64,
    # Memories are held as their places, like `blur`, which spares each tick their square roots.
    recent_stall=np.float64,
    past_stall=np.float64,
    recent_blur=np.float64,
    past_blur=np.float64,
    switching=np.float64,
    past_switching=np.float64,
    # Curves that are read only when their feature changes
    length_effect=np.float64,
    quality_effect=np.float64,
    opening_effect=np.float64,
)


def new_behaviour(**memories_s: float) -> Record:
    """Flat curves, with memories that fade to 37 % over these many seconds of playing, such as `switching=20`."""
    keeps = {
        f"{name}_keep": math.exp(-TICK_S / memory_s) ** (1 if name.endswith("blur") else 0.5)
        for name, memory_s in memories_s.items()
    }
    return new_record(BEHAVIOUR, quits=True, **keeps)


def bin_values() -> Floats:
    """What each point of each curve stands for, [feature, bin]: the inverse of the places below."""
    place = np.arange(BINS, dtype=np.float64)
    values = np.empty((len(FEATURES), BINS))
    values[ELAPSED] = values[STALLED_ELAPSED] = (ELAPSED_EDGES_S[:-1] + ELAPSED_EDGES_S[1:]) / 2
    values[PROGRESS] = (place + 0.5) / BINS
    values[LENGTH] = values[STARTING_LENGTH] = 2 ** (place / 4)
    values[STALLED] = values[STARTING] = place * WAIT_TICK_S
    values[RECENT_STALL] = values[PAST_STALL] = (place / BINS_PER_STALL_ROOT) ** 2
    values[[QUALITY, OPENING_QUALITY, STALLED_QUALITY]] = LOWEST_KBPS * np.exp(place / BINS_PER_E_FOLD)
    values[RECENT_BLUR] = values[PAST_BLUR] = place / BINS_PER_BLUR
    values[[SWITCHING, OPENING_SWITCHING, PAST_SWITCHING]] = (place / BINS_PER_SWITCH_ROOT) ** 2
    return values


@compiled
def read(curves: Floats, feature: int, place: float) -> float:
    """A curve's height at a place from 0 on. Past its last point, it is level."""
    place = min(place, LAST_PLACE)
    low = unsigned(int(place))
    height: float = curves[feature, low] + (place - low) * (curves[feature, unsigned(low + 1)] - curves[feature, low])
    return height


@compiled
def quality_place(log_picture: float) -> float:
    return max(BASE_PLACE + BINS_PER_E_FOLD * log_picture, 0.0)


@compiled
def _topped_up(place: float, bins_per_root: float, amount: float) -> float:
    """The place of a memory that goes by its square root, once this much is added to it."""
    return math.sqrt(place**2 + bins_per_root**2 * amount)


@compiled
def open_video(viewer: Record, behaviour: Record, duration_s: float) -> None:
    viewer.duration_s, viewer.length_place = duration_s, max(4 * math.log2(duration_s), 0.0)
    viewer.length_effect = read(behaviour.curves, LENGTH, viewer.length_place)
    viewer.blur = viewer.recent_blur = viewer.past_blur = BINS_PER_BLUR * ORDINARY_BLUR
    viewer.quality_place = ORDINARY_PLACE


@compiled
def reach(viewer: Record, behaviour: Record, position_s: float) -> None:
    """The playhead is here. At each tick, memories fade and the position features move on."""
    if position_s >= viewer.tick_end_s:
        tick = int(position_s / TICK_S)
        tick_s = tick * TICK_S
        viewer.tick_end_s = tick_s + TICK_S
        viewer.elapsed_bin = min(tick, int(math.sqrt(2 * tick_s)) + ELAPSED_SHIFT, BINS - 1)
        viewer.progress_bin = min(int(BINS * tick_s / viewer.duration_s), BINS - 1)
        viewer.recent_stall *= behaviour.recent_stall_keep
        viewer.past_stall *= behaviour.past_stall_keep
        viewer.switching *= behaviour.switching_keep
        viewer.past_switching *= behaviour.past_switching_keep
        viewer.recent_blur = viewer.blur + behaviour.recent_blur_keep * (viewer.recent_blur - viewer.blur)
        viewer.past_blur = viewer.blur + behaviour.past_blur_keep * (viewer.past_blur - viewer.blur)
        if behaviour.annoyance.builds:
            poorness = behaviour.annoyance.per_poor_bin * max(behaviour.annoyance.good_place - viewer.quality_place, 0)
            viewer.annoyance = behaviour.annoyance.keep * viewer.annoyance + viewer.sensitivity.quality * poorness


@compiled
def see_picture(viewer: Record, behaviour: Record, log_picture: float, log_change: float) -> None:
    """A new rung is on screen. `log_picture` is ln(picture / BASE_KBPS), and has moved by `log_change`."""
    viewer.quality_place, viewer.blur = quality_place(log_picture), BINS_PER_BLUR * exp2(-LOG2_E / 2 * log_picture)
    viewer.quality_effect = read(behaviour.curves, QUALITY, viewer.quality_place)
    viewer.opening_effect = read(behaviour.curves, OPENING_QUALITY, viewer.quality_place)
    viewer.switching = _topped_up(viewer.switching, BINS_PER_SWITCH_ROOT, log_change)
    viewer.past_switching = _topped_up(viewer.past_switching, BINS_PER_SWITCH_ROOT, log_change)
    viewer.annoyance += viewer.sensitivity.switches * behaviour.annoyance.per_switch * log_change


@compiled
def remember_stall(viewer: Record, behaviour: Record, stall_s: float) -> None:
    viewer.annoyance += viewer.sensitivity.stalls * behaviour.annoyance.per_stall_s * stall_s
    felt_s = stall_s + STALL_ONSET_S * min(stall_s / FLICKER_S, 1.0)
    viewer.recent_stall = _topped_up(viewer.recent_stall, BINS_PER_STALL_ROOT, felt_s)
    viewer.past_stall = _topped_up(viewer.past_stall, BINS_PER_STALL_ROOT, felt_s)


@compiled
def playing_log_hazard(viewer: Record, behaviour: Record) -> float:
    curves, own = behaviour.curves, viewer.sensitivity
    opening, switching = OPENING_SHARES[viewer.elapsed_bin], viewer.switching
    blur = read(curves, RECENT_BLUR, viewer.recent_blur) + read(curves, PAST_BLUR, viewer.past_blur)
    picture = viewer.quality_effect + opening * viewer.opening_effect
    switches = read(curves, SWITCHING, switching) + opening * read(curves, OPENING_SWITCHING, switching)
    log_hazard: float = (
        (own.impatience + viewer.length_effect)
        + (curves[ELAPSED, viewer.elapsed_bin] + curves[PROGRESS, viewer.progress_bin])
        + own.quality * (picture + blur)
        + own.switches * (switches + read(curves, PAST_SWITCHING, viewer.past_switching))
    )
    if viewer.past_stall > 0:
        stalls = read(curves, RECENT_STALL, viewer.recent_stall) + read(curves, PAST_STALL, viewer.past_stall)
        log_hazard += own.stalls * stalls
    return log_hazard


@compiled
def endure_playing(viewer: Record, behaviour: Record, span_s: float) -> float:
    """How much of a span within one tick the viewer sits through. Their patience runs out if not all."""
    hazard = exp2(playing_log_hazard(viewer, behaviour) * LOG2_E)
    if behaviour.annoyance.builds and viewer.annoyance > viewer.tolerance:
        hazard = AT_ONCE
    if rarely(hazard * span_s >= viewer.patience_left):
        stays_s: float = viewer.patience_left / hazard
        viewer.patience_left = 0.0
        return stays_s
    viewer.patience_left -= hazard * span_s
    return span_s


@compiled
def endure_waiting(viewer: Record, behaviour: Record, started: bool, waited_s: float, span_s: float) -> float:
    """How much the viewer sits through of a span within one tick of a wait.

    That is a stall if the video has `started`.
    """
    curves, own = behaviour.curves, viewer.sensitivity
    feature, weight, is_fed_up = STARTING, own.startup, False
    if started:
        feature, weight = STALLED, own.stalls
        level = playing_log_hazard(viewer, behaviour) + own.stalls * curves[STALLED_ELAPSED, viewer.elapsed_bin]
        level += own.quality * read(curves, STALLED_QUALITY, viewer.quality_place)
        per_s, room = own.stalls * behaviour.annoyance.per_stall_s, viewer.tolerance - viewer.annoyance
        if per_s > 0 and per_s * (waited_s + span_s) > room:
            span_s, is_fed_up = max(room / per_s - waited_s, 0.0), True
    else:
        level = own.impatience + read(curves, STARTING_LENGTH, viewer.length_place)

    # Over the span the log hazard is a straight line, so the hazard's integral has a closed form.
    before = read(curves, feature, waited_s / WAIT_TICK_S)
    rise = weight * (read(curves, feature, (waited_s + span_s) / WAIT_TICK_S) - before) + 1e-12  # never 0
    steady = exp2((level + weight * before) * LOG2_E) * span_s
    met = steady * (math.expm1(rise) / rise)
    if rarely(met >= viewer.patience_left):
        span_s *= math.log1p(rise * viewer.patience_left / steady) / rise
    viewer.patience_left = 0.0 if is_fed_up else max(viewer.patience_left - met, 0.0)
    return span_s

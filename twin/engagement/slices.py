"""Player logs cut into the time slices that a hazard is fitted to, with the engine's own features."""

import math

import numpy as np

from simulator import viewer as viewing
from simulator.arrays import Record, Records, record_type
from simulator.jit import compiled, entry
from simulator.qoe import BASE_KBPS
from simulator.screen import INSTANT_S, PLAYING

VIEW = record_type(duration_s=np.float64, quit=np.bool_)
PLACE_STEPS = 1024  # to a bin, so that a place fits in two bytes
SLICE = record_type(
    of_view=np.int32,
    exposure_s=np.float32,  # scaled up for the slices like it that were left out
    furthest_s=np.float32,  # that the view had reached by its middle
    places=(np.uint16, len(viewing.FEATURES)),
    starting=np.bool_,  # before the first frame
    stalled=np.bool_,
    quit=np.bool_,
)
# Uneventful slices are sampled; about this many are kept from a whole video.
SLICES_A_VIDEO = 30
TROUBLED_BOOST = 4
TROUBLED_PLACE = viewing.BINS_PER_STALL_ROOT * math.sqrt(0.1)  # a tenth of a second of recent stalls
WAITS_KEPT = 0.5
GOLDEN = (math.sqrt(5) - 1) / 2


def slice_views(views: Records, stretches: Records, behaviour: Record) -> Records:
    """Cut views into slices of time.

    `stretches` are the journal's, in order; their `session` is a row of `views`. `behaviour` gives the memories.
    """
    room = 2 * SLICES_A_VIDEO * len(views) + 1
    while True:
        slices = np.empty(room, SLICE)
        count = _slice(views, stretches, behaviour, np.zeros(2, viewing.VIEWER), slices)
        if count <= room:
            return slices[:count].copy()
        room = count


@compiled
def begin_playing(viewer: Record, behaviour: Record, stretch: Record, waited_s: float, shown_kbps: float) -> None:
    if shown_kbps > 0 and waited_s > INSTANT_S:
        viewing.remember_stall(viewer, behaviour, waited_s)
    if stretch.position_s < viewer.tick_end_s - 2 * viewing.TICK_S:  # a seek back
        viewer.tick_end_s = 0.0
    viewing.reach(viewer, behaviour, stretch.position_s + INSTANT_S)
    change = abs(math.log(stretch.picture_kbps / shown_kbps)) if shown_kbps > 0 else 0.0
    viewing.see_picture(viewer, behaviour, math.log(stretch.picture_kbps / BASE_KBPS), change)


@compiled
def places(viewer: Record, wait_place: float) -> tuple[float, ...]:
    """The place of each of FEATURES."""
    elapsed, progress = float(viewer.elapsed_bin), float(viewer.progress_bin)
    length, quality = viewer.length_place, viewer.quality_place
    recent_stall, past_stall, switching = viewer.recent_stall, viewer.past_stall, viewer.switching
    recent_blur, past_blur, past_switching = viewer.recent_blur, viewer.past_blur, viewer.past_switching
    return (
        *(elapsed, progress, length, recent_stall, past_stall, quality, quality, recent_blur, past_blur),
        *(switching, switching, past_switching),
        *(wait_place, elapsed, quality),
        *(wait_place, length),
    )


@entry()
def _slice(views: Records, stretches: Records, behaviour: Record, viewers: Records, slices: Records) -> int:
    viewer = viewers[0]
    count, furthest_s, waited_s, shown_kbps, credit = 0, 0.0, 0.0, 0.0, 0.0
    for index, stretch in enumerate(stretches):
        view = views[stretch.session]
        if index == 0 or stretches[index - 1].session != stretch.session:
            viewers[0] = viewers[1]
            viewing.open_video(viewer, behaviour, view.duration_s)
            furthest_s, waited_s, shown_kbps = 0.0, 0.0, 0.0
        ends_view = index == len(stretches) - 1 or stretches[index + 1].session != stretch.session
        playing = stretch.state == PLAYING
        if playing:
            begin_playing(viewer, behaviour, stretch, waited_s, shown_kbps)
            waited_s, shown_kbps = 0.0, stretch.picture_kbps

        left_s = stretch.duration_s
        while left_s > 0:
            position_s = stretch.position_s + stretch.duration_s - left_s
            ticks = int((waited_s + INSTANT_S) / viewing.WAIT_TICK_S)
            if playing:
                viewing.reach(viewer, behaviour, position_s + INSTANT_S)
                span_s = viewer.tick_end_s - position_s
                keep = SLICES_A_VIDEO * viewing.TICK_S / view.duration_s
                keep *= TROUBLED_BOOST if viewer.recent_stall > TROUBLED_PLACE or furthest_s < 10 else 1
            else:
                span_s = (ticks + 1) * viewing.WAIT_TICK_S - waited_s if ticks < viewing.BINS else left_s
                keep = WAITS_KEPT
            span_s = left_s if left_s < span_s + INSTANT_S else span_s
            left_s -= span_s
            if playing:
                furthest_s = max(furthest_s, position_s + span_s / 2)
            else:
                waited_s += span_s
            quits = ends_view and left_s == 0 and view.quit
            keep = 1.0 if quits else min(keep, 1.0)
            credit = (credit + GOLDEN) % 1  # evenly spread, and in step with nothing
            if credit < keep:
                row = slices[min(count, len(slices) - 1)]
                row.of_view, row.quit = stretch.session, quits
                row.starting, row.stalled = shown_kbps == 0, shown_kbps > 0 and not playing
                row.exposure_s, row.furthest_s = max(span_s, INSTANT_S) / keep, furthest_s
                # A wait stands at the middle of its whole tick, or a slice that a quit cut short would stand apart.
                for feature, place in enumerate(places(viewer, ticks + 0.5)):
                    row.places[feature] = min(place, viewing.LAST_PLACE) * PLACE_STEPS
                count += 1
    return count

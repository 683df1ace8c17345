"""Player logs cut into the time slices that a hazard is fitted to, with the engine's own features."""

import math

import numpy as np

from simulator import viewer as viewing
from simulator.arrays import Record, Records, record_type
from simulator.jit import compiled, entry
from simulator.playback import INSTANT_S
from simulator.session import PLAYING

VIEW = record_type(viewer=np.int64, duration_s=np.float64, quit=np.bool_)
SLICE = record_type(
    of_view=np.int32,
    viewer=np.int32,
    exposure_s=np.float32,  # scaled up for the slices like it that were left out
    played_s=np.float32,  # by its middle
    bins=(np.uint8, len(viewing.FEATURES)),
    starting=np.bool_,  # before the first frame; only the `stalled` bin then means anything
    quit=np.bool_,
)
# Uneventful slices are sampled; about this many are kept from a whole video.
SLICES_A_VIDEO = 30
TROUBLED_BOOST = 4
WAITS_KEPT = 0.5
GOLDEN = (math.sqrt(5) - 1) / 2


def slice_views(views: Records, stretches: Records, behaviour: Record) -> Records:
    """`stretches` are the journal's, in order; their `session` is a row of `views`. `behaviour` gives the memories."""
    room = 2 * SLICES_A_VIDEO * len(views) + 1
    while True:
        slices = np.empty(room, SLICE)
        count = _slice(views, stretches, behaviour, np.zeros(2, viewing.VIEWER), slices)
        if count <= room:
            return slices[:count].copy()
        room = count


@compiled
def begin_playing(viewer: Record, behaviour: Record, stretch: Record, waited_s: float, kbps: float) -> None:
    if kbps > 0 and waited_s > INSTANT_S:
        viewing.remember_stall(viewer, behaviour, waited_s)
    if stretch.position_s < viewer.tick_end_s - 2 * viewing.TICK_S:  # a seek back
        viewer.tick_end_s = 0.0
    viewing.reach(viewer, behaviour, stretch.position_s + INSTANT_S)
    viewing.see_bitrate(viewer, behaviour, stretch.kbps, abs(math.log(stretch.kbps / kbps)) if kbps > 0 else 0.0)


@entry()
def _slice(views: Records, stretches: Records, behaviour: Record, viewers: Records, slices: Records) -> int:
    viewer = viewers[0]
    count, played_s, waited_s, kbps, credit = 0, 0.0, 0.0, 0.0, 0.0
    for index, stretch in enumerate(stretches):
        view = views[stretch.session]
        if index == 0 or stretches[index - 1].session != stretch.session:
            viewers[0] = viewers[1]
            viewing.open_video(viewer, view.duration_s)
            played_s, waited_s, kbps = 0.0, 0.0, 0.0
        ends_view = index == len(stretches) - 1 or stretches[index + 1].session != stretch.session
        playing = stretch.state == PLAYING
        if playing:
            begin_playing(viewer, behaviour, stretch, waited_s, kbps)
            waited_s, kbps = 0.0, stretch.kbps

        left_s = stretch.duration_s
        while left_s > 0:
            if playing:
                position_s = stretch.position_s + stretch.duration_s - left_s
                viewing.reach(viewer, behaviour, position_s + INSTANT_S)
                ticks, span_s = 0, viewer.tick_end_s - position_s
                keep = SLICES_A_VIDEO * viewing.TICK_S / view.duration_s
                keep *= TROUBLED_BOOST if viewer.recent_stall_s > 0.1 or played_s < 10 else 1
            else:
                ticks = int((waited_s + INSTANT_S) / viewing.WAIT_TICK_S)
                span_s = (ticks + 1) * viewing.WAIT_TICK_S - waited_s if ticks < viewing.BINS else left_s
                ticks, keep = ticks + (kbps > 0), WAITS_KEPT
            span_s = left_s if left_s < span_s + INSTANT_S else span_s
            left_s -= span_s
            played_s, waited_s = played_s + span_s * playing, waited_s + span_s * (not playing)
            quits = ends_view and left_s == 0 and view.quit
            keep = 1.0 if quits else min(keep, 1.0)
            credit = (credit + GOLDEN) % 1  # evenly spread, and in step with nothing
            if credit < keep:
                row = slices[min(count, len(slices) - 1)]
                row.of_view, row.viewer, row.starting, row.quit = stretch.session, view.viewer, kbps == 0, quits
                row.exposure_s, row.played_s = max(span_s, INSTANT_S) / keep, played_s - playing * span_s / 2
                for feature, value in enumerate(viewing.features(viewer, ticks)):
                    row.bins[feature] = value
                count += 1
    return count

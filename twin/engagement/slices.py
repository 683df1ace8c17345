"""Player logs cut into the time slices that a hazard is fitted to, with the engine's own features."""

import math
from typing import NamedTuple

import numpy as np

from simulator import viewer as viewing
from simulator.arrays import Record, Records, record_type
from simulator.jit import compiled, entry
from simulator.playback import INSTANT_S
from simulator.session import PLAYING

VIEW = record_type(viewer=np.int64, duration_s=np.float64, quit=np.bool_)
SLICE = record_type(
    viewer=np.int32,
    exposure_s=np.float32,  # scaled up for the slices like it that were left out
    bins=(np.uint8, len(viewing.FEATURES)),
    starting=np.bool_,  # before the first frame; only the `stalled` bin then means anything
    quit=np.bool_,
)
# Uneventful slices are sampled; this many are kept from a whole video.
SLICES_A_VIDEO = 24
TROUBLED_BOOST = 4


class Logs(NamedTuple):
    views: Records  # VIEW
    stretches: Records  # STRETCH, in order; `session` is a row of `views`


def slice_logs(logs: Logs, behaviour: Record, rng: np.random.Generator) -> Records:
    """`behaviour` gives the memory windows."""
    room = 2 * SLICES_A_VIDEO * len(logs.views)
    seed = int(rng.integers(2**32))
    while True:
        slices = np.empty(room, SLICE)
        viewers = np.zeros(2, viewing.VIEWER)
        count = _slice(logs.views, logs.stretches, behaviour, viewers, slices, np.random.default_rng(seed))
        if count <= room:
            return slices[:count].copy()
        room = count


@compiled
def fill(row: Record, view: Record, viewer: Record, stalled_ticks: int, starting: bool) -> None:
    row.viewer, row.starting = view.viewer, starting
    for feature, value in enumerate(viewing.features(viewer, stalled_ticks)):
        row.bins[feature] = value


@entry(allocates=True)
def _slice(
    views: Records,
    stretches: Records,
    behaviour: Record,
    viewers: Records,
    slices: Records,
    rng: np.random.Generator,
) -> int:
    viewer = viewers[0]
    count, position_s, waited_s, kbps = 0, 0.0, 0.0, 0.0
    for index, stretch in enumerate(stretches):
        view = views[stretch.session]
        if index == 0 or stretches[index - 1].session != stretch.session:
            viewers[0] = viewers[1]
            viewing.open_video(viewer, view.duration_s)
            position_s, waited_s, kbps = 0.0, 0.0, 0.0
        ends_view = index == len(stretches) - 1 or stretches[index + 1].session != stretch.session
        playing = stretch.state == PLAYING
        if playing:
            if kbps > 0 and waited_s > INSTANT_S:
                viewing.remember_stall(viewer, waited_s)
            viewing.reach(viewer, behaviour, position_s + INSTANT_S)
            viewing.see_bitrate(viewer, stretch.kbps, abs(math.log(stretch.kbps / kbps)) if kbps > 0 else 0.0)
            waited_s, kbps = 0.0, stretch.kbps

        left_s = stretch.duration_s
        while left_s > 0:
            if playing:
                viewing.reach(viewer, behaviour, position_s + INSTANT_S)
                ticks, span_s = 0, viewer.tick_end_s - position_s
                keep = SLICES_A_VIDEO * viewing.TICK_S / view.duration_s
                keep *= TROUBLED_BOOST if viewer.recent_stall_s > 0.1 or position_s < 10 else 1
            else:
                ticks = int((waited_s + INSTANT_S) / viewing.WAIT_TICK_S)
                span_s = (ticks + 1) * viewing.WAIT_TICK_S - waited_s if ticks < viewing.BINS else left_s
                ticks, keep = ticks + (kbps > 0), 0.5
            span_s = left_s if left_s < span_s + INSTANT_S else span_s
            left_s -= span_s
            position_s, waited_s = position_s + span_s * playing, waited_s + span_s * (not playing)
            quits = ends_view and left_s == 0 and view.quit
            keep = 1.0 if quits else min(keep, 1.0)
            if rng.random() < keep:
                row = slices[min(count, len(slices) - 1)]
                fill(row, view, viewer, ticks, kbps == 0)
                row.exposure_s, row.quit = max(span_s, INSTANT_S) / keep, quits
                count += 1
    return count

"""What each viewer saw, rebuilt from the times at which their segments arrived."""

import numpy as np
import polars as pl

from simulator.arrays import Floats, Records
from simulator.encoding import BYTES_PER_KBIT
from twin.notes import note
from twin.service.views import Downloads

IDLE_S = 0.3  # a player that waits so long before a request has a full buffer
MOST_PAUSED = 0.25  # of the content that was fetched
VIEWS_AT_ONCE = 5000  # for memory


def in_turn(video: pl.DataFrame) -> pl.DataFrame:
    """The downloads with an `end_s`. Each is put off until the one before has ended, which mends a coarse clock."""
    took_s = pl.col("took_s").fill_null(0).cast(pl.Float64) if "took_s" in video else pl.repeat(0.0, pl.len())
    end_s = (pl.col("request_s") + took_s - took_s.cum_sum()).cum_max() + took_s.cum_sum()
    return video.with_columns(end_s=end_s.over("view")).with_columns(request_s=pl.col("end_s") - took_s)


def without_pauses(video: pl.DataFrame, segments_s: pl.Series) -> pl.DataFrame:
    """The downloads as if nobody had paused. `segments_s` has each view's segment length.

    A playing viewer needs a segment in each length of one, so a far longer gap is a pause; unless such gaps are the
    rule, as with a player that fills its buffer in bursts.
    """
    segment_s = pl.lit(segments_s.cast(pl.Float32).gather(video["view"]))
    gap_s = pl.when(pl.col("view").diff() == 0).then(pl.col("request_s") - pl.col("end_s").shift())
    paused_s = pl.when(gap_s > 2 * segment_s + 1).then(gap_s - segment_s).otherwise(0)
    if not 0 < video.select(paused_s.sum() / segment_s.sum()).item() < MOST_PAUSED:
        return video
    video = video.with_columns(paused_s=paused_s).with_columns(pl.col("paused_s").cum_sum().over("view"))
    return video.with_columns(pl.col("request_s", "end_s") - pl.col("paused_s")).drop("paused_s")


def playbacks(downloads: Downloads, titles: pl.DataFrame) -> pl.DataFrame:
    """The views, with their start-up, stalls and watch time if playing began with the first whole segment.

    `titles` has each one's `segment_s` and `duration_s`.
    """
    views = downloads.views.hstack(titles.select("segment_s", "duration_s")[downloads.views["title"]])
    if resumed := views["resumes"].sum():
        note(f"{resumed:,} of the {len(views):,} views go on from another after a seek, and start where it led.")
    parts = []
    for first in range(0, len(views), VIEWS_AT_ONCE):
        start, stop = np.searchsorted(downloads.video["view"], [first, first + VIEWS_AT_ONCE])
        video = downloads.video[start:stop].with_columns(pl.col("view") - first)
        parts.append(_played(views[first : first + VIEWS_AT_ONCE], video, IDLE_S + downloads.is_coarse))
    return pl.concat(parts)


def _played(views: pl.DataFrame, video: pl.DataFrame, idle_s: float) -> pl.DataFrame:
    """In `video`, views are numbered by their rows in `views`."""
    view, segment, kbps, request_s, end_s = (
        video[name].to_numpy() for name in ("view", "segment", "kbps", "request_s", "end_s")
    )
    segment_s, duration_s = (views[name].to_numpy() for name in ("segment_s", "duration_s"))
    first = np.searchsorted(view, np.arange(len(views)))
    last = np.append(first[1:], len(view)) - 1
    from_s, position_s = np.minimum.reduceat(segment, first) * segment_s, segment * segment_s[view]

    # The playhead is the clock less a lag, which grows whenever a segment comes after its turn.
    is_whole = video["is_whole"].to_numpy(writable=True)
    is_whole[last] |= ~np.logical_or.reduceat(is_whole, first)
    reached = _running_max(np.where(is_whole, segment, -1.0), view)
    is_new = is_whole & (np.diff(reached, prepend=-2) != 0)
    is_new[first] = is_whole[first]
    start_lag_s = np.minimum.reduceat(np.where(is_new, end_s, np.inf), first) - from_s
    lag_s = _running_max(np.where(is_new, end_s - position_s, start_lag_s[view]), view)

    # A viewer who did not fetch the end left between the last request and the one that would have followed.
    pace_s = np.where(last > first, (request_s[last] - request_s[last - 1]).clip(None, segment_s), 0)
    left_s = request_s[last] + np.maximum(pace_s, end_s[last] - request_s[last]) / 2 - lag_s[last]
    to_s = np.where((reached[last] + 1) * segment_s >= duration_s, duration_s, left_s.clip(from_s, None))

    shown = video.select("view", "segment", kbit=kbps * (to_s[view] - position_s).clip(0, segment_s[view]))
    shown = shown.filter(pl.Series(is_whole)).unique(["view", "segment"], keep="last")
    idle = 1 + np.flatnonzero((request_s[1:] - end_s[:-1] > idle_s) & (view[1:] == view[:-1]))
    buffers = pl.DataFrame({"view": view[idle], "full_s": position_s[idle] - request_s[idle] + lag_s[idle - 1]})
    by_view = shown.group_by("view").agg(pl.sum("kbit")).join(buffers.group_by("view").median(), "view", "left")
    busy_s = np.add.reduceat(end_s - request_s, first).clip(1e-3)
    return views.with_columns(
        *by_view.sort("view").drop("view"),
        start_position_s=from_s,
        watched_s=to_s - from_s,
        startup_s=start_lag_s + from_s - views["time_s"].to_numpy(),
        first_took_s=end_s[first] - request_s[first],
        stall_s=lag_s[last] - start_lag_s,
        first_kbps=kbps[first],
        top_kbps=np.maximum.reduceat(kbps, first),
        fetched_kbps=np.add.reduceat(kbps, first, dtype=float) / (last + 1 - first),
        throughput_kbps=np.add.reduceat(video["bytes"].to_numpy(), first, dtype=float) / BYTES_PER_KBIT / busy_s,
    )


def _running_max(values: Floats, view: Records) -> Floats:
    rows = pl.DataFrame({"value": values, "view": view})
    return rows.select(pl.col("value").cum_max().over("view")).to_series().to_numpy()

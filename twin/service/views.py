"""From requests to views: which requests belong together, when each was made, and at what pace."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from simulator.arrays import Floats, Ints, Records
from simulator.jit import entry
from twin.service.traffic import Traffic

PAUSE_S = 120.0  # after a longer one, a view begins anew
AHEAD, BACK = 3, 30  # segments; a longer jump is a seek. Players go back a little to replace a poor picture.
OPEN_VIEWS = 8  # that one client may have at once
SET_UP_S = 10.0  # what a client fetched so shortly before a view's first segment belongs to it
WHOLE = 0.9  # of an object; a smaller response was cut short
STEADY_SEGMENTS, SAME_PACE, STEADY_SHARE = 6, 0.03, 0.15
VIEW_STATE = np.dtype([("title", "i4"), ("furthest", "i4"), ("heard_s", "f8"), ("resumes", "?")], align=True)


@dataclass(frozen=True)
class Downloads:
    """`views` are numbered in order of time. `video` has the requests for video, by view and time."""

    views: pl.DataFrame  # `title`, `site`, `agent`, `is_hls`, `time_s`, `resumes`, `bytes` and perhaps `hit_bytes`
    video: pl.DataFrame  # `view`, `object`, `segment`, `request_s`, `took_s`, `wait_s`, `bytes`, `is_whole`, ...
    is_coarse: bool  # its clock has whole seconds


def with_title_numbers(objects: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """The objects, with their own numbers and their titles', which are -1 for all but video; and the titles' paths."""
    paths = objects.filter(kind="video")["title"].unique().sort().to_list()
    number = pl.when(kind="video").then("title").cast(pl.Enum(paths)).to_physical().cast(pl.Int64)
    return objects.with_columns(title=number.fill_null(-1), object=pl.int_range(pl.len(), dtype=pl.UInt32)), paths


def gather_views(traffic: Traffic, titles: Ints) -> Downloads:
    """`titles` numbers each object's title."""
    requests, objects = traffic.requests, traffic.objects
    of_object, time_s = requests["object"].to_numpy(), requests["time_s"].to_numpy()
    segments = objects["segment"].to_numpy()
    view, state = np.full(len(requests), -1, np.int32), np.zeros(len(requests), VIEW_STATE)
    count = _number_views(requests["client"].to_numpy(), time_s, of_object, titles, segments, view, state)
    state, is_coarse = state[:count].copy(), not (time_s[:100_000] % 1).any()
    requests = requests.drop("client").with_columns(view=view, segment=segments[of_object])
    timed = requests.lazy().with_columns(request_s=_starts_s(requests, traffic, is_coarse))

    kinds = objects.select(is_media=pl.col("kind") != "other", is_hls=pl.col("protocol") == "hls")[of_object]
    media_bytes = pl.col("bytes").cast(pl.Float64) * pl.col("is_media")
    sums = {"bytes": media_bytes.sum()} | (
        {"hit_bytes": (media_bytes * pl.col("hit")).sum()} if "hit" in requests else {}
    )
    views = (
        timed.with_columns(*kinds)
        .filter(pl.col("view") >= 0)
        .group_by("view")
        .agg(pl.first("site", "agent"), pl.max("is_hls"), time_s=pl.min("request_s"), **sums)
        .collect(engine="streaming")
        .sort("view")
        .with_columns(title=state["title"], resumes=state["resumes"])
        .sort("time_s", "view")
    )
    video = timed.filter(pl.col("segment") >= 0).drop("site", "agent").collect(engine="streaming")
    video = video.with_columns(view=views["view"].arg_sort().gather(video["view"]))
    # A coarse clock cannot order the requests of one second, but their segments can.
    order = np.lexsort(
        [video[name].to_numpy() for name in (*(("segment", "time_s") if is_coarse else ["request_s"]), "view")]
    )
    video = pl.DataFrame({name: video.drop_in_place(name).gather(order) for name in video.columns if name != "time_s"})
    # A request that is repeated at once was given up, unless another response shows that it had the whole object.
    of_object, sent = video["object"].to_numpy(), video["bytes"].to_numpy()
    size = objects["bytes"].to_numpy()[of_object]
    is_certain = pl.Series(np.bincount(of_object, sent == size)[of_object] > 1)
    is_repeated = ((pl.col("segment").diff(-1) == 0) & (pl.col("view").diff(-1) == 0)).fill_null(False)
    is_whole = pl.lit(pl.Series(sent >= WHOLE * size)) & (~is_repeated | is_certain)
    return Downloads(views.drop("view").with_row_index("view"), video.with_columns(is_whole=is_whole), is_coarse)


@entry()
def _number_views(
    client: Records, time_s: Floats, of_object: Records, titles: Ints, segments: Records, view: Records, views: Records
) -> int:
    """Fill in each request's `view`, and return how many there are. A view begins at a new title, a seek or a pause."""
    count = oldest = 0
    for row in range(len(view)):
        if row and client[row] != client[row - 1]:
            oldest = count
        title, segment = titles[of_object[row]], segments[of_object[row]]
        if segment < 0:  # audio or a manifest, for the view that is playing until a new one claims it
            view[row] = view[row - 1] if count > oldest else -1
            continue
        own, resumes, least_jump = -1, False, AHEAD + BACK
        for other in range(max(oldest, count - OPEN_VIEWS), count):
            if views[other]["title"] == title and time_s[row] - views[other]["heard_s"] < PAUSE_S:
                resumes, jump = segment > 0, segment - views[other]["furthest"]
                restarts = segment == 0 and jump < -AHEAD
                if -BACK <= jump <= AHEAD and not restarts and abs(jump - 1) <= least_jump:
                    own, least_jump = other, abs(jump - 1)
        if own < 0:
            own, count = count, count + 1
            views[own]["title"], views[own]["resumes"] = title, resumes
            before = row - 1
            while before >= 0 and client[before] == client[row] and segments[of_object[before]] < 0:
                if time_s[row] - time_s[before] < SET_UP_S or view[before] < 0:
                    view[before] = own if time_s[row] - time_s[before] < PAUSE_S else -1
                before -= 1
        view[row], views[own]["heard_s"] = own, time_s[row]
        views[own]["furthest"] = max(views[own]["furthest"], segment)
    return count


def _starts_s(requests: pl.DataFrame, traffic: Traffic, is_coarse: bool) -> pl.Expr:
    """When each request was made. Some servers log that, and others its end: the reading is taken under which a
    player's downloads overlap less.
    """
    time_s = pl.col("time_s") + 0.5 * is_coarse
    if traffic.is_timed_at_start or "took_s" not in requests:
        return time_s
    video, took_s = requests.head(200_000).filter(pl.col("segment") >= 0), pl.col("took_s").fill_null(0)
    apart_s = time_s.diff().over("view") + 1.0 * is_coarse
    if_start, if_end = video.select(
        (each - apart_s).clip(0).sum().alias(str(at)) for at, each in enumerate((took_s.shift(), took_s))
    ).row(0)
    return time_s if if_start < if_end else time_s - took_s


def paced_segment_s(video: pl.DataFrame) -> float | None:
    """The length of a segment, from the pace at which players with full buffers ask for them; None if too few do."""
    latest = pl.col("segment") >= (pl.min("segment") + pl.max("segment")).over("view") / 2
    paces = (
        video.head(1_000_000)
        .filter(latest)
        .group_by("view")
        .agg(count=pl.max("segment") - pl.min("segment"), span_s=pl.max("request_s") - pl.min("request_s"))
    )
    count, span_s = (
        paces.filter(pl.col("count") >= STEADY_SEGMENTS, pl.col("span_s") > 0).select("count", "span_s").to_numpy().T
    )
    if not len(count):
        return None
    order = np.argsort(span_s / count)
    pace_s, weights = (span_s / count)[order], np.append(0, count[order].cumsum())
    ends = pace_s.searchsorted(pace_s * (1 + 2 * SAME_PACE), "right")
    best = int(np.argmax(weights[ends] - weights[:-1]))
    if weights[ends[best]] - weights[best] < STEADY_SHARE * weights[-1]:
        return None
    found_s = float(pace_s[(best + ends[best] - 1) // 2])
    round_s = round(2 * found_s) / 2
    return round_s if abs(round_s - found_s) < SAME_PACE * found_s else round(found_s, 2)

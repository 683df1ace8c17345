"""Which views are dropped, and how the others ended. A view is counted under the first rule that it breaks."""

from collections import Counter

import polars as pl

from simulator.units import DAY_S
from twin.inputs.logs.assemble import DUPLICATES, UNTIMED
from twin.inputs.logs.fields import NULL_MARKERS
from twin.inputs.logs.log import ENDING
from twin.inputs.logs.source import Format

NO_VIEW = "rows without a view id"
IDLE = "page loads on which nobody pressed play"
CORRUPT = "views with a negative time or position, or a date as a position"
LIVE = "views that are live or over 24 h"
NO_VIEWER = "views without a viewer id"
NO_VIDEO = "views without a video id"
SILENT = "views that played but have no events"
SHARED = "views of shared accounts"
PAST_END = "views with a position well past the end"
NO_SHARE = "views without a position or a video length"
RULES = (
    NULL_MARKERS,
    NO_VIEW,
    DUPLICATES,
    UNTIMED,
    IDLE,
    CORRUPT,
    LIVE,
    NO_VIEWER,
    NO_VIDEO,
    SILENT,
    SHARED,
    PAST_END,
    NO_SHARE,
)

SHARED_REPEATS = 200  # views of one video
SHARED_EXCESS = 3  # times the views of the next busiest viewer
OVERRUN_SHARE, OVERRUN_S = 0.05, 5.0  # a position may pass the end by the larger
END_SHARE, END_S = 0.01, 1.0  # a finished view may fall short of it by the smaller
RARE = 0.01  # a length that fewer of a video's views reach is an error
DEVICES = {
    **{name: name for name in ("phone", "tablet", "desktop", "tv", "console")},
    **dict.fromkeys(("mobile", "smartphone"), "phone"),
    **dict.fromkeys(("pc", "laptop", "computer"), "desktop"),
    **dict.fromkeys(("smarttv", "connectedtv", "ctv", "stb", "settopbox", "hdtv", "uhdtv"), "tv"),
    "gameconsole": "console",
}
IS_ZERO = pl.col("viewer").is_in(["0", "0.0"])


def clean_each(views: pl.DataFrame, format: Format, dropped: Counter[str]) -> pl.DataFrame:
    """The views that pass the rules which look at one view alone."""
    rules = {
        IDLE: pl.col("idle"),
        CORRUPT: pl.col("corrupt"),
        LIVE: pl.col("live") | (pl.max_horizontal("length_s", "wall_s") > DAY_S),
        NO_VIEWER: pl.col("viewer").is_null(),
        NO_VIDEO: pl.col("video").is_null(),
        SILENT: pl.col("silent"),
        SHARED: IS_ZERO & format.zero_is_shared,
    }
    return _without(views, rules, dropped)


def video_lengths(counts: pl.DataFrame) -> pl.DataFrame:
    """Each video's median length, and its longest that is not rare, from the `len` views that state each `length_s`."""
    share = (pl.col("len").cum_sum() / pl.sum("len")).over("video")
    length_s = pl.col("length_s")
    return (
        counts.sort("length_s")
        .with_columns(usual_s=pl.when(share >= 0.5).then(length_s), longest_s=pl.when(share >= 1 - RARE).then(length_s))
        .group_by("video")
        .agg(pl.min("usual_s", "longest_s"))
    )


def clean_viewers(views: pl.DataFrame, lengths: pl.DataFrame, format: Format, dropped: Counter[str]) -> pl.DataFrame:
    """The views that pass the rules on whole viewers and on `video_lengths`, with their shares and endings."""
    if format.simulated:
        return views.with_columns(duration_s="length_s")
    length_s, share = pl.col("duration_s"), pl.col("watch_share")
    # Seconds played pass the length when people rewind, and so are no position.
    reached_s = pl.coalesce("furthest_s", "played_s")
    views = views.join(lengths, on="video", how="left", maintain_order="left")
    views = views.with_columns(duration_s=pl.coalesce("length_s", "usual_s").clip("usual_s", "longest_s"))
    views = views.with_columns(
        own_share=pl.coalesce(share, reached_s / pl.min_horizontal("length_s", length_s)),
        overrun=(share > 1 + OVERRUN_SHARE)
        | (pl.col("last_s") - length_s > pl.max_horizontal(OVERRUN_SHARE * length_s, OVERRUN_S)),
        watch_share=pl.coalesce(share, reached_s / length_s, pl.when(reached_s == 0).then(0.0)).clip(0, 1),
    )
    rules = {SHARED: pl.col("viewer").is_in(_shared(views)), PAST_END: pl.col("overrun"), NO_SHARE: share.is_null()}
    finished = pl.col("own_share") >= 1 - pl.min_horizontal(END_SHARE, END_S / length_s)
    ending = pl.when(finished).then(pl.lit("finished")).when("error").then(pl.lit("lost")).otherwise(pl.lit("quit"))
    device = pl.col("device").str.to_lowercase().str.replace_all("[^a-z]", "")
    return _without(views, rules, dropped).with_columns(
        ending=pl.coalesce("ending", ending.cast(ENDING)),
        device=pl.when(device.is_not_null()).then(device.replace_strict(DEVICES, default="other")),
    )


def _shared(views: pl.DataFrame) -> list[str]:
    viewers = views.group_by("viewer", "video").len().group_by("viewer").agg(views=pl.sum("len"), repeats=pl.max("len"))
    repeats = pl.col("repeats") >= SHARED_REPEATS
    # Where most viewers repeat a video, as in a trial on a single one, it marks nobody out.
    stands_out = repeats & (repeats.mean() <= 0.5)
    # A table's viewers may be numbered from 0, so there that id must also dwarf the others.
    others = pl.col("views").filter(~IS_ZERO).max()
    anonymous = IS_ZERO & (pl.col("views") >= SHARED_REPEATS) & (pl.col("views") > SHARED_EXCESS * others)
    return viewers.filter(stands_out | anonymous)["viewer"].to_list()


def _without(views: pl.DataFrame, rules: dict[str, pl.Expr], dropped: Counter[str]) -> pl.DataFrame:
    for rule, broken in rules.items():
        kept = views.remove(broken)
        dropped[rule] += len(views) - len(kept)
        views = kept
    return views

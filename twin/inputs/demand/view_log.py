"""A table with a row for each view: when, of what, and perhaps where and how long the video is."""

import re
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from simulator.arrays import Floats, Ints
from simulator.errors import TwinError
from simulator.units import DAY_S
from twin.inputs.dialect import Stated
from twin.inputs.names import SECONDS_IN
from twin.inputs.notes import counted
from twin.inputs.sheets import open_sheet
from twin.inputs.table import Table
from twin.inputs.tables import read_tables

TIMED = f"(_(in_)?({'|'.join(SECONDS_IN)}))"
SPELLINGS = {
    "time": f"(time|timestamp|start){TIMED}?|ts|date_?time|start_time|view_start|log_time else time_of_day else date",
    "video": "video|video_id|object|obj|content|content_id|asset|asset_id|title",
    "site": "site|site_id|edge|pop|region",
    # A bare `duration` is as often the time watched.
    "duration_s": f"(duration|length){TIMED}|(video|content|asset|title)_(duration|length){TIMED}?",
    "watched_s": "watched_s",
    "start_position_s": "start_position_s",
    "device": "device",
    "network": "network",
    "view": "(view|session|impression|playback)_id",
    "views": "(view|play)_?count|plays|count",
}
SEGMENT = re.compile(r"(?i)/[^/\s,]*(\d[^/\s,]*\.(m4s|ts|cmf[va])|(seg|chunk|frag)[^/\s,]*\d\.(mp4|m4[va]))\b")
SAME_LENGTH_S, SAME_LENGTH_SHARE = 1.0, 0.01  # players round a video's length in their own ways


@dataclass(frozen=True)
class ViewLog:
    times_s: Floats  # from the first view, in order
    clock_s: float  # the time of day of the first view, in the zone that it is written in
    video_of: Ints  # videos are numbered as they first appear
    site_of: Ints | None
    videos: pl.Series
    durations_s: Floats | None  # of each video
    sites: list[str]
    notes: tuple[str, ...]
    details: pl.DataFrame  # of each view: any of `watched_s`, `start_position_s`, `device` and `network`


def read_view_log(path: Path, stated: Stated | None = None) -> ViewLog:
    pieces, firsts, sheet = [], [], open_sheet(path, stated or Stated(), whole=False)
    if 2 * sum(map(bool, map(SEGMENT.search, sheet.head))) > len(sheet.head):
        raise _of_segments(path)
    for table in read_tables(sheet, SPELLINGS, ("time", "video")):
        named = {name: table.filled(name) for name in ("video", "site") if name in table}
        if 2 * named["video"].head(100).str.contains(SEGMENT.pattern).sum() > len(named["video"].head(100)):
            raise _of_segments(path)
        named |= {name: table.text(name) for name in ("view", "device", "network") if name in table}
        if "views" in table:
            fix = table.stated.fix("Give a row for each view", "views", "")
            table.refuse("views", table.numbers("views", missing_ok=True) > 1, f"may count the row's views. {fix}")
        times_s = table.times_s("time", counts=True)
        lengths = {"duration_s": _lengths_s(table)} if "duration_s" in table else {}
        spans = {
            name: table.amounts(name, missing_ok=True) for name in ("watched_s", "start_position_s") if name in table
        }
        pieces.append(pl.DataFrame({"time": times_s, **named, **lengths, **spans}))
        firsts.append((float(times_s.min()), (times_s.min() + table.utc_offset_s("time", times_s)) % DAY_S))
    rows = views = pl.concat(pieces).sort(pl.all())
    if "view" in rows:  # a log of events has several for each view
        views = rows.filter(pl.struct("view", "video").is_first_distinct() | pl.col("view").is_null())
    videos = views["video"].unique(maintain_order=True)
    sites = views["site"].unique().sort() if "site" in views else None
    return ViewLog(
        (views["time"] - views["time"][0]).to_numpy(),
        min(firsts)[1],
        _numbered(views["video"], videos),
        None if sites is None else _numbered(views["site"], sites),
        videos,
        _durations_s(views, f"{path}: {table.headers['duration_s']}") if "duration_s" in views else None,
        [] if sites is None else sites.to_list(),
        table.notes + counted("rows that repeat a view's id and its video left out", len(rows) - len(views)),
        views.drop("time", "video", "site", "view", "duration_s", strict=False),
    )


def _of_segments(path: Path) -> TwinError:
    return TwinError(
        f"{path}: its rows are requests for segments, not views. `twin fit service` makes a scenario of such a log."
    )


def _lengths_s(table: Table) -> pl.Series:
    """The video's length in each row, or null where the row gives none."""
    lengths_s = table.numbers("duration_s", missing_ok=True) * (table.unit("duration_s", SECONDS_IN) or 1)
    table.refuse(
        "duration_s",
        (lengths_s <= 0) | (lengths_s > DAY_S),
        "is not a video's length in seconds, above 0 and up to a day. Correct it, or rename the column.",
    )
    return pl.Series(lengths_s, nan_to_null=True)


def _durations_s(views: pl.DataFrame, where: str) -> Floats:
    """The length of each video, in the order in which they first appear."""
    length_s = pl.col("duration_s")
    videos = views.group_by("video", maintain_order=True).agg(least=length_s.min(), most=length_s.max())
    for video, _, _ in videos.filter(pl.col("most").is_null()).head(1).rows():
        raise TwinError(f"{where} is empty in every view of {video!r}. Fill in one, or remove the column.")
    slack_s = (SAME_LENGTH_SHARE * pl.col("most")).clip(SAME_LENGTH_S)
    for video, least_s, most_s in videos.filter(pl.col("most") - pl.col("least") > slack_s).head(1).rows():
        raise TwinError(
            f"{where} gives {video!r} both {least_s:g} s and {most_s:g} s. Give each video one length; "
            "if the column is the time watched, rename it `watched_s`."
        )
    return videos["most"].to_numpy()


def _numbered(names: pl.Series, distinct: pl.Series) -> Ints:
    return names.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64).to_numpy()

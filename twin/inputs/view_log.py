"""A table with a row for each view: when, of what, and perhaps where."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from simulator.arrays import Floats, Ints
from twin.inputs.tables import EARLIEST_EPOCH_S, Table, read_tables

SPELLINGS = {
    "time": "time|time_s|timestamp|ts|date|datetime|date_time|start|start_s|start_time|view_start",
    "video": "video|video_id|object|obj|content|content_id|asset|asset_id|title",
    "site": "site|site_id|edge|pop|region",
}
SERIAL_DAYS = 36526, 54789  # a spreadsheet's numbers for 2000-01-01 and 2050-01-01


@dataclass(frozen=True)
class ViewLog:
    times_s: Floats  # from the first view, in order
    video_of: Ints  # videos are numbered as they first appear
    site_of: Ints | None
    videos: pl.Series
    sites: list[str]
    notes: tuple[str, ...]


def read_view_log(path: Path, columns: Mapping[str, str]) -> ViewLog:
    pieces = []
    for table in read_tables(path, SPELLINGS, ("time", "video"), columns):
        names = [name for name in ("video", "site") if name in table]
        for name in names:
            table.refuse(name, (table.cells[name] == "").to_numpy(), "is empty. Fill it in or delete the row.")
        pieces.append(pl.DataFrame({"time": seconds(table), **{name: table.cells[name] for name in names}}))
    views = pl.concat(pieces).sort(pl.all())
    videos, sites = (
        views["video"].unique(maintain_order=True),
        views["site"].unique().sort() if "site" in views else None,
    )
    return ViewLog(
        (views["time"] - views["time"][0]).to_numpy(),
        _numbered(views["video"], videos),
        None if sites is None else _numbered(views["site"], sites),
        videos,
        [] if sites is None else sites.to_list(),
        table.notes,
    )


def seconds(table: Table) -> Floats:
    """Dates, Unix times, or seconds on any clock."""
    if table.holds_numbers("time") and not table.holds_compact_dates("time"):
        numbers = table.numbers("time")
        _refuse_serial_dates(table, numbers)
        if 2 * np.count_nonzero(numbers < EARLIEST_EPOCH_S) > len(numbers):
            return numbers
    return table.times_s("time")


def _refuse_serial_dates(table: Table, numbers: Floats) -> None:
    """Judged on the file's first piece, since a clock that counts seconds passes through the same numbers."""
    if not table.learned.get("time in seconds") and not re.search(r"(?i)[\W_]s\W*$|sec", table.headers["time"]):
        dated = (numbers >= SERIAL_DAYS[0]) & (numbers < SERIAL_DAYS[1])
        if dated.all():
            fix = "Write dates as 2024-12-31 23:59:00, or name a column of seconds time_s."
            table.refuse("time", dated, f"may be seconds or a spreadsheet's count of days. {fix}")
    table.learned["time in seconds"] = True


def _numbered(names: pl.Series, distinct: pl.Series) -> Ints:
    return names.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64).to_numpy()

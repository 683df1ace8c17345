"""A table with a row for each video and day (or hour), and a table of the videos' attributes."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from simulator.arrays import Floats
from simulator.errors import TwinError
from simulator.units import DAY_S
from twin.inputs.columns import locate
from twin.inputs.demand.tags import hashtags_parted
from twin.inputs.demand.view_clock import Clock, find_clock, read_days
from twin.inputs.dialect import Stated
from twin.inputs.names import column_key
from twin.inputs.sheets import open_sheet
from twin.inputs.table import NUMERIC, Table
from twin.inputs.tables import located_tables, read_table
from twin.options import option

VIDEO = {"video": r"(video|content|item|asset)_?id|video_name|content|item|id|bvid"}
PER_STEP, RUNNING = "daily|hourly|weekly|monthly|new|per_day", "total|cumulative|cum|lifetime|running|to_date"
SPELLINGS = VIDEO | {
    "day": r"time(_(s|ms|min|h))?|timestamp|date_?time|days|day_(number|index) else date else hours?",
    "views": rf"view|(view|play)_?count|({PER_STEP}|{RUNNING})_(views|plays)|views_({PER_STEP}|{RUNNING})|plays|hits",
    "year": "",
    "month": "",
    "published": r"(video_)?(publish(ed)?|upload(ed)?|release)_(time|date|at)",
    "uploader": r"(uploader|channel|author|creator)(_id)?",
    "followers": r"(follower|subscriber)(s|_count)|fans",
    "tags": r"tag|keywords",
}
MOST_CELLS = 50_000_000
MOST_VIEWS = 1e15
LONGEST_MONTH_DAYS = 31
MOST_LABELS = 50  # of a text attribute
# Of a running total: sites do take back a few views, but counts by step fall about as often as they rise.
FEWEST_RISES, RARE_FALLS, MANY_FALLS = 8, 0.1, 0.4
FEWEST_TO_MISS = 5  # videos with a row in a usual step; a step without any is then a hole in the export
COMPARED_STEPS, UNFINISHED = 28, 0.7  # a last step is cut short if it falls to this share of the worst recent fall


@dataclass(frozen=True)
class Counting:
    """What the user says of the counts. None leaves it to the table, which is refused if it may mean either."""

    cumulative: bool | None = None
    absent_is_zero: bool | None = None
    unfinished: bool | None = None  # the last step


@dataclass(frozen=True)
class ViewSeries:
    arrays: dict[str, Any]  # the fields of a `Panel`
    clock: Clock
    notes: list[str]


def read_view_series(
    path: Path,
    stated: Stated = Stated(),  # noqa: B008 (it is frozen)
    counting: Counting = Counting(),
    *,
    driver: str | None = None,
    attributes: str | Path | None = None,
) -> ViewSeries:
    stated = replace(stated, columns={**stated.columns, **({"driver": driver} if driver else {})})
    spellings = SPELLINGS | ({"driver": "driver"} if "driver" in stated.columns else {})
    table = read_table(open_sheet(path, stated), spellings, ("video", "day", "views"))
    notes = [f"{path.name}: {note}." for note in table.notes]
    table = _since_publication(_with_month(table), notes)
    days, dated = read_days(table)
    names = video_names(table)
    videos, rows = names.unique().sort(), names.rank("dense").to_numpy().astype(int) - 1
    order = np.lexsort((days, rows))
    offset_s = table.utc_offset_s("day", days * DAY_S) if dated else 0.0  # so that a day keeps the date that it shows
    clock, steps = find_clock(days, np.diff(days[order])[np.diff(rows[order]) == 0], dated=dated, utc_offset_s=offset_s)
    if len(videos) * (int(steps.max()) + 1) > MOST_CELLS:
        raise TwinError(
            f"{path}: {len(videos):,} videos over {steps.max() + 1:,} steps are too many to hold. "
            f"Look for a stray {table.headers['day']}, or split the file."
        )
    grid = _Grid(table, order, rows[order], steps[order], days[order], notes)
    views, counted = grid.series("views", counting)
    skipped = int(counted)  # a counter's first reading has nothing before it
    if np.isnan(views[:, skipped:]).all():
        raise TwinError(f"{path}: no video has a count of views. A running total needs two readings in a row.")
    end = views.shape[1] - bool(counting.unfinished)
    if end <= skipped:
        raise TwinError(f"{path}: it has only one step. Leave out {option('unfinished', True)}.")
    if dated and counting.unfinished is None and (share := _unfinished_share(views)) is not None:
        raise TwinError(
            f"{path}: on {clock.labels(np.array([end - 1]))[0]}, the last step, the typical video has {share:.0%} of "
            f"its views of the step before. Add {option('unfinished', True)} if the export cut it short, or "
            f"{option('unfinished', False)} if views fell."
        )
    arrays: dict[str, Any] = {"videos": videos.to_numpy().astype(str), "views": views[:, skipped:end]}
    if "driver" in table:
        arrays["driver"] = grid.series("driver", counting)[0][:, skipped:end]
    for name in ("uploader", "tags"):
        if name in table:
            texts = table.cells(name).gather(grid.first_given(name))
            arrays[name] = hashtags_parted(texts).str.replace_all(r"\s*[|,;]\s*", "|") if name == "tags" else texts
            arrays[name] = arrays[name].to_numpy().astype(str)
    if "followers" in table:
        arrays["followers"] = table.amounts("followers", missing_ok=True)[grid.first_given("followers")]
    if attributes is not None:
        arrays["attributes"] = _read_attributes(Path(attributes), videos, stated.columns.get("video"), notes)
    return ViewSeries(arrays | {"step_days": clock.step_days}, clock.later(skipped), notes)


def _with_month(table: Table) -> Table:
    """The table with `year`, `month` and a `day` of up to 31 joined into a date."""
    if "month" not in table or table.holds_dates("day") or table.numbers("day").max() > LONGEST_MONTH_DAYS:
        return table
    if "year" not in table:
        fix = table.stated.fix("Add a column `year`", "month", "")
        table.refuse("day", np.ones(len(table.lines), bool), f"may be a day of its month. {fix}")
    return table.with_cells("day", table.cells("year") + "-" + table.cells("month") + "-" + table.cells("day"))


def _since_publication(table: Table, notes: list[str]) -> Table:
    """The table without the zeros that YouTube Studio writes for the days before a video was published."""
    if "published" not in table:
        return table
    days, dated = read_days(table)
    if not dated or not table.holds_dates("published"):
        return table
    published = table.times_s("published", missing_ok=True) // DAY_S
    early = (days < published) & ~(table.amounts("views", missing_ok=True) > 0)
    if early.all() or not early.any():
        return table
    notes.append(f"{early.sum():,} rows without views from before `{table.headers['published']}` were left out.")
    return table.only(~early)


def _unfinished_share(views: Floats) -> float | None:
    """The median video's last step over the one before, if that falls far more than any recent step did."""
    recent = views[:, -COMPARED_STEPS - 2 :]
    ratios = recent[:, 1:] / np.where(recent[:, :-1] >= 10, recent[:, :-1], np.nan)
    telling = np.isfinite(ratios).sum(axis=0) >= 5
    if telling.sum() < 8 or not telling[-1]:  # a whole week is needed to tell it from a weekend
        return None
    *earlier, last = np.nanmedian(ratios[:, telling], axis=0)
    return float(last) if last < UNFINISHED * min(1, *earlier) else None


def video_names(table: Table) -> pl.Series:
    return table.filled("video").str.replace_all("\N{NO-BREAK SPACE}", " ", literal=True)


@dataclass(frozen=True)
class _Grid:
    """The table's rows, by video and then by time."""

    table: Table
    order: NDArray[np.intp]
    videos: NDArray[np.intp]
    steps: NDArray[np.intp]
    days: Floats
    notes: list[str]

    def first_given(self, name: str) -> NDArray[np.intp]:
        """Each video's first row with a value, so that a backtest is not told later ones."""
        empty = self.table.missing(name) if name == "followers" else (self.table.cells(name) == "").to_numpy()
        given_first = np.lexsort((empty[self.order], self.videos))
        return np.asarray(self.order[given_first][np.diff(self.videos, prepend=-1) > 0])

    def series(self, name: str, counting: Counting) -> tuple[Floats, bool]:
        """A column's counts by video and step, and whether it was a running total."""
        header, values = self.table.headers[name], self.table.amounts(name, missing_ok=True)
        self.table.refuse(name, values > MOST_VIEWS, "is too large for a count. Correct it or delete the row.")
        kept = self._distinct(name, values[self.order])
        videos, steps, values = self.videos[kept], self.steps[kept], values[self.order][kept]
        same_video = np.diff(videos) == 0
        cumulative = self._is_cumulative(name, np.diff(values)[same_video], counting.cumulative)
        grid = np.full((self.videos.max() + 1, self.steps.max() + 1), np.nan)
        self._count(same_video & (np.diff(steps) == 0), f"rows of `{header}` were merged with another in their step")
        if cumulative:
            np.fmax.at(grid, (videos, steps), values)
            grid = np.diff(grid, axis=1, prepend=np.nan)
            self._count(grid < 0, f"falls in `{header}` were taken as gaps")
            grid[grid < 0] = np.nan
        else:
            grid[videos, steps] = 0
            np.add.at(grid, (videos, steps), values)
        gaps = np.isnan(grid) & np.logical_or.accumulate(~np.isnan(grid), axis=1)
        if counting.absent_is_zero:
            grid[gaps] = 0
        elif counting.absent_is_zero is None and not cumulative and self._is_grouped():
            has_row = np.zeros(grid.shape, bool)
            has_row[self.videos, self.steps] = True
            rows = has_row.sum(axis=0)
            absent = gaps & ~has_row & ((rows > 0) | (np.median(rows) < FEWEST_TO_MISS))
            grid[absent] = 0
            self._count(
                absent,
                f"steps without a row have no `{header}`, as in a grouped export. "
                f"See {option('absent_is_zero', False)}",
            )
        advice = (
            f". If they mean none, add {option('absent_is_zero', True)}" if name == "views" and not cumulative else ""
        )
        self._count(gaps & np.isnan(grid), f"steps have no `{header}`, and are taken as unknown{advice}")
        return grid, cumulative

    def _is_grouped(self) -> bool:
        """Whether the least count is 1, as when a log's rows were counted by video and day."""
        return bool(np.nanmin(self.table.amounts("views", missing_ok=True), initial=np.inf) == 1)

    def _is_cumulative(self, name: str, changes: Floats, said: bool | None) -> bool:
        """Whether views are running totals, as the user or else the header says.

        The values can only contradict that, or leave it in doubt.
        """
        header, rises, falls = self.table.headers[name], (changes > 0).sum(), (changes < 0).sum()
        if said is not None and name == "views":
            return said
        is_named = re.search(rf"(^|_)({RUNNING})(_|$)", column_key(header))
        if re.search(rf"(^|_)({PER_STEP})(_|$)", column_key(header)):
            return False
        is_doubtful = falls > MANY_FALLS * rises if is_named else rises >= FEWEST_RISES and falls <= RARE_FALLS * rises
        if is_doubtful and said is None:
            raise TwinError(
                f"{self.table.path}: `{header}` rises {rises:,} times and falls {falls:,}, so it may be a running "
                "total or a count for each step. "
                f"Add {option('cumulative', True)} or {option('cumulative', False)}, or rename it "
                f"`cumulative_{name}` or `daily_{name}`."
            )
        return bool(said if is_doubtful else is_named)

    def _distinct(self, name: str, values: Floats) -> NDArray[np.intp]:
        """The rows that have a value and do not repeat the one before."""
        given = np.flatnonzero(~np.isnan(values))
        self._count(np.isnan(values), f"rows have an empty `{self.table.headers[name]}`")
        again = (np.diff(self.videos[given], prepend=-1) == 0) & (np.diff(self.days[given], prepend=np.nan) == 0)
        clashes = np.zeros(len(values), bool)
        clashes[self.order[given]] = again & (np.diff(values[given], prepend=np.nan) != 0)
        self.table.refuse(name, clashes, "differs from another row of that video and time. Keep one, or add them up.")
        self._count(again, f"repeated rows of `{self.table.headers[name]}` were left out")
        return np.asarray(given[~again])

    def _count(self, which: NDArray[np.bool_], what: str) -> None:
        if which.any():
            self.notes.append(f"{which.sum():,} {what}.")


def _read_attributes(path: Path, videos: pl.Series, key: str | None, notes: list[str]) -> Floats:
    """Numbers as they are, and a column of 0 and 1 for each common label of a text. Unknowns take the median."""
    sheet = open_sheet(path, Stated({"video": key} if key else {}, block=None))
    if (header := sheet.find_header(VIDEO)) is None or "video" not in header.matches:
        sheet = replace(sheet, stated=Stated(block=None))
    header, positions = locate(sheet, VIDEO, ("video",))
    names = {
        f"attribute_{at}": at for at, cell in enumerate(header.cells) if cell and at not in header.matches["video"]
    }
    (table,) = located_tables(sheet, header, positions | names, ("video",))
    notes += [f"{path.name}: {note}." for note in table.notes]
    listed = video_names(table)
    table.refuse("video", ~listed.is_first_distinct().to_numpy(), "is listed twice. Keep one row a video.")
    rows = videos.replace_strict(listed, range(len(listed)), default=-1, return_dtype=pl.Int64).to_numpy()
    scores = []
    for name in names:
        texts = table.cells(name).filter(~table.missing(name))
        if len(texts) and texts.str.contains(NUMERIC).mean() > 0.5:  # type: ignore[operator]
            scores.append(table.numbers(name, missing_ok=True))
        else:
            counts = table.text(name).drop_nulls().alias("label").value_counts().sort("count", "label", descending=True)
            common = counts.filter(pl.col("count") > 1)["label"][:MOST_LABELS]
            scores += [(table.cells(name) == label).to_numpy().astype(float) for label in common]
    if not scores or (rows < 0).all():
        raise TwinError(
            f"{path}: no attributes of these videos. Give a `video` column, and numbers or labels beside it."
        )
    if absent := (rows < 0).sum():
        notes.append(f"{absent:,} videos are not in {path.name}, and were given its median attributes.")
    known = np.column_stack(scores)
    found = np.where(rows[:, None] < 0, np.nan, known[rows])
    return np.where(np.isnan(found), np.nanmedian(known, axis=0), found)

"""A table with a row for each video and day (or hour), and a table of the videos' attributes."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from simulator.arrays import Floats
from simulator.errors import TwinError
from twin.inputs.cells import hashtags_parted
from twin.inputs.sheets import open_sheet
from twin.inputs.table import NUMERIC
from twin.inputs.tables import Table, named_table, read_table
from twin.inputs.totals import without_subtotals
from twin.inputs.view_clock import Clock, find_clock, read_days

VIDEO = {"video": r"(video|content|item|asset)_?id|video_name|content|item|id|bvid"}
SPELLINGS = VIDEO | {
    "day": r"date|time|timestamp|date_?time|hours?|days|day_(number|index)",
    "views": r"view|(view|play)_?count|(daily|hourly|total|cumulative)_views|plays|hits",
    "uploader": r"(uploader|channel|author|creator)(_id)?",
    "followers": r"(follower|subscriber)(s|_count)|fans",
    "tags": r"tag|keywords",
}
MOST_CELLS = 50_000_000
MOST_VIEWS = 1e15
MOST_LABELS = 50  # of a text attribute
FEWEST_RISES, MOST_FALLS = 8, 0.03  # of a counter; sites do take back a few views
COMPARED_STEPS, UNFINISHED = 28, 0.7  # a last step is cut short if it falls to this share of the worst recent fall


@dataclass(frozen=True)
class ViewSeries:
    arrays: dict[str, Any]  # the fields of a `Panel`
    clock: Clock
    notes: list[str]


def read_view_series(
    path: Path,
    *,
    columns: Mapping[str, str] | None = None,
    driver: str | None = None,
    attributes: str | Path | None = None,
    cumulative: bool | None = None,
    absent_is_zero: bool = False,
) -> ViewSeries:
    """`cumulative` says whether views are running totals; without it, they are if they hardly ever fall."""
    columns = dict(columns or {}) | ({"driver": driver} if driver else {})
    spellings = SPELLINGS | ({"driver": "driver"} if "driver" in columns else {})
    table = read_table(path, spellings, ("video", "day", "views"), columns)
    table = without_subtotals(table, "video", "views")
    notes = [f"{path.name}: {note}." for note in table.notes]
    days, dated = read_days(table)
    names = _names(table)
    videos, rows = names.unique().sort(), names.rank("dense").to_numpy().astype(int) - 1
    order = np.lexsort((days, rows))
    clock, steps = find_clock(days, np.diff(days[order])[np.diff(rows[order]) == 0], dated=dated)
    if len(videos) * (int(steps.max()) + 1) > MOST_CELLS:
        raise TwinError(
            f"{path}: {len(videos):,} videos over {steps.max() + 1:,} steps are too many to hold. "
            f"Look for a stray {table.headers['day']}, or split the file."
        )
    grid = _Grid(table, order, rows[order], steps[order], days[order], notes)
    views, counted = grid.series("views", cumulative, absent_is_zero=absent_is_zero)
    skipped = int(counted)  # a counter's first reading has nothing before it
    if np.isnan(views[:, skipped:]).all():
        raise TwinError(f"{path}: no video has a count of views. A running total needs two readings in a row.")
    end = views.shape[1]
    if dated and (share := _unfinished_share(views)) is not None:
        end -= 1
        notes.append(
            f"Left out {clock.labels(np.array([end]))[0]} as unfinished: "
            f"the typical video has {100 * share:.0f} % of its views of the step before."
        )
    arrays: dict[str, Any] = {"videos": videos.to_numpy().astype(str), "views": views[:, skipped:end]}
    if "driver" in table:
        arrays["driver"] = grid.series("driver", None, absent_is_zero=absent_is_zero)[0][:, skipped:end]
    for name in ("uploader", "tags"):
        if name in table:
            texts = table.cells[name].gather(grid.first_given(name))
            arrays[name] = hashtags_parted(texts).str.replace_all(r"\s*[|,;]\s*", "|") if name == "tags" else texts
            arrays[name] = arrays[name].to_numpy().astype(str)
    if "followers" in table:
        arrays["followers"] = table.amounts("followers", missing_ok=True)[grid.first_given("followers")]
    if attributes is not None:
        arrays["attributes"] = _read_attributes(Path(attributes), videos, columns.get("video"), notes)
    return ViewSeries(arrays | {"step_days": clock.step_days}, clock.later(skipped), notes)


def _unfinished_share(views: Floats) -> float | None:
    """An export made at noon shows every video falling at once, further than in any recent step."""
    recent = views[:, -COMPARED_STEPS - 2 :]
    ratios = recent[:, 1:] / np.where(recent[:, :-1] >= 10, recent[:, :-1], np.nan)
    telling = np.isfinite(ratios).sum(axis=0) >= 5
    if telling.sum() < 8 or not telling[-1]:  # a whole week is needed to tell it from a weekend
        return None
    *earlier, last = np.nanmedian(ratios[:, telling], axis=0)
    return float(last) if last < UNFINISHED * min(1, *earlier) else None


def _names(table: Table) -> pl.Series:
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
        given_first = np.lexsort((self.table.missing(name)[self.order], self.videos))
        return np.asarray(self.order[given_first][np.diff(self.videos, prepend=-1) > 0])

    def series(self, name: str, cumulative: bool | None, *, absent_is_zero: bool) -> tuple[Floats, bool]:
        """[video, step], and whether the column was a running total."""
        header, values = self.table.headers[name], self.table.amounts(name, missing_ok=True)
        self.table.refuse(name, values > MOST_VIEWS, "is too large for a count. Correct it or delete the row.")
        kept = self._distinct(name, values[self.order])
        videos, steps, values = self.videos[kept], self.steps[kept], values[self.order][kept]
        same_video = np.diff(videos) == 0
        if cumulative is None:
            changes = np.diff(values)[same_video]
            rises = (changes > 0).sum()
            cumulative = bool(rises >= FEWEST_RISES and (changes < 0).sum() <= MOST_FALLS * rises)
            if cumulative:
                undo = " If it is not, add --no-cumulative." * (name == "views")
                self.notes.append(f"`{header}` hardly ever falls, so it was read as a running total.{undo}")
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
        if absent_is_zero:
            grid[gaps] = 0
        else:
            advice = ". If they mean none, add --absent-is-zero" * (name == "views" and not cumulative)
            self._count(gaps, f"steps have no `{header}`, and are taken as unknown{advice}")
        return grid, cumulative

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
    sheet = open_sheet(path)
    columns = {"video": key} if key and sheet.find_header(VIDEO, {"video": key}) else {}
    header = sheet.find_header(VIDEO, columns)
    others = (
        [cell for at, cell in enumerate(header.cells) if cell and at not in header.matches["video"]] if header else []
    )
    names = {f"attribute_{index}": cell for index, cell in enumerate(others)}
    table = named_table(sheet, VIDEO | {name: name for name in names}, ("video",), columns | names)
    notes += [f"{path.name}: {note}." for note in table.notes]
    listed = _names(table)
    table.refuse("video", ~listed.is_first_distinct().to_numpy(), "is listed twice. Keep one row a video.")
    rows = videos.replace_strict(listed, range(len(listed)), default=-1, return_dtype=pl.Int64).to_numpy()
    scores = []
    for name in names:
        texts = table.text(name).drop_nulls()
        if len(texts) and texts.str.contains(NUMERIC).mean() > 0.5:  # type: ignore[operator]
            scores.append(table.numbers(name, missing_ok=True))
        else:
            counts = texts.alias("label").value_counts().sort("count", "label", descending=True)
            common = counts.filter(pl.col("count") > 1)["label"][:MOST_LABELS]
            scores += [(table.cells[name] == label).to_numpy().astype(float) for label in common]
    if not scores or (rows < 0).all():
        raise TwinError(
            f"{path}: no attributes of these videos. Give a `video` column, and numbers or labels beside it."
        )
    if absent := (rows < 0).sum():
        notes.append(f"{absent:,} videos are not in {path.name}, and were given its median attributes.")
    known = np.column_stack(scores)
    found = np.where(rows[:, None] < 0, np.nan, known[rows])
    return np.where(np.isnan(found), np.nanmedian(known, axis=0), found)

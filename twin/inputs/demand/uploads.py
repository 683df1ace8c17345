"""An upload log: a row an upload."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from simulator.arrays import Floats
from simulator.errors import TwinError
from simulator.units import DAY_S, HOUR_S
from twin.inputs.demand.tags import hashtags_parted
from twin.inputs.dialect import Stated
from twin.inputs.sheets import open_sheet
from twin.inputs.table import Table
from twin.inputs.tables import read_table

SPELLINGS = {
    "time": r"(video_)?(upload(ed)?|publish(ed)?|pub)_?(date|time|at)|uploaded|published"
    r" else time(_(s|ms|min|h))?|timestamp|date_?time|created_?(date|time|at) else date|day",
    "tags": r"tag|keywords|channels",
    "uploader": r"(uploader|channel|creator|author|user)(_?id)?",
    "views": r"view_?count|nb_views",
    "comments": r"comment_?count|nb_comments",
    "genre": r"genres",
    "category": r"category_name",
    "video": r"video_?id else content(_id)?",
    "uploads": r"(upload|video)s?_?count|count|(n|num|number_of|new|total|daily)_(uploads|videos)"
    r"|videos(_(published|uploaded|added))?",
}
MACHINE_TAG = r"^\w+:\w+="  # an order to the site, such as `yt:cc=on`, which says nothing of the video
FEWEST_DAYS, FEWEST_UPLOADS = 3, 10
COMPARED_DAYS = 14
SUSPECT_GAP_DAYS = 30
FEWEST_SHARED = 4  # pairs of uploads in one step, expected by chance
MOST_COUNTED = 10_000_000


@dataclass(frozen=True)
class UploadLog:
    rows: pl.DataFrame  # `time_s`, `tags`, `uploader` and `popularity`, in order of time
    start: int  # days since 1970
    end: int  # the day after the last whole one
    notes: list[str]


def read_uploads(path: str | Path, stated: Stated | None = None) -> UploadLog:
    table = read_table(open_sheet(Path(path), stated or Stated()), SPELLINGS, ["time"])
    times_s = table.times_s("time", missing_ok=True)
    times_s = np.where(times_s == 0, np.nan, times_s)  # how databases write an unknown time
    notes = list(table.notes)
    popularity = np.zeros(len(times_s))
    for name in {"views", "comments"} & set(table.columns):
        popularity += np.nan_to_num(table.amounts(name, missing_ok=True))
    uploader = table.text("uploader").str.normalize("NFKC") if "uploader" in table else pl.lit(None, pl.String)
    rows = pl.DataFrame({"time_s": times_s, "popularity": popularity}).with_columns(
        tags=_tags(table), uploader=uploader
    )
    if undated := np.isnan(times_s).sum():
        notes.append(f"Left out {undated:,} rows without a time.")
    rows = (
        _row_an_upload(table, rows, notes)
        .filter(pl.col("time_s").is_not_nan())
        .sort("time_s", "uploader", "popularity", pl.col("tags").list.join("|"))
    )
    if rows["uploader"].count():
        # Uploads without an uploader are each taken to have their own.
        unknown = pl.len() + 1 + pl.int_range(pl.len())
        rows = rows.with_columns(pl.col("uploader").rank("dense").cast(pl.Int64).fill_null(unknown))

    days = rows["time_s"].to_numpy() / DAY_S
    start, end = _whole_days(days, notes) if len(days) else (0, 0)
    if end - start < FEWEST_DAYS:
        raise TwinError(f"{path}: the uploads span {end - start} whole days. Give at least {FEWEST_DAYS}, and best 30.")
    if len(rows) < FEWEST_UPLOADS:
        raise TwinError(f"{path}: it has only {len(rows)} uploads. Give at least {FEWEST_UPLOADS}, and best hundreds.")
    usual = np.diff(days[:-3][days[:-3] > days[-4:][0] - 365])  # of the last year, as a stray may lie early too
    if len(usual) and np.diff(days[-4:]).max() > max(SUSPECT_GAP_DAYS, 10 * usual.max()):
        table.refuse(
            "time", times_s == np.nanmax(times_s), "is long after the other uploads. Correct or delete the row."
        )
    return UploadLog(rows, start, end, notes)


def _row_an_upload(table: Table, rows: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """One row for each upload: a video listed twice is kept once, and a summary's row is repeated by its count."""
    if "video" in table:
        first = rows.select(pl.struct("time_s", table.cells("video").alias("video")).is_first_distinct()).to_series()
        kept = rows.filter(first | (table.cells("video") == "") | rows["time_s"].is_nan())
        if repeats := len(rows) - len(kept):
            notes.append(f"Left out {repeats:,} rows that repeat a video and its time.")
        return kept
    is_on_the_hour = not (rows["time_s"].drop_nans() % HOUR_S).sum()
    may_be_summary = "uploader" not in table and is_on_the_hour
    if "uploads" not in table:
        if may_be_summary and "uploads" not in table.stated.columns and _fills_a_grid(rows):
            raise TwinError(
                f"{table.path}: it has a row for each day or hour, as a summary does, and not for each upload. Add "
                f"{table.stated.option('uploads', 'THEIRS')} for its counts, or {table.stated.option('uploads', '')} "
                "if each row is one upload."
            )
        return rows
    header = table.headers["uploads"]
    if not (may_be_summary or "uploads" in table.stated.columns):  # it may be the uploader's total
        if is_on_the_hour:
            choice = table.stated.option("uploads", header, "")
            raise TwinError(f"{table.path}: `{header}` may count each row's uploads, or its uploader's. Add {choice}.")
        notes.append(f"`{header}` is not used: each row is taken as one upload.")
        return rows
    counts = table.amounts("uploads")
    table.refuse("uploads", counts % 1 > 0, "is not a whole number of uploads. Correct it, or rename the column.")
    table.refuse("uploads", counts.cumsum() > MOST_COUNTED, f"takes the sum past {MOST_COUNTED:,}. Give fewer days.")
    notes.append(f"`{header}` was read as each row's number of uploads. If it is not, rename that column.")
    return rows[np.repeat(np.arange(len(rows)), counts.astype(int))]


def _fills_a_grid(rows: pl.DataFrame) -> bool:
    """Whether no step of the clock has two rows for a tag, though so many uploads would share some by chance."""
    rows = rows.filter(pl.col("time_s").is_not_nan()).select("time_s", pl.col("tags").list.join("|"))
    steps_s = np.diff(np.unique(rows["time_s"]))
    if len(steps_s) < FEWEST_DAYS - 1 or rows.is_duplicated().any():
        return False
    cells = (steps_s.sum() / np.median(steps_s) + 1) * rows["tags"].n_unique()
    return bool(len(rows) ** 2 / (2 * cells) >= FEWEST_SHARED)


def _tags(table: Table) -> pl.Expr:
    """Split at `|`, or in a file without any, at commas and semicolons. Lists such as ['a', 'b'] read too."""
    name = next((name for name in ("tags", "genre", "category") if name in table), None)
    if name is None:
        return pl.lit([], pl.List(pl.String))
    cells = table.text(name).fill_null("").str.normalize("NFKC").str.to_lowercase()
    cells = cells.str.replace(r"^\[(.*)\]$", "${1}")
    if not cells.str.contains("|", literal=True).any():
        cells = cells.str.replace_all("[,;]", "|")
    tag = pl.element().str.strip_chars(" \t'\"")
    kept = tag.filter(tag != "", ~tag.str.contains(MACHINE_TAG))
    return pl.lit(hashtags_parted(cells).str.split("|").list.eval(kept).list.unique(maintain_order=True))


def _whole_days(days: Floats, notes: list[str]) -> tuple[int, int]:
    """The first whole day, and the day after the last. A day that the export cuts short would look like a trend."""
    day, clock = np.divmod(days, 1)
    first, last = int(day[0]), int(day[-1])

    def is_cut(name: str, edge: int, beyond: np.typing.NDArray[np.bool_]) -> bool:
        near = (day != edge) & (np.abs(day - edge) <= COMPARED_DAYS)
        missed = (near & beyond).sum()
        cut = bool(missed > max(0.1 * near.sum(), 4 * min(COMPARED_DAYS, last - first)))
        if cut:
            notes.append(
                f"Left out {(day == edge).sum():,} uploads of the {name} day, as the log holds only part of it."
            )
        return cut

    return first + is_cut("first", first, clock < clock[0]), last + 1 - is_cut("last", last, clock > clock[-1])

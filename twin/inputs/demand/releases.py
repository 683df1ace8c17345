"""A catalogue: a row a title, with any metadata."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from simulator.errors import TwinError
from twin.inputs.columns import locate
from twin.inputs.dialect import Stated
from twin.inputs.names import PANDAS_INDEX, column_key
from twin.inputs.sheets import open_sheet
from twin.inputs.table import Table, to_numbers
from twin.inputs.tables import located_tables
from twin.options import column_option, option
from twin.section import nearest

SPELLINGS = {
    "title": "name|(video|content|program|programme|movie|show)_(title|name)",
    "release": "released|(release|publish|published|premiere|air|launch)_(date|time|at)|published|premiered?|aired",
    "views": "(view|play)_?count|total_views|plays",
    "series": "franchise|(series|franchise)_(id|name|title)",
    "related_views": r"(related|previous|prev|prequel)_(views?|view_count|plays|members)",
}
CORE = tuple(SPELLINGS)
ID_NAME = re.compile(r"(^|_)(id|uid|uuid|guid|key|index|code|url|slug|sku)$|^unnamed")
UNDATED = r"(?i)^\D*$|\btb[acd]\b"  # such as `Coming soon` and `TBA 2026`
MOSTLY = 0.9


@dataclass(frozen=True)
class Catalogue:
    titles: pl.DataFrame  # in the file's order; `views` is null for those to come. Metadata is named by `column_key`
    notes: list[str]


def read_catalogue(
    path: Path, stated: Stated | None = None, ignore: Sequence[str] = (), *, needs_views: bool = True
) -> Catalogue:
    sheet = open_sheet(path, stated or Stated())
    required = ("title", "release", "views") if needs_views else ("title", "release")
    header, core = locate(sheet, SPELLINGS, required)
    keys = [column_key(cell) for cell in header.cells]
    ignored = {column_key(name) for name in ignore}
    for name in ignored - set(keys):
        raise TwinError(f"{path}: no column {name!r} to ignore. {nearest(name, keys)}")
    keys = ["" if re.fullmatch(PANDAS_INDEX, key) else key for key in keys]
    others = {key: at for at, key in enumerate(keys) if key and key not in ignored and at not in core.values()}
    for key in others:
        if keys.count(key) > 1:
            raise TwinError(f"{path}, line {header.line}: two columns are called {key!r}. Rename one.")
    notes = [f"Left out {keys.count('')} of the columns for having no name."] if "" in keys else []
    # One of ours that was mapped to another column, such as the file's own `views`, is not metadata.
    notes += [
        f"Left out `{header.cells[others.pop(key)]}`: another column was named as {key}."
        for key in CORE
        if key in others
    ]
    metadata = {f"{key} metadata": at for key, at in others.items()}  # so that none is taken for a time or a name
    (table,) = located_tables(sheet, header, core | metadata, required[:2])
    present = {name for name, at in core.items() if keys[at] not in ignored}

    def amounts(name: str) -> pl.Series:
        values = table.amounts(name, missing_ok=True) if name in table else np.full(len(table.lines), np.nan)
        return pl.Series(name, values, nan_to_null=True)

    titles = pl.DataFrame(
        {
            "title": table.filled("title"),
            "release": _releases(table),
            "views": amounts("views"),
            "series": table.text("series").str.to_lowercase() if "series" in present else None,
            **{key: _metadata(table, key, notes) for key in others},
        }
    ).cast({"series": pl.String})
    if "related_views" in present:
        titles = titles.with_columns(amounts("related_views"))
        notes.append(
            f"`{table.headers['related_views']}` is taken as an earlier work's views. If they were counted after "
            f"the release, scores will look too good: name it in {option('ignore')}, and `series` supplies them."
        )
    dated = _unreleased_emptied(titles.drop_nulls("release"), notes)
    distinct = dated.unique(maintain_order=True)
    left_out = {"without a release date": len(titles) - len(dated), "that repeat another": len(dated) - len(distinct)}
    notes += [f"Left out {count:,} of the rows {why}." for why, count in left_out.items() if count]
    return Catalogue(distinct, [*table.notes, *notes])


def _unreleased_emptied(titles: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """The titles, with null views for those not out yet. Exports often give them 0, which looks like a flop."""
    unreleased = (pl.col("views") == 0) & (pl.col("release") > pl.col("release").filter(pl.col("views") > 0).max())
    if count := len(titles.filter(unreleased)):
        notes.append(f"{count:,} titles have 0 views and follow the last with any, so they count as not yet released.")
    return titles.with_columns(views=pl.when(unreleased).then(None).otherwise("views"))


def _releases(table: Table) -> pl.Series:
    if (undated := table.cells("release").str.contains(UNDATED)).any():
        problem = f"is not a date, nor is any below it. Name the dates with {column_option('release')}."
        table.refuse("release", np.full(len(undated), undated.all()), problem)
        table = table.with_cells("release", table.cells("release").set(undated, ""))
    cells = table.text("release")
    years = cells.str.contains(r"^(18|19|20)\d\d$")
    if years.all():
        return (cells + "-01-01").str.to_datetime("%Y-%m-%d", time_unit="us")
    table.refuse("release", years.fill_null(False).to_numpy(), "is only a year, among dates. Write a whole date.")
    times_us = pl.Series(np.round(table.times_s("release", missing_ok=True) * 1e6), nan_to_null=True)
    return times_us.cast(pl.Int64).cast(pl.Datetime("us"))


def _metadata(table: Table, key: str, notes: list[str]) -> pl.Series:
    """Numbers if nearly all cells are, as with a count of episodes that is sometimes `Unknown`. Otherwise text."""
    name = f"{key} metadata"
    cells = table.cells(name).clone().scatter(np.flatnonzero(table.missing(name)), None)
    numeric = (to_numbers(cells, ".").is_finite() | to_numbers(cells, ",").is_finite()).fill_null(False)
    if ID_NAME.search(key) or numeric.sum() <= MOSTLY * cells.count():
        return table.text(name)
    if odd := cells.count() - int(numeric.sum()):
        notes.append(f"`{table.headers[name]}` is not a number in {odd:,} of the rows, where it counts as missing.")
        table = table.with_cells(name, table.cells(name).set(~numeric, ""))
    return pl.Series(table.numbers(name, missing_ok=True), nan_to_null=True)

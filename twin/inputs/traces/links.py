"""A table of several links. Each is a trace of its own, and their rates are never mixed."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from simulator.arrays import Floats
from simulator.errors import TwinError
from twin.inputs.table import Table
from twin.inputs.traces.formats import LINK_KEYS
from twin.options import option

NUMBERED = "(_?(id|num|number|no|name))"
LINK = (
    f"(trace|link){NUMBERED}? else (run|session|trip|drive|flow){NUMBERED}? else unit{NUMBERED}"
    f" else (user|client|subscriber|device|probe|test){NUMBERED}? else operator|carrier|isp|direction"
)
MOST_LINKS = 100_000


def links(table: Table) -> Iterator[tuple[str, Table]]:
    """Each link's label and rows. A column that was only found by its name is passed over if no rows share a link."""
    keys = [name for name in LINK_KEYS if name in table]
    labels = (pl.lit(f"#{table.headers[name]}=") + table.cells(name) for name in keys)
    names = pl.select(pl.concat_str(labels)).to_series() if keys else pl.Series([""])
    if names.n_unique() == 1 or ("link" not in table.stated.columns and names.n_unique() == len(names)):
        yield "", table
        return
    table.filled("link")
    groups = names.alias("link").to_frame().with_row_index().group_by("link", maintain_order=True).all()
    if len(groups) > MOST_LINKS:
        raise TwinError(f"{table.path}: {table.headers['link']!r} parts it into over {MOST_LINKS:,} traces. Split it.")
    for name, rows in zip(groups["link"], groups["index"], strict=True):
        columns = {ours: column.gather(rows) for ours, column in table.columns.items()}
        yield name, replace(table, columns=columns, lines=table.lines[rows.to_numpy()])


def refuse_mixed_links(table: Table, time_s: Floats, kbps: Floats, others: Table) -> None:
    """Refuse times that start again, or whose repeats an unused column explains. Others are coarse or shuffled."""
    rows = pl.DataFrame({"time": time_s, "kbps": kbps, "line": table.lines})
    rows = rows.unique(["time", "kbps"], keep="first", maintain_order=True)
    if (rows["time"].diff() > 0).all():
        return
    lines = others.lines.searchsorted(rows["line"].to_numpy())
    parting = [name for name in others.columns if _parts(rows.with_columns(link=others.cells(name).gather(lines)))]
    starts_again = rows["time"].rle_id().n_unique() > rows["time"].n_unique()
    if starts_again or (parting and table.stated.columns.get("link") != ""):
        used = [table.headers[name] for name in LINK_KEYS if name in table]
        column = ",".join([*used, others.headers[parting[0]] if parting else "COLUMN"])
        split = option("split_by", column, table.stated.block)
        whole = "" if starts_again else f", or add {table.stated.option('link', '')} if they are one link's"
        problem = (
            f"is no later than the row before, so the rows may be of several links. Part them with {split}{whole}."
        )
        table.refuse("time", np.diff(time_s, prepend=-np.inf) <= 0, problem)


def _parts(rows: pl.DataFrame) -> bool:
    """Whether each `link` has several rows, in order of time."""
    is_in_order = rows.select((pl.col("time").diff().over("link") > 0).all()).item()
    return bool(is_in_order and rows["link"].is_duplicated().all())

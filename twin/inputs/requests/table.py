"""A row a request, in any file that the table reader takes."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from simulator.arrays import Ints
from twin.inputs import view_log
from twin.inputs.requests.drops import NOT_GET, NOT_SUCCESS, SUCCESSES, Drops
from twin.inputs.requests.keys import hashed, without_cmcd
from twin.inputs.requests.log import Piece
from twin.inputs.tables import Table, read_tables

SPELLINGS = {
    "object": "(object|obj|key|cache_key|item|content|asset|video|file|url|uri)(_?id)?|id|cs_uri(_stem)?"
    "|((client_)?(request|req)_)?(uri|url|path)",
    # Not `request_time`, which in nginx is how long a request took.
    "time": f"{view_log.SPELLINGS['time']}|(clock|unix|epoch)_time|(time|timestamp)_(s|ms|us|utc|local|iso8601)"
    "|msec|edge_start_timestamp",
    "size": "((object|obj|response|edge_response|file|content|sc)_?)?(size|bytes)(_bytes|_b)?|content_length"
    "|(body_)?bytes_sent",
    "site": f"{view_log.SPELLINGS['site']}|edge_id|edge_location|x_edge_location|edge_colo_code",
    "range": "(http|cs|byte)_range",
    "method": "(http|request|client_request|cs)_method",
    "status": "((http|response|edge_response|sc)_)?status(_code)?",
}
DROPS = {  # by column. Other words, such as a status of HIT, are not HTTP's and drop nothing
    "method": (NOT_GET, pl.col("method").str.contains("(?i)^(HEAD|POST|PUT|DELETE|OPTIONS|PATCH|PURGE)$")),
    "status": (NOT_SUCCESS, pl.col("status").str.contains(r"^\d{3}$") & ~pl.col("status").is_in(SUCCESSES)),
}


def read(path: Path, columns: Mapping[str, str]) -> Iterator[Piece]:
    drops = Drops()
    for whole in read_tables(path, SPELLINGS, ("object",), columns):
        table = _successful(whole, drops)
        if not len(table.lines):
            yield Piece(np.empty(0, np.int64), notes=table.notes + drops.notes)
            continue
        yield Piece(
            _names(table),
            view_log.seconds(table) if "time" in table else None,
            table.amounts("size") if "size" in table else None,
            _filled(table, "site") if "site" in table else None,
            table.notes + drops.notes,
        )


def _successful(table: Table, drops: Drops) -> Table:
    names = [name for name in DROPS if name in table]
    if not names:
        return table
    rows = pl.DataFrame({name: table.cells[name] for name in names}).with_row_index()
    kept = drops.kept(rows, dict(DROPS[name] for name in names))["index"]
    cells, typed = ({name: column[kept] for name, column in each.items()} for each in (table.cells, table.typed))
    return replace(table, cells=cells, typed=typed, lines=table.lines[kept.to_numpy()])


def _names(table: Table) -> Ints:
    """A plain integer is its own name, whether its piece of the file came typed or as text."""
    if "range" in table:
        return hashed(without_cmcd(_filled(table, "object")) + " " + table.cells["range"].replace("-", ""))
    stored = table.typed.get("object")
    if stored is not None and stored.dtype.is_integer() and not stored.has_nulls():
        return stored.to_numpy(writable=True) if stored.dtype == pl.Int64 else hashed(stored)
    cells = without_cmcd(_filled(table, "object"))
    names, integers = hashed(cells), cells.cast(pl.Int64, strict=False)
    plain = integers.cast(pl.String).eq_missing(cells)
    names[plain.to_numpy()] = integers.filter(plain).to_numpy()
    return names


def _filled(table: Table, name: str) -> pl.Series:
    table.refuse(name, (table.cells[name] == "").to_numpy(), "is empty. Fill it in or delete the row.")
    return table.cells[name]

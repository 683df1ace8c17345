"""A row a request, in any file that the table reader takes."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl

from simulator.arrays import Ints
from twin.inputs import view_log
from twin.inputs.requests.keys import hashed, without_cmcd
from twin.inputs.requests.log import Piece
from twin.inputs.tables import Table, read_tables

SPELLINGS = {
    "object": "(object|obj|key|cache_key|item|content|asset|video|file|url|uri)(_?id)?|id|path|request_uri|cs_uri_stem",
    "time": f"{view_log.SPELLINGS['time']}|(clock|unix|epoch|request)_time|(time|timestamp)_(s|ms|us|utc)",
    "size": "((object|obj|response|file|content|sc)_?)?(size|bytes)(_bytes|_b)?|content_length|(body_)?bytes_sent",
    "site": f"{view_log.SPELLINGS['site']}|edge_id|edge_location|x_edge_location",
}


def read(path: Path, columns: Mapping[str, str]) -> Iterator[Piece]:
    for table in read_tables(path, SPELLINGS, ("object",), columns):
        yield Piece(
            _names(table),
            view_log.seconds(table) if "time" in table else None,
            table.amounts("size") if "size" in table else None,
            _filled(table, "site") if "site" in table else None,
            table.notes,
        )


def _names(table: Table) -> Ints:
    """A plain integer is its own name, whether its piece of the file came typed or as text."""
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

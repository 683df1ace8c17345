"""Parquet files as tables."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from simulator.errors import TwinError
from twin.inputs.cells import Texts
from twin.inputs.table import NoRowsError, Table

PIECE_ROWS = 2**18


def column_names(path: Path) -> list[str]:
    if not path.is_file():
        raise TwinError(f"{path}: no such file. Check the path.")
    with _reading(path):
        return _scan(path).collect_schema().names()


def first_rows(path: Path, count: int) -> list[list[str]]:
    with _reading(path):
        return [[str(cell) for cell in row] for row in _scan(path).head(count).collect().rows()]


def parquet_tables(path: Path, headers: Mapping[str, str], whole: bool) -> Iterator[Table]:
    rows = _scan(path).select(pl.nth(column_names(path).index(name)) for name in set(headers.values()))
    with _reading(path):
        count = rows.select(pl.len()).collect().item()
    if not count:
        raise NoRowsError(f"{path}: no rows. Add at least one.")
    step = count if whole else PIECE_ROWS
    learned: dict[str, Any] = {}
    for start in range(0, count, step):
        with _reading(path):
            frame = rows.slice(start, step).collect()
        columns = {ours: frame[theirs] for ours, theirs in headers.items()}
        typed = {
            ours: column
            for ours, column in columns.items()
            if column.dtype.is_numeric() or column.dtype in (pl.Date, pl.Datetime)
        }
        end = start + len(frame)
        rows_read = np.arange(start, end) + 1
        yield Table(
            path,
            Texts(path, columns),
            headers,
            rows_read,
            typed,
            share_read=end / count,
            learned=learned,
            row_word="row",
        )


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0][:120]
        raise TwinError(f"{path}: cannot be read as Parquet ({cause}). Export it again.") from None

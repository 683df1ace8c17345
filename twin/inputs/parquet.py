"""Parquet files as tables. Numbers and dates become text only for those who ask for text."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from simulator.errors import TwinError
from twin.inputs.table import NoRowsError, Table

PIECE_ROWS = 2**18
LARGEST_EXACT = 2**53


class Texts(Mapping[str, pl.Series]):
    """Columns as cells, converted when first asked for. Those named in `ready` are cells already."""

    def __init__(self, path: Path, columns: Mapping[str, pl.Series], ready: Iterable[str] = ()) -> None:
        self._path, self._columns = path, columns
        self._texts = {name: columns[name] for name in ready}

    def __getitem__(self, name: str) -> pl.Series:
        if name not in self._texts:
            column = self._columns[name]
            if column.dtype.is_float():
                column = column.fill_nan(None)
                if ((column == column.floor()) & (column.abs() < LARGEST_EXACT)).all():
                    column = column.cast(pl.Int64)  # ids that a missing value once turned into floats
            with _reading(self._path, f"Save the column {column.name!r} as text, numbers or dates."):
                if isinstance(column.dtype, pl.List):
                    column = column.cast(pl.List(pl.String)).list.join("|")
                self._texts[name] = column.cast(pl.String).fill_null("").str.strip_chars()
        return self._texts[name]

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)


def column_names(path: Path) -> list[str]:
    if not path.is_file():
        raise TwinError(f"{path}: no such file. Check the path.")
    with _reading(path):
        return _scan(path).collect_schema().names()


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
        yield Table(
            path,
            Texts(path, columns),
            headers,
            np.arange(start, end) + 1,
            (),
            False,
            typed,
            "row",
            end / count,
            learned,
        )


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)


@contextmanager
def _reading(path: Path, fix: str = "Export it again.") -> Iterator[None]:
    try:
        yield
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0][:120]
        raise TwinError(f"{path}: cannot be read as Parquet ({cause}). {fix}") from None

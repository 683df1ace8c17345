"""Parquet files, whose numbers and dates keep their types."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from simulator.errors import TwinError
from twin.inputs.table import Piece, as_cells

PIECE_ROWS = 2**18


def column_names(path: Path) -> list[str]:
    if not path.is_file():
        raise TwinError(f"{path}: no such file. Check the path.")
    with _scanning(path) as rows:
        return rows.collect_schema().names()


def first_rows(path: Path, count: int) -> list[list[str]]:
    with _scanning(path) as rows:
        return [[str(cell) for cell in row] for row in rows.head(count).collect().rows()]


def parquet_pieces(path: Path, wanted: Sequence[int], *, whole: bool) -> Iterator[Piece]:
    with _scanning(path) as rows:
        count = rows.select(pl.len()).collect().item()
        for start in range(0, count, step := max(count, 1) if whole else PIECE_ROWS):
            frame = rows.select(pl.nth(wanted)).slice(start, step).collect()
            columns = (
                each if each.dtype.is_numeric() or each.dtype in (pl.Date, pl.Datetime) else as_cells(path, each)
                for each in frame
            )
            lines = start + 1 + np.arange(len(frame))
            yield Piece(dict(zip(wanted, columns, strict=True)), lines, lines[-1] / count)


@contextmanager
def _scanning(path: Path) -> Iterator[pl.LazyFrame]:
    try:
        yield pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0][:120]
        raise TwinError(f"{path}: cannot be read as Parquet ({cause}). Export it again.") from None

"""Cells: trimmed text, from lines or from typed columns."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import polars as pl

from simulator.errors import TwinError
from twin.inputs.sheets import SPACES, Layout

PADDING = " \t\u00a0"
MISSING = ["", "-", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "undefined"]
LARGEST_EXACT = 2**53


def split_cells(body: str, layout: Layout, positions: Iterable[int]) -> pl.DataFrame:
    """A row for every line. Columns are named by position; one more than the layout's catches rows that run over."""
    separator = layout.separator
    if separator != SPACES and '"' in body and f'{separator} "' in body:
        body = re.sub(rf'(?<={re.escape(separator)}) +(?=")', "", body)
    content = with_header(body, separator, layout.width + 1)
    cells = pl.scan_csv(
        content, separator=separator, infer_schema=False, empty_string_is_null=False, truncate_ragged_lines=True
    )
    wanted = pl.col(map(str, sorted({*positions, layout.width})))
    if any(space in body for space in PADDING if space != separator) or '"' in body:
        wanted = wanted.str.strip_chars(PADDING)
    return cells.select(wanted).collect(engine="in-memory")


def with_header(body: str, separator: str, width: int) -> bytes:
    return f"{separator.join(map(str, range(width)))}\n{body}\n".encode()


def is_missing(cells: pl.Series) -> pl.Series:
    return cells.str.to_lowercase().is_in(MISSING)


def hashtags_parted(cells: pl.Series) -> pl.Series:
    """`#a #b` is `a|b`. A cell that begins otherwise, such as `c#` or `part #2`, is left alone."""
    if not (is_hashed := cells.str.starts_with("#")).any():
        return cells
    parted = cells.str.strip_prefix("#").str.replace_all(r"[\s|,;]*#", "|")
    return parted.zip_with(is_hashed, cells)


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
            try:
                if isinstance(column.dtype, pl.List):
                    column = column.cast(pl.List(pl.String)).list.join("|")
                cells = column.cast(pl.String).fill_null("").str.strip_chars()
            except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
                raise TwinError(
                    f"{self._path}: {column.name!r} holds {column.dtype}. Save it as text, numbers or dates."
                ) from None
            is_ascii = cells.str.len_bytes().sum() == cells.str.len_chars().sum()
            self._texts[name] = cells if is_ascii else cells.str.normalize("NFC")
        return self._texts[name]

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

"""The first sheet of an xlsx file, as CSV text with a line for each row."""

import zlib
from io import BytesIO
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import fastexcel
import polars as pl

from simulator.errors import TwinError
from twin.inputs.text import MAX_BYTES, Block, read_bytes

MAX_CELLS = 50_000_000
FILLED_CELL = r'[<:]c [^>]*?\br="[A-Z]+[0-9]+"[^>/]*>'  # one that is only formatted closes itself


def read_workbook(path: Path) -> Block:
    content = read_bytes(path)
    try:
        _check_size(path, content)
        book = fastexcel.read_excel(content)
        cells = book.load_sheet(0, header_row=None, skip_rows=0, dtypes="string").to_polars()
    except (BadZipFile, zlib.error, fastexcel.FastExcelError):
        raise TwinError(f"{path}: not a readable workbook. Save it again as xlsx or CSV.") from None
    # A time of day comes dated at the start of the workbook's calendar.
    cells = cells.with_columns(column.str.strip_prefix("1899-12-31 ") for column in cells)
    first, *others = book.sheet_names
    notes = (f"read the sheet {first!r}; other sheets left out: {len(others)}",) if others else ()
    return Block(cells.write_csv(include_header=False), notes=notes)


def _check_size(path: Path, content: bytes) -> None:
    """A small workbook can stand for a vast grid, which the library would allocate whole."""
    archive = ZipFile(BytesIO(content))
    if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
        raise TwinError(f"{path}: unpacks to more than the limit of {MAX_BYTES >> 20} MiB. Split it.")
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and name.endswith(".xml"):
            column, row = _far_corner(archive.read(name).decode(errors="replace"))
            columns = sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(column[::-1]))
            if columns * row > MAX_CELLS:
                raise TwinError(
                    f"{path}: a sheet reaches column {column} and row {row:,.0f}, past the limit of "
                    f"{MAX_CELLS:,} cells. Delete stray cells, or save it as CSV."
                )


def _far_corner(sheet: str) -> tuple[str, float]:
    cells = pl.Series([sheet]).str.extract_all(FILLED_CELL)[0]
    columns = cells.str.extract(r'\br="([A-Z]{1,8})').unique()
    rows = cells.str.extract(r'\br="[A-Z]+([0-9]+)').cast(pl.Float64)
    return max(columns, key=lambda letters: (len(letters), letters), default=""), rows.max() or 0

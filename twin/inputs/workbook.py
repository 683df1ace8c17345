"""The first sheet of an xlsx file, as CSV text with a line for each row."""

import re
import zlib
from collections import defaultdict
from io import BytesIO
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import fastexcel
import numpy as np
import polars as pl

from simulator.errors import TwinError
from twin.inputs.text import MAX_BYTES, Block, read_bytes

MAX_CELLS = 50_000_000
FILLED_CELL = r'[<:]c [^>]*?\br="[A-Z]+[0-9]+"[^>/]*>'  # one that is only formatted closes itself
MERGED = re.compile(r'mergeCell ref="([A-Z]{1,3})([1-9][0-9]{0,6}):[A-Z]+([0-9]{1,7})"')


def read_workbook(path: Path) -> Block:
    content = read_bytes(path)
    try:
        archive = ZipFile(BytesIO(content))
        _check_size(path, archive)
        book = fastexcel.read_excel(content)
        sheet = book.load_sheet(0, header_row=None, skip_rows=0, dtypes="string")
        places = [column.absolute_index + 1 for column in sheet.selected_columns]
        cells = _unmerged(sheet.to_polars(), places, _first_sheet(archive))
    except (BadZipFile, zlib.error, fastexcel.FastExcelError):
        raise TwinError(f"{path}: not a readable workbook. Save it again as xlsx or CSV.") from None
    # A time of day comes dated at the start of the workbook's calendar.
    cells = cells.with_columns(column.str.strip_prefix("1899-12-31 ") for column in cells)
    if cells.width > 1:  # padding keeps a row that begins with `#` from being taken for a comment
        is_row = pl.any_horizontal(pl.nth(range(1, cells.width)).is_not_null())
        cells = cells.with_columns(pl.when(is_row).then(pl.first().str.replace("^#", "\u00a0#")).otherwise(pl.first()))
    first, *others = book.sheet_names
    notes = (f"only the first sheet, {first!r}, is read; other sheets left out: {len(others)}",) if others else ()
    return Block(cells.write_csv(include_header=False), notes=notes)


def _first_sheet(archive: ZipFile) -> str:
    """The XML of the first sheet.

    Sheets keep their files when they are moved, so the first need not be `sheet1.xml`.
    """

    def text(ending: str) -> str:
        names = (name for name in archive.namelist() if name.endswith(ending))
        return next((archive.read(name).decode(errors="replace") for name in names), "")

    link = re.search(r'[<:]sheet [^<>]*:id=("[^"<>]*")', text("/workbook.xml"))
    target = link and re.search(
        rf'<(?=[^<>]* Id={re.escape(link[1])})[^<>]* Target="([^"<>]*)"', text("/workbook.xml.rels")
    )
    return text(target[1].lstrip("/")) if target else ""


def _unmerged(cells: pl.DataFrame, places: list[int], sheet: str) -> pl.DataFrame:
    """Cells that are merged down a column all have the value of the top one, except in rows that hold nothing else."""
    spans = defaultdict(list)
    for letters, top, bottom in MERGED.findall(sheet):
        if int(top) <= len(cells):
            spans[_column_number(letters)].append((int(top) - 1, int(bottom)))
    if not spans:
        return cells
    rows = np.arange(len(cells))
    is_filled = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy()
    for place, column in zip(places, cells.get_columns(), strict=True):
        if place in spans:
            tops, ends = np.array(sorted(spans[place])).T
            above = np.searchsorted(tops, rows, side="right") - 1
            is_merged = is_filled & (above >= 0) & (rows < ends[above])
            cells = cells.with_columns(column.gather(np.where(is_merged, tops[above], rows)))
    return cells


def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * int(26**place) for place, letter in enumerate(letters[::-1]))


def _check_size(path: Path, archive: ZipFile) -> None:
    """A small workbook can stand for a vast grid, which the library would allocate whole."""
    if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
        raise TwinError(f"{path}: unpacks to more than the limit of {MAX_BYTES >> 20} MiB. Split it.")
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and name.endswith(".xml"):
            column, row = _far_corner(archive.read(name).decode(errors="replace"))
            if _column_number(column) * row > MAX_CELLS:
                raise TwinError(
                    f"{path}: a sheet reaches column {column} and row {row:,.0f}, past the limit of "
                    f"{MAX_CELLS:,} cells. Delete stray cells, or save it as CSV."
                )


def _far_corner(sheet: str) -> tuple[str, float]:
    cells = pl.Series([sheet]).str.extract_all(FILLED_CELL)[0]
    columns = cells.str.extract(r'\br="([A-Z]{1,8})').unique()
    rows = cells.str.extract(r'\br="[A-Z]+([0-9]+)').cast(pl.Float64)
    return max(columns, key=lambda letters: (len(letters), letters), default=""), rows.max() or 0

"""Where the table lies in a file: its first row, its separator and what its columns are called."""

import csv
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path
from typing import TypeAlias
from zipfile import BadZipFile

from simulator.errors import TwinError
from twin.inputs.text import read_bytes, read_text, text_blocks

Spellings: TypeAlias = Mapping[str, str]  # our name -> a regular expression over `column_key`s

HEAD_LINES = 100
PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
SPACES = " "  # as a separator: any run of spaces and tabs
NUMBER = re.compile(r"[-+]?([.,]?\d[\d.,]*(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    start: int  # the count of lines above the first row
    separator: str
    width: int


@dataclass(frozen=True)
class Header:
    layout: Layout
    cells: list[str]
    matches: dict[str, list[int]]  # our name -> the columns that could be it


@dataclass(frozen=True)
class Sheet:
    path: Path
    text: str
    notes: tuple[str, ...] = ()
    parquet_names: list[str] | None = None  # a Parquet file's rows are not in `text`

    @property
    def hint(self) -> str:
        """What to add to a message that found no table here."""
        return "".join(f" If it is on another sheet, move that one first ({note})." for note in self.notes)

    @cached_property
    def head(self) -> list[str]:
        return self.text.split("\n", HEAD_LINES)[:HEAD_LINES]

    @cached_property
    def _worded_lines(self) -> list[tuple[int, str]]:
        return [
            (index, line.lstrip("# "))
            for index, line in enumerate(self.head)
            if line.upper() != line.lower() and sum(map(str.isalpha, line)) >= sum(map(str.isdigit, line))
        ]

    @cached_property
    def _possible_headers(self) -> list[tuple[Layout, list[str]]]:
        if self.parquet_names is not None:
            return [(Layout(1, ",", len(self.parquet_names)), self.parquet_names)]
        return [
            (Layout(index + 1, separator, len(cells)), cells)
            for separator in ("\t", ";", ",", "|", SPACES)
            for index, line in self._worded_lines
            for cells in [split_line(line, separator)]
        ]

    def find_header(self, spellings: Spellings, columns: Mapping[str, str] | None = None) -> Header | None:
        """The line, and the separator, that name the most of the wanted columns."""
        patterns = {ours: f"{ours}|{usual}" for ours, usual in spellings.items()}
        patterns |= {ours: re.escape(column_key(theirs)) for ours, theirs in (columns or {}).items()}
        headers = [
            Header(layout, cells, matches)
            for layout, cells in self._possible_headers
            if (matches := _match(cells, patterns))
        ]
        return max(
            filter(self._heads_rows, headers),
            key=lambda header: (len(header.matches), header.layout.width),
            default=None,
        )

    def _heads_rows(self, header: Header) -> bool:
        """Any sentence splits at its spaces, so such a header must be as wide as a row below it."""
        layout = header.layout
        return layout.separator != SPACES or any(
            len(line.split()) == layout.width for line in self.head[layout.start :][-5:]
        )

    @cached_property
    def number_layout(self) -> Layout | None:
        """The layout of rows that begin and end with a number, whatever stands above them."""
        rows = [line for line in self.head if NUMBER.match(line.lstrip(' \t",;'))][:7]
        shapes = Counter(shape for line in rows if (shape := _number_shape(line)))
        if not shapes:
            return None
        separator, width = shapes.most_common(1)[0][0]
        for index, line in enumerate(self.head):
            if NUMBER.fullmatch(next(filter(None, split_line(line, separator)), "")):
                return Layout(index, separator, width)
        return None


def open_sheet(path: Path) -> Sheet:
    """A text file, a workbook's first sheet as text with a line for each row, or a Parquet file's names."""
    return _open_binary(path) or Sheet(path, read_text(path))


def open_start(path: Path) -> tuple[Sheet, Iterator[tuple[str, float]]]:
    """As `open_sheet`, with only the start of a long text. Then all of it, in the form of `text_blocks`."""
    if sheet := _open_binary(path):
        return sheet, iter([(sheet.text, 1.0)])
    blocks = text_blocks(path)
    first = next(blocks)
    return Sheet(path, first[0]), chain([first], blocks)


def _open_binary(path: Path) -> Sheet | None:
    if path.suffix.lower() in PARQUET_SUFFIXES:
        from twin.inputs.parquet import column_names

        names = column_names(path)
        return Sheet(path, ",".join(names), parquet_names=names)
    return _open_workbook(path) if path.name.lower().removesuffix(".gz").endswith(".xlsx") else None


def _open_workbook(path: Path) -> Sheet:
    import fastexcel

    from twin.inputs.workbook_size import check_workbook_size

    content = read_bytes(path)
    try:
        check_workbook_size(path, content)
        book = fastexcel.read_excel(content)
        cells = book.load_sheet(0, header_row=None, skip_rows=0, dtypes="string").to_polars()
    except (BadZipFile, zlib.error, fastexcel.FastExcelError):
        raise TwinError(f"{path}: not a readable workbook. Save it again as xlsx or CSV.") from None
    # A time of day comes dated at the start of the workbook's calendar.
    cells = cells.with_columns(column.str.strip_prefix("1899-12-31 ") for column in cells)
    first, *others = book.sheet_names
    notes = (f"read the sheet {first!r}; other sheets left out: {len(others)}",) if others else ()
    return Sheet(path, cells.write_csv(include_header=False), notes)


@lru_cache(maxsize=2**14)
def column_key(name: str) -> str:
    """A column's name in lower-case words: `Time (s)` and `timeS` are both `time_s`."""
    name = re.sub(r"B(?=ps|/[sS])", "byte", name)  # only its case tells kB/s from kb/s
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def split_line(line: str, separator: str) -> list[str]:
    line = line[: csv.field_size_limit()]
    if separator == SPACES:
        return [cell.strip('"') for cell in re.findall(r"\S+(?: [(\[]\S*[)\]])?", line)]  # `time (s)` is one
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _match(cells: list[str], patterns: Mapping[str, str]) -> dict[str, list[int]]:
    keys = [column_key(cell) for cell in cells]
    matches: dict[str, list[int]] = {}
    if not any(map(re.compile("|".join(patterns.values())).fullmatch, keys)):  # most lines: spare the loop
        return matches
    for ours, pattern in patterns.items():
        if found := [index for index, key in enumerate(keys) if key and re.fullmatch(pattern, key)]:
            matches[ours] = [index for index in found if keys[index] == ours] or found
    return matches


def _number_shape(line: str) -> tuple[str, int] | None:
    # The comma is last because it may also be the decimal mark.
    for separator in (";", "|", SPACES, ","):
        cells = split_line(line.rstrip(",; \t"), separator)
        if len(cells) > 1 and NUMBER.fullmatch(cells[-1]) and re.fullmatch(r"\S*\d", cells[0]):
            return separator, len(cells)
    return (",", 1) if NUMBER.fullmatch(line.strip(' \t",')) else None

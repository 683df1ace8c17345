"""Where the table lies in a file: its first row, its separator and what its columns are called."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, product
from pathlib import Path
from typing import TypeAlias

from twin.inputs.lines import without_nuls
from twin.inputs.text import Block, read_whole, text_blocks

# Our name -> a regular expression over `column_key`s. In "a else b", b counts only if no column is a.
Spellings: TypeAlias = Mapping[str, str]

HEAD_LINES = 100
PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
SPACES = " "  # as a separator: any run of spaces and tabs
W3C_FIELDS = re.compile("^#Fields:(.*)", re.MULTILINE)
NUMBER = re.compile(r"[-+]?([.,]?\d[\d.,]*(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
BYTES_A_SECOND = r"(?:(?<![A-Z])([KMG]?)|(?=B(?:ps|/)))B(?=ps|(?i:[\W_]+(?:per[\W_]+)?s(?:ec|econd)?)(?![A-Za-z]))"
PANDAS_INDEX = r"index_level_\d+|unnamed_0"  # its keys in Parquet, and in a CSV that was read and saved again
COUNTER = re.compile(r"(^|_)(t|ts|time|timestamp|seconds?|day|hour|index|segment|chunk|number|id|video|object)(_|$)")


@dataclass(frozen=True)
class Layout:
    start: int  # the count of lines above the first row
    separator: str
    width: int

    @property
    def is_tabbed(self) -> bool:
        return self.separator == "\t" and self.width > 1


@dataclass(frozen=True)
class Header:
    layout: Layout
    cells: list[str]
    matches: Mapping[str, list[int]]  # our name -> the columns that could be it


@dataclass(frozen=True)
class Sheet:
    path: Path
    text: str
    notes: tuple[str, ...] = ()
    hint: str = ""  # what to add to a message that found no table here
    parquet_names: list[str] | None = None  # a Parquet file's rows are not in `text`

    @property
    def block(self) -> Block:
        return Block(self.text, notes=self.notes)

    @cached_property
    def head(self) -> list[str]:
        return self.text.split("\n", HEAD_LINES)[:HEAD_LINES]

    @cached_property
    def json_names(self) -> list[str]:
        """The keys, if the lines are JSON objects."""
        head = "\n".join(self.head)
        if "{" not in head:
            return []

        from twin.inputs.json_lines import field_names

        return field_names(head) and field_names(self.text)

    @cached_property
    def w3c_names(self) -> list[str]:
        found = W3C_FIELDS.search("\n".join(self.head))
        return found[1].split() if found else []

    @cached_property
    def _possible_headers(self) -> list[tuple[Layout, list[str]]]:
        if names := self.parquet_names or self.json_names:
            return [(Layout(1, ",", len(names)), names)]
        if names := self.w3c_names:  # spaces part them, even where tabs part the rows
            start = next(number for number, line in enumerate(self.head, 1) if W3C_FIELDS.match(line))
            tabs = any(line.count("\t") >= len(names) - 1 for line in self.head[start:])
            return [(Layout(start, "\t" if tabs else SPACES, len(names)), names)]
        worded = [
            (number, line.lstrip("# "))
            for number, line in enumerate(self.head, 1)
            if line.upper() != line.lower() and sum(map(str.isalpha, line)) >= sum(map(str.isdigit, line))
        ]
        return [
            (Layout(number, separator, len(cells)), cells)
            for separator in ("\t", ";", ",", "|", SPACES)
            for number, line in worded
            for cells in [self._with_row_names(split_line(line, separator), number, separator)]
        ]

    def _with_row_names(self, cells: list[str], number: int, separator: str) -> list[str]:
        """R's `write.table` begins each row with its number, and gives that column no header."""
        lines = [line for line in self.head[number : number + 5] if line.strip()]
        is_quoted = self.head[number - 1].startswith('"') and all(re.match(r'"\d+"', line) for line in lines)
        if not lines or not (is_quoted or (separator != "," and _count_rows(lines, separator))):
            return cells
        wider = Layout(number, separator, len(cells) + 1)
        rows = [split_row(line, wider) for line in lines]
        if {len(row) for row in rows} != {wider.width} or not any(row[1] and row[-1] for row in rows):
            return cells
        return ["", *cells] if is_quoted or not _may_be_first_column(cells[0], rows, separator) else cells

    def samples(self, layout: Layout, rows: int = HEAD_LINES) -> list[list[str]]:
        """The first cells of each column."""
        if self.parquet_names is not None:
            from twin.inputs import parquet

            first = parquet.first_rows(self.path, rows)
        elif self.json_names:
            from twin.inputs import json_lines

            first = json_lines.first_rows("\n".join(self.head), self.json_names)
        else:
            lines = [line for line in self.head[layout.start :] if line.strip(" \t,;") and not line.startswith("#")]
            first = [split_row(line, layout) for line in lines[:rows]]
        return [[row[index] for row in first if index < len(row)] for index in range(layout.width)]

    def find_header(self, spellings: Spellings, columns: Mapping[str, str] | None = None) -> Header | None:
        """The line, and the separator, that name the most of the wanted columns."""
        patterns = {ours: f"{ours}|{usual}" for ours, usual in spellings.items()}
        patterns |= {ours: re.escape(column_key(theirs)) for ours, theirs in (columns or {}).items()}
        wanted = tuple(patterns.items())
        headers = [
            Header(layout, cells, matches)
            for layout, cells in self._possible_headers
            if (matches := _match(tuple(cells), wanted))
        ]
        fitting = [each for each in headers if self._heads_rows(each.layout, gaps=False)]
        return max(
            fitting or [each for each in headers if self._heads_rows(each.layout, gaps=True)],
            # Spaces in names and in dates may make a table of tabs look wider than it is.
            key=lambda header: (len(header.matches), header.layout.is_tabbed, header.layout.width),
            default=None,
        )

    def _heads_rows(self, layout: Layout, *, gaps: bool) -> bool:
        """Any sentence splits at its spaces, so such a header must be as wide as a row, whose `gaps` may be cells."""
        rows = (
            split_row(line, layout) if gaps else split_line(line, SPACES) for line in self.head[layout.start :][-5:]
        )
        return layout.separator != SPACES or bool(self.w3c_names) or any(len(row) == layout.width for row in rows)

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
    if sheet := _open_binary(path):
        return sheet
    whole = read_whole(path)
    return Sheet(path, whole.text, whole.notes)


def open_start(path: Path) -> tuple[Sheet, Iterator[Block]]:
    """As `open_sheet`, with only the start of a long text. Then all of it."""
    if sheet := _open_binary(path):
        return sheet, iter([sheet.block])
    blocks = text_blocks(path)
    first = next(blocks)
    return Sheet(path, without_nuls(first.text)[0]), chain([first], blocks)


def _open_binary(path: Path) -> Sheet | None:
    if path.suffix.lower() in PARQUET_SUFFIXES:
        from twin.inputs.parquet import column_names

        names = column_names(path)
        return Sheet(path, ",".join(names), parquet_names=names)
    if path.name.lower().removesuffix(".gz").endswith(".xlsx"):
        from twin.inputs.workbook import read_workbook

        text, _, notes = read_workbook(path)
        return Sheet(
            path, text, notes, "".join(f" If it is on another sheet, move that one first ({note})." for note in notes)
        )
    return None


@lru_cache(maxsize=2**14)
def column_key(name: str) -> str:
    """A column's name in lower-case words: `Time (s)` and `timeS` are both `time_s`."""
    name = unicodedata.normalize("NFC", name)
    name = re.sub(BYTES_A_SECOND, r"\1byte", name)  # only its case tells kB/s from kb/s
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def split_line(line: str, separator: str) -> list[str]:
    line = line[: csv.field_size_limit()]
    if separator == SPACES:
        return [
            cell.strip('"') for cell in re.findall(r'"[^"]*"(?!\S)|\S+(?: [(\[]\S*[)\]])?', line)
        ]  # `time (s)` is one
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def split_row(line: str, layout: Layout) -> list[str]:
    """As `split_line`, but single spaces may part empty cells."""
    cells = split_line(line, layout.separator)
    if layout.separator == SPACES and len(cells) < layout.width:
        single = next(csv.reader([line[: csv.field_size_limit()]], delimiter=SPACES))
        return single if len(single) == layout.width else cells
    return cells


def _count_rows(lines: list[str], separator: str) -> bool:
    """Whether they begin 1, 2, 3 as R's do, or 0, 1, 2 as those of pandas."""
    first = int(lines[0].startswith("1"))
    return len(lines) > 1 and all(line.startswith(f"{row}{separator}") for row, line in enumerate(lines, first))


def _may_be_first_column(name: str, rows: list[list[str]], separator: str) -> bool:
    """Whether that count may be what the header names first. Then the cell too many is another."""
    if not COUNTER.search(column_key(name)):
        return False
    if separator == SPACES and any(re.match(r"\d\d?:\d\d", cell) for cell in rows[0]):  # parted from its date
        return True
    numbers = [float(row[1]) for row in rows if re.fullmatch(r"\d+(\.\d+)?", row[1])]
    return numbers != sorted(numbers)


@lru_cache(maxsize=2**8)  # a folder's files share their header, and each format asks for its own columns
def _match(cells: tuple[str, ...], patterns: tuple[tuple[str, str], ...]) -> Mapping[str, list[int]]:
    keys = [column_key(cell) for cell in cells]
    matches: dict[str, list[int]] = {}
    any_pattern = re.compile("|".join(pattern for _, pattern in patterns).replace(" else ", "|"))
    unzoned = [key.removesuffix("_utc").removesuffix("_gmt") for key in keys]  # a second choice: `Time (UTC)`
    if not any(map(any_pattern.fullmatch, {*keys, *unzoned})):  # most lines: spare the loop
        return matches
    for ours, pattern in patterns:
        for spelt, choice in product([keys] if keys == unzoned else [keys, unzoned], pattern.split(" else ")):
            if found := [index for index, key in enumerate(spelt) if key and re.fullmatch(choice, key)]:
                matches[ours] = [index for index in found if spelt[index] == ours] or found
                break
    return matches


def _number_shape(line: str) -> tuple[str, int] | None:
    # The comma is last because it may also be the decimal mark.
    for separator in (";", "|", SPACES, ","):
        cells = split_line(line.rstrip(",; \t"), separator)
        if len(cells) > 1 and NUMBER.fullmatch(cells[-1]) and re.fullmatch(r"\S*\d", cells[0]):
            return separator, len(cells)
    return (",", 1) if NUMBER.fullmatch(line.strip(' \t",')) else None

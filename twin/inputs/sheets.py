"""An open file, and where its table lies: the header's line, its separator and its names."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from simulator.errors import TwinError
from twin.inputs import json_lines, parquet
from twin.inputs.dialect import SPACES, Stated
from twin.inputs.names import Spellings, column_key, matches, our_name
from twin.inputs.text import PARQUET_SUFFIXES, Block, read_whole, text_blocks

HEAD_LINES, SAMPLE_ROWS = 100, 5
SEPARATORS = ("\t", ";", ",", "|", SPACES)  # the comma is late because it may also be the decimal mark
QUOTED = r'"[^"]*(?:""[^"]*)*"'
NUMBER = re.compile(r"[-+]?([.,]?\d([\d.,]*\d)?\.?(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    line: int  # the last above the rows
    separator: str
    cells: Sequence[str]
    matches: Mapping[str, list[int]] = field(default_factory=dict)  # our name -> the columns that could be it
    is_written: bool = True


@dataclass(frozen=True)
class Sheet:
    path: Path
    start: Block  # all of the text, or else its first block
    stated: Stated
    parquet_names: list[str] | None = None

    def blocks(self) -> Iterator[Block]:
        """The text in blocks, with accents composed, since macOS stores them apart."""
        for block in [self.start] if self.start.share == 1 else text_blocks(self.path):
            yield block._replace(text=unicodedata.normalize("NFC", block.text))

    @cached_property
    def head(self) -> list[str]:
        """The first lines. A row whose quoted cell spans several stands on the last of them."""
        text = "\n".join(self.start.text.split("\n", HEAD_LINES + SAMPLE_ROWS)[: HEAD_LINES + SAMPLE_ROWS])
        if '"' in text and not re.search(r'{ ?"', text[:200]):
            text = re.sub(rf"(?<![^\n\t;,| ]){QUOTED}", lambda cell: cell[0].replace("\n", "\r"), text)
        return [line for row in text.split("\n") for line in (*[""] * row.count("\r"), row.replace("\r", " "))]

    @cached_property
    def json_fields(self) -> dict[str, tuple[str, ...]]:
        is_json = "{" in (head := "\n".join(self.head)) and json_lines.fields([head])
        return json_lines.fields(block.text for block in self.blocks()) if is_json else {}

    @cached_property
    def w3c_header(self) -> Header | None:
        for number, line in enumerate(self.head, 1):
            if line.startswith("#Fields:"):  # spaces part them, even where tabs part the rows
                has_tabs = any("\t" in row for row in self.head[number:])
                return Header(number, "\t" if has_tabs else SPACES, line.split(":", 1)[1].split())
        return None

    def rows_under(self, header: Header) -> list[list[str]]:
        """The first few rows under a header, with all their cells."""
        if self.parquet_names is not None:
            return parquet.first_rows(self.path, SAMPLE_ROWS)
        if self.json_fields:
            return json_lines.first_rows("\n".join(self.head), self.json_fields.values())[:SAMPLE_ROWS]
        lines = [line for line in self.head[header.line :] if line.strip(" \t,;")]
        lines = [line for line in lines if not line.startswith("#")] or lines
        return [split_line(line, header.separator) for line in lines[:SAMPLE_ROWS]]

    def find_header(self, spellings: Spellings, required: Sequence[str] = ()) -> Header | None:
        """The line that names the most wanted columns. Ties go to one as wide as the rows, and then to the first."""
        named = {our_name(ours, spellings): theirs for ours, theirs in self.stated.columns.items()}
        patterns = {ours: f"{ours}|{usual}" for ours, usual in spellings.items()}
        patterns |= {ours: re.escape(column_key(theirs)) for ours, theirs in named.items() if not theirs.isdecimal()}
        is_numbered, line = "".join(named.values()).isdecimal(), self.stated.dialect.header
        headers = [replace(each, matches=matches(tuple(each.cells), (*patterns.items(),))) for each in self._candidates]
        if not (line or self.parquet_names or self.json_fields or self.w3c_header):
            # Any sentence parts at its spaces, and in a file without a header any cell may look like a name.
            headers = [each for each in headers if each.matches and (each.separator != SPACES or self._fits(each))]
            if line == 0 or (is_numbered and not any(_begins_file(each) for each in headers)):
                return self.shape_of([each for each in self.head if each.strip() and not each.startswith("#")])
        if len(headers) < 2:
            return next(iter(headers), None)
        best = max(headers, key=lambda each: (len(each.matches), self._fits(each), -each.line, len(each.cells) > 1))
        for rival in (each for each in headers if required and each.line < best.line and all(each.cells)):
            if rival.matches.keys() >= set(required) and self._fits(rival):
                fix = self.stated.fix("Delete what stands above it", "header", str(best.line), str(rival.line))
                raise TwinError(f"{self.path}: the header may be on line {rival.line} or on line {best.line}. {fix}")
        return best

    @cached_property
    def _candidates(self) -> list[Header]:
        if names := self.parquet_names or list(self.json_fields):
            return [Header(1, ",", names)]
        if self.w3c_header:
            return [self.w3c_header]
        stated = self.stated.dialect
        return [
            Header(number, separator, cells)
            for number, line in enumerate(self.head[:HEAD_LINES], 1)
            if (number == stated.header if stated.header else _is_worded(line))
            for separator in ([stated.separator] if stated.separator else SEPARATORS)
            if len(cells := split_line(line.lstrip("# ") if line[1:2] not in SEPARATORS[:4] else line, separator)) > 1
            or separator == (stated.separator or ",")
        ]

    def _fits(self, header: Header) -> bool:
        width = _filled_width(header.cells)
        below = [line for line in self.head[header.line :] if line.strip(" \t,;")][-SAMPLE_ROWS:]
        rows = (split_line(line, header.separator) for line in below)
        return any(_filled_width(row) <= len(header.cells) and len(row) >= width for row in rows) or not below

    def shape_of(self, lines: list[str]) -> Header:
        """A header without names: the commonest separator and width of these rows."""
        shapes = Counter(_shape(line, self.stated.dialect.separator) for line in lines[: 2 * SAMPLE_ROWS])
        separator, width = max(shapes, key=shapes.__getitem__, default=(",", 0))
        return Header(0, separator, [f"column {number + 1}" for number in range(width)], is_written=False)


def open_sheet(path: Path, stated: Stated, *, whole: bool = True) -> Sheet:
    """A text file, a workbook's first sheet, or Parquet. Unless it is wanted `whole`, a long text is read in blocks."""
    if path.suffix.lower() in PARQUET_SUFFIXES:
        names = parquet.column_names(path)
        return Sheet(path, Block(",".join(names), 1.0 if whole else 0.0), stated, names)
    if path.name.lower().removesuffix(".gz").endswith(".xlsx"):
        from twin.inputs.workbook import read_workbook

        return Sheet(path, read_workbook(path), replace(stated, dialect=replace(stated.dialect, separator=",")))
    return Sheet(path, read_whole(path) if whole else next(text_blocks(path)), stated)


def split_line(line: str, separator: str) -> list[str]:
    line = line[: csv.field_size_limit()]
    if separator == SPACES:  # `time (s)` is one
        return [cell.strip('"') for cell in re.findall(rf"{QUOTED}(?!\S)|\S+(?: [(\[][^\s\d]*[)\]])?", line)]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _begins_file(header: Header) -> bool:
    return header.line == 1 and not any(map(NUMBER.fullmatch, header.cells))


def _is_worded(line: str) -> bool:
    return line.upper() != line.lower() and sum(map(str.isalpha, line)) >= sum(map(str.isdigit, line))


def _filled_width(cells: Sequence[str]) -> int:
    return max((index + 1 for index, cell in enumerate(cells) if cell), default=0)


def _shape(line: str, stated: str | None) -> tuple[str, int]:
    is_spaced = len(words := line.split()) > 1 and all(map(NUMBER.fullmatch, words))
    separators = [stated] if stated else [SPACES] if is_spaced else SEPARATORS
    shapes = ((each, _filled_width(split_line(line, each))) for each in separators)
    return next((shape for shape in shapes if shape[1] > 1), (stated or ",", 1))

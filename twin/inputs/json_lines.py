"""JSON with an object a line, as tables. Its keys are the header."""

import json
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from simulator.errors import TwinError
from twin.inputs.cells import Texts
from twin.inputs.lines import whole_rows
from twin.inputs.notes import counted
from twin.inputs.table import NoRowsError, Table
from twin.inputs.text import Block

BEFORE = r"^(<[0-9]+>[^{]*|[^{,;\t]*\]: )"  # what syslog puts in front
AROUND = " \t[],"  # the objects may be those of a list
DOCKER = r'^\{.*"log": ?".*"stream": ?"std(out|err)"'
NAMING_CHARACTERS = 2**23


def field_names(text: str) -> list[str]:
    """The keys at the start of a text. Some CDNs leave out empty fields, so one line is not enough."""
    names: dict[str, Any] = {}
    for line in _unwrapped(text[:NAMING_CHARACTERS]):
        names |= _parsed(line) or {}
    return [name for name in names if name.isprintable()]


def first_rows(text: str, names: Iterable[str]) -> list[list[str]]:
    return [[str(record.get(name, "")) for name in names] for record in map(_parsed, _unwrapped(text)) if record]


def logged_lines(text: str) -> pl.Series:
    """The lines as their program wrote them: Docker wraps each in a JSON object."""
    lines = pl.Series("line", text.split("\n"))
    if not lines.head(100).str.contains(DOCKER).any():
        return lines
    return lines.str.json_path_match("$.log").str.strip_chars_end("\r\n").fill_null(lines)


def json_tables(path: Path, blocks: Iterable[Block], headers: Mapping[str, str]) -> Iterator[Table]:
    """A table for each block that has rows."""
    first_line, blanks, others = 1, 0, 0
    learned: dict[str, Any] = {}
    table = None
    for block in whole_rows(path, blocks, quoted=False):
        lines = _unwrapped(block.text)
        rows, fields = _fields(path, first_line, lines, dict.fromkeys(headers.values(), pl.String))
        if len(rows):
            if table is not None:
                yield table
            cells = Texts(path, {ours: fields[theirs] for ours, theirs in headers.items()})
            table = Table(
                path, cells, headers, rows.to_numpy().astype(int) + first_line, share_read=block.share, learned=learned
            )
        blank = int((lines == "").sum())
        first_line, blanks, others = first_line + len(lines), blanks + blank, others + len(lines) - len(rows) - blank
    if table is None:
        raise NoRowsError(f"{path}: no rows. Save a whole JSON object a line.")
    left_out = (*counted("empty rows left out", blanks), *counted("lines that are no JSON object left out", others))
    yield replace(table, notes=block.notes + left_out)


def _unwrapped(text: str) -> pl.Series:
    return logged_lines(text).str.replace(BEFORE, "").str.strip_chars(AROUND)


def _fields(path: Path, first_line: int, lines: pl.Series, schema: Mapping[str, Any]) -> tuple[pl.Series, pl.DataFrame]:
    """Which lines are objects, and their fields as text."""
    rows = (lines.str.starts_with("{") & lines.str.ends_with("}")).arg_true()
    if (fields := _decoded(lines[rows], schema)) is None:
        rows = rows.filter([_parsed(line) is not None for line in lines[rows]])
        fields = _decoded(lines[rows], schema)
    if fields is None:
        bad = bisect_left(range(len(rows)), True, key=lambda last: _decoded(lines[rows[: last + 1]], schema) is None)
        raise TwinError(f"{path}, line {first_line + rows[bad]}: holds what JSON forbids, such as NaN. Write null.")
    return rows, fields


def _decoded(objects: pl.Series, schema: Mapping[str, Any]) -> pl.DataFrame | None:
    try:
        fields = pl.read_ndjson(objects.str.join("\n").item().encode(), schema=schema)
    except pl.exceptions.PolarsError:
        return None
    return fields if len(fields) == len(objects) else None


def _parsed(line: str) -> dict[str, Any] | None:
    try:
        return json.loads(line) if line.startswith("{") else None
    except (ValueError, RecursionError):
        return None

"""JSON with an object a line. Its keys are the header, and nested ones are joined with dots."""

import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from pathlib import Path
from typing import Any

import polars as pl

from simulator.errors import TwinError
from twin.inputs.records import nested
from twin.inputs.table import Piece, as_cells
from twin.inputs.text import Block

Keys = tuple[str, ...]  # from the outermost in

BEFORE = r"^(<[0-9]+>[^{]*|[^{,;\t]*\]: )"  # what syslog puts in front
AROUND = " \t[],"  # the objects may be those of a list
DOCKER = r'^\{.*"log": ?".*"stream": ?"std(out|err)"'
SAMPLED, DEEPEST = 50, 8  # one line in so many; levels of nesting


def fields(texts: Iterable[str]) -> dict[str, Keys]:
    """The path of each JSON field, by name.

    Some CDNs leave out empty fields, so all of the first text is searched, and a sample of the others.
    """
    merged: dict[str, Any] = {}
    for index, text in enumerate(texts):
        for line in _unwrapped("\n".join(text.rstrip().split("\n")[::-SAMPLED]) if index else text):
            _merge(merged, _parsed(line) or {}, DEEPEST)
    return {name: keys for keys in _leaves(merged) if (name := ".".join(keys)).isprintable()}


def first_rows(text: str, wanted: Iterable[Keys]) -> list[list[str]]:
    """The first few objects' values, as text."""
    records = filter(None, map(_parsed, _unwrapped(text)[:20]))
    return [["" if (cell := nested(record, keys)) is None else str(cell) for keys in wanted] for record in records]


def logged_lines(text: str) -> pl.Series:
    """The lines as their program wrote them: Docker wraps each in a JSON object."""
    lines = pl.Series("line", [text.removesuffix("\n")]).str.split("\n").explode()
    if not lines.head(100).str.contains(DOCKER).any():
        return lines
    return lines.str.json_path_match("$.log").str.strip_chars_end("\r\n").fill_null(lines)


def json_pieces(
    path: Path, blocks: Iterable[Block], wanted: Mapping[int, Keys], left_out: Counter[str]
) -> Iterator[Piece]:
    first_line, schema = 1, _schema(list(wanted.values()))
    for block in blocks:
        lines = _unwrapped(block.text)
        rows = (lines.str.starts_with("{") & lines.str.ends_with("}")).arg_true()
        if (frame := _decoded(lines[rows], schema)) is None:
            rows = rows.filter([_parsed(line) is not None for line in lines[rows]])
            frame = _decoded(lines[rows], schema)
        if frame is None:
            bad = bisect_left(range(len(rows)), True, key=lambda at: _decoded(lines[rows[: at + 1]], schema) is None)
            raise TwinError(
                f"{path}, line {first_line + rows[bad]}: NaN, or a value where others have an object. Write null."
            )
        columns = {
            at: as_cells(path, reduce(lambda outer, key: outer.struct.field(key), inner, frame[first]))
            for at, (first, *inner) in wanted.items()
        }
        left_out["empty rows left out"] += int((lines == "").sum()) if block.text else 0
        left_out["lines that are no JSON object left out"] += int((lines != "").sum()) - len(rows)
        yield Piece(columns, rows.to_numpy().astype(int) + first_line, block.share)
        first_line += len(lines)


def _merge(merged: dict[str, Any], record: dict[str, Any], depth: int) -> None:
    for key, value in record.items():
        if type(value) is dict and depth:
            _merge(merged.setdefault(key, {}), value, depth - 1)
        elif key not in merged:
            merged[key] = {}


def _leaves(merged: dict[str, Any]) -> list[Keys]:
    return [(key, *inner) for key, value in merged.items() for inner in _leaves(value) or [()]]


def _schema(wanted: list[Keys]) -> dict[str, Any]:
    inner = {first: [keys[1:] for keys in wanted if keys[0] == first and keys[1:]] for first, *_ in wanted}
    return {first: pl.Struct(_schema(rest)) if rest else pl.String for first, rest in inner.items()}


def _unwrapped(text: str) -> pl.Series:
    return logged_lines(text).str.replace(BEFORE, "").str.strip_chars(AROUND)


def _decoded(objects: pl.Series, schema: Mapping[str, Any]) -> pl.DataFrame | None:
    try:
        frame = pl.read_ndjson(objects.str.join("\n").item().encode(), schema=schema)
    except pl.exceptions.PolarsError:
        return None
    return frame if len(frame) == len(objects) else None


def _parsed(line: str) -> dict[str, Any] | None:
    try:
        return json.loads(line) if line.startswith("{") else None
    except (ValueError, RecursionError):
        return None

"""The one table reader. Cells are read as text, converted on request, and keep their line."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from simulator.arrays import Floats, Ints
from simulator.errors import TwinError
from twin.inputs.sheets import SPACES, Layout, Sheet, Spellings, open_sheet

if TYPE_CHECKING:
    import polars as pl

# Unix times from 1973 to 5138 tell their unit by their size.
EARLIEST_EPOCH_S = 1e8
UNITS_PER_S = (1.0, 1e3, 1e6, 1e9)


@dataclass(frozen=True)
class Table:
    path: Path
    cells: Mapping[str, pl.Series]  # by our names: trimmed text, never null
    headers: Mapping[str, str]  # our name -> the file's
    lines: Ints
    notes: tuple[str, ...]  # what was left out, with counts
    local_numbers: bool  # a comma may be the decimal mark, and so a point may not be

    def __contains__(self, name: str) -> bool:
        return name in self.cells

    def refuse(self, name: str, bad: NDArray[np.bool_], problem: str) -> None:
        """Raise at the first bad row, if there is one. `problem` follows the value and gives the fix."""
        if bad.any():
            row = int(bad.argmax())
            value = self.cells[name][row][:40]
            raise TwinError(f"{self.path}, line {self.lines[row]}: {self.headers[name]} {value!r} {problem}")

    def holds_numbers(self, name: str) -> bool:
        return bool(re.fullmatch(r"[-+]?[\d., ]+([eE][-+]?\d+)?", self.cells[name][0]))

    def numbers(self, name: str, *, missing_ok: bool = False) -> Floats:
        """Finite numbers. With `missing_ok`, NaN stands for a cell that is empty or says it is missing."""
        from twin.inputs.cells import is_missing, to_numbers

        cells = self.cells[name]
        numbers = cells.cast(float, strict=False)
        if self.local_numbers or numbers.has_nulls():
            numbers = to_numbers(cells, self._decimal_mark(name))
        values: Floats = numbers.to_numpy(writable=True)
        bad = ~np.isfinite(values)
        if missing_ok:
            bad &= ~is_missing(cells).to_numpy()
        self.refuse(name, bad, "is not a finite number. Correct it or delete the row.")
        return values

    def amounts(self, name: str, *, missing_ok: bool = False) -> Floats:
        """Numbers that may not be negative."""
        values = self.numbers(name, missing_ok=missing_ok)
        self.refuse(name, values < 0, "is negative. Correct it or delete the row.")
        return values

    def times_s(self, name: str, *, from_earliest: bool = False) -> Floats:
        """Seconds since 1970, or since the earliest row, from dates or Unix times. No zone means UTC."""
        if self.holds_numbers(name):
            return self._unix_times_s(name, from_earliest)

        from twin.inputs.cells import to_instants_us

        readings = to_instants_us(self.cells[name])
        self.refuse(name, readings[0].is_null().to_numpy(), "is not a date. Write it as 2024-12-31 23:59:00.")
        instants_us = np.array([reading.to_numpy() for reading in readings])
        if from_earliest:
            instants_us -= instants_us.min(axis=1, keepdims=True)
        differs = (instants_us != instants_us[0]).any(axis=0)
        self.refuse(name, differs, "may have the day or the month first. Write dates as 2024-12-31.")
        times_s: Floats = instants_us[0] / 1e6
        return times_s

    def _unix_times_s(self, name: str, from_earliest: bool) -> Floats:
        values = self.numbers(name)
        per_s = next((unit for unit in UNITS_PER_S if np.median(values) / unit < 1e3 * EARLIEST_EPOCH_S), 1.0)
        bad = (values / per_s < EARLIEST_EPOCH_S) | (values / per_s >= 1e3 * EARLIEST_EPOCH_S)
        self.refuse(name, bad, "is neither a date nor a Unix time. Write it as 2024-12-31 23:59:00.")
        return (values - (values.min() if from_earliest else 0.0)) / per_s

    def _decimal_mark(self, name: str) -> str:
        from twin.inputs.cells import proven_decimal_mark

        if not self.local_numbers:
            return "."
        if mark := proven_decimal_mark(self.cells[name]):
            return mark
        unclear = self.cells[name].str.contains(r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$").to_numpy()
        elsewhere = {proven_decimal_mark(cells) for cells in self.cells.values()} - {None}
        if elsewhere == {","}:
            return ","
        # A column such as 900, 1.500 looks like thousands, whatever its neighbours do.
        if elsewhere == {"."} and (unclear.all() or not self.cells[name].str.contains(r"\.").any()):
            return "."
        self.refuse(name, unclear, "may hold decimals or thousands. Save numbers as 1234 or 1.2340.")
        return "."


def read_table(
    path: Path, spellings: Spellings, required: Sequence[str] = (), columns: Mapping[str, str] | None = None
) -> Table:
    """The columns of `spellings` that a file has. `columns` maps our names to the file's, and wins."""
    return named_table(open_sheet(path), spellings, required, columns)


def named_table(
    sheet: Sheet, spellings: Spellings, required: Sequence[str] = (), columns: Mapping[str, str] | None = None
) -> Table:
    """As `read_table`, for a file that is already open."""
    columns = columns or {}
    if unknown := [ours for ours in columns if ours not in spellings]:
        raise TwinError(f"{sheet.path}: no use for a column {unknown[0]!r}. Map {', '.join(spellings)}.")
    header = sheet.find_header(spellings, columns)
    if header is None:
        raise TwinError(
            f"{sheet.path}, line 1: no header names {', '.join(required or spellings)}. "
            f"Add one, or map the file's names with `--column OURS=THEIRS`.{sheet.hint}"
        )
    where = f"{sheet.path}, line {header.layout.start}"
    for ours in (*columns, *required):
        if ours not in header.matches:
            raise TwinError(
                f"{where}: no column {columns.get(ours, ours)!r} among {header.cells[:30]}. "
                f"Name it with `--column {ours}=THEIRS`."
            )
    # A column that was asked for by name is not also taken for something else.
    claimed = {header.matches[ours][0] for ours in columns}
    positions = {}
    for ours, matches in header.matches.items():
        found = [index for index in matches if ours in columns or index not in claimed]
        if len(found) > 1:
            first, second = (header.cells[index] for index in found[:2])
            raise TwinError(
                f"{where}: both {first!r} and {second!r} could be {ours}. "
                f"Rename one, or choose with `--column {ours}=THEIRS`."
            )
        if found:
            positions[ours] = found[0]
    headers = {ours: header.cells[index] for ours, index in positions.items()}
    return _read_rows(sheet, header.layout, positions, headers, sheet.head[: header.layout.start - 1])


def bare_table(sheet: Sheet, names: Sequence[str]) -> Table:
    """Columns of numbers known by their order. The sheet's `number_layout` must be this wide."""
    layout = sheet.number_layout
    assert layout is not None and layout.width == len(names)
    positions = {name: index for index, name in enumerate(names)}
    return _read_rows(sheet, layout, positions, {name: name for name in names}, sheet.head[: layout.start])


def counted(what: str, count: int | np.integer) -> tuple[str, ...]:
    """A note with its count, or none if there is nothing to count."""
    return (f"{what}: {count}",) if count else ()


def _read_rows(
    sheet: Sheet, layout: Layout, positions: Mapping[str, int], headers: Mapping[str, str], above: list[str]
) -> Table:
    body = "".join(sheet.text.split("\n", layout.start)[layout.start :]).rstrip("\n")
    body, comments = _blank_comments(body, layout.separator)
    cells = _split(sheet.path, body, layout)
    lines = np.arange(len(cells[0])) + layout.start + 1
    if len(lines) <= body.count("\n"):  # some quoted cell spans lines
        breaks = sum(column.str.count_matches("\n").to_numpy().astype(np.int64) for column in cells)
        lines += np.cumsum(breaks) - breaks
    filled = np.array([(column != "").to_numpy() for column in cells])
    if filled[-1].any():
        raise TwinError(
            f"{sheet.path}, line {lines[filled[-1].argmax()]}: more than {layout.width} cells. "
            "Delete the extra ones, or quote a value that holds the separator."
        )
    kept = filled.any(axis=0)
    if not kept.any():
        raise TwinError(f"{sheet.path}, line {layout.start}: no rows under the header. Add at least one.")
    wanted = {ours: cells[index] for ours, index in positions.items()}
    if not kept.all():
        wanted = {ours: column.gather(np.flatnonzero(kept)) for ours, column in wanted.items()}
    titles = [title for line in above if (title := line.strip(" \t,;"))]
    notes = (
        *sheet.notes,
        *counted(f"lines above the table left out, such as {''.join(titles[-1:])[:30]!r}", len(titles)),
        *counted("comment lines left out", comments),
        *counted("empty rows left out", int((~kept).sum()) - comments),
    )
    local_numbers = layout.separator == ";" or (
        "," in body and any(column.str.contains(",", literal=True).any() for column in wanted.values())
    )
    return Table(sheet.path, wanted, headers, lines[kept], notes, local_numbers)


def _blank_comments(body: str, separator: str) -> tuple[str, int]:
    """`#tag,3` is a row, so a comment has a space after its `#` or no separator."""
    if "#" not in body:
        return body, 0
    rest = ".*" if separator == SPACES else rf"([ #].*|[^{separator}\n]*{re.escape(separator)}*)"
    return re.subn(rf"(?m)^ *#{rest}$", " ", body)


def _split(path: Path, body: str, layout: Layout) -> list[pl.Series]:
    from polars.exceptions import PolarsError

    from twin.inputs.cells import split_cells

    try:
        return split_cells(body, layout).get_columns()
    except PolarsError:
        index = next((index for index, line in enumerate(body.split("\n")) if line.count('"') % 2), 0)
        raise TwinError(
            f"{path}, line {layout.start + index + 1}: a quote is out of place, here or below. "
            "Close it, or double it inside a quoted cell."
        ) from None

"""The one table reader: text, JSON lines, gzip, xlsx or Parquet, whole or in pieces."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from simulator.errors import TwinError
from twin.inputs.date_column import TIME_COLUMNS, find_clock, find_date, holds_dates, is_clock
from twin.inputs.rows import text_tables
from twin.inputs.sheets import Layout, Sheet, Spellings, open_sheet, open_start
from twin.inputs.table import Table
from twin.inputs.text import Block
from twin.inputs.totals import without_totals

__all__ = ["Table", "bare_table", "named_table", "read_table", "read_tables"]

DATING_ROWS = 10


def read_table(
    path: Path, spellings: Spellings, required: Sequence[str] = (), columns: Mapping[str, str] | None = None
) -> Table:
    """The columns of `spellings` that a file has. `columns` maps our names to the file's, and wins."""
    return named_table(open_sheet(path), spellings, required, columns)


def read_tables(
    path: Path, spellings: Spellings, required: Sequence[str] = (), columns: Mapping[str, str] | None = None
) -> Iterator[Table]:
    """As `read_table`, in pieces of bounded size, for a file of any length. The last one's notes cover them all."""
    sheet, blocks = open_start(path)
    return _tables(sheet, blocks, *_locate(sheet, spellings, required, columns or {}), whole=False)


def named_table(
    sheet: Sheet, spellings: Spellings, required: Sequence[str] = (), columns: Mapping[str, str] | None = None
) -> Table:
    """As `read_table`, for a file that is already open."""
    (table,) = _tables(sheet, [sheet.block], *_locate(sheet, spellings, required, columns or {}), whole=True)
    return table


def _tables(
    sheet: Sheet,
    blocks: Iterable[Block],
    layout: Layout,
    positions: Mapping[str, int],
    headers: Mapping[str, str],
    *,
    whole: bool,
) -> Iterator[Table]:
    if sheet.parquet_names is not None:
        from twin.inputs.parquet import parquet_tables

        tables = parquet_tables(sheet.path, headers, whole)
    elif sheet.json_names:
        from twin.inputs.json_lines import json_tables

        tables = json_tables(sheet.path, blocks, headers)
    else:
        tables = text_tables(sheet, blocks, layout, positions, headers, sheet.head[: layout.start - 1])
    return without_totals(tables)


def _locate(
    sheet: Sheet, spellings: Spellings, required: Sequence[str], columns: Mapping[str, str]
) -> tuple[Layout, dict[str, int], dict[str, str]]:
    """Where the rows begin, and each wanted column's position and name in the file."""
    known = {*spellings, *("date" for ours in TIME_COLUMNS if ours in spellings)}
    if unknown := [ours for ours in columns if ours not in known]:
        raise TwinError(f"{sheet.path}: no use for a column {unknown[0]!r}. Map {', '.join(spellings)}.")
    header = sheet.find_header(spellings, columns)
    if header is None:
        raise TwinError(
            f"{sheet.path}, line 1: no header names {', '.join(required or spellings)}. "
            f"Add one, or map the file's names with `--column OURS=THEIRS`.{sheet.hint}"
        )
    where = f"{sheet.path}, line {header.layout.start}"

    def require(names: Iterable[str], found: Container[str]) -> None:
        for ours in names:
            if ours not in found:
                raise TwinError(
                    f"{where}: no column {columns.get(ours, ours)!r} among {header.cells[:30]}. "
                    f"Name it with `--column {ours}=THEIRS`."
                )

    require(columns, header.matches)
    # A column that was asked for by name is not also taken for something else.
    claimed = {header.matches[ours][0] for ours in columns}
    is_timed = header.matches.keys() & TIME_COLUMNS or ("date" in known and len(header.cells) > len(header.matches))
    samples = sheet.samples(header.layout, DATING_ROWS) if is_timed else []
    positions = {}
    for ours, matches in header.matches.items():
        found = [index for index in matches if ours in columns or index not in claimed]
        if ours in TIME_COLUMNS and len(found) > 1 and any(is_clock(header.cells[i], samples[i]) for i in found):
            found = [index for index in found if not holds_dates(samples[index])]  # that one dates the other
        if len(found) > 1:
            first, second = (header.cells[index] for index in found[:2])
            raise TwinError(
                f"{where}: both {first!r} and {second!r} could be {ours}. "
                f"Rename one, or choose with `--column {ours}=THEIRS`."
            )
        if found:
            positions[ours] = found[0]
    if samples and (timed := next((ours for ours in ("time", "day") if ours in spellings), None)):
        positions |= find_clock(where, header.cells, samples, positions, timed, timed in columns)
    require(required, {*header.matches, *positions})
    if "date" not in positions and (date := find_date(where, header.cells, samples, positions)) is not None:
        positions["date"] = date
    headers = {ours: header.cells[index] for ours, index in positions.items()}
    return header.layout, positions, headers


def bare_table(sheet: Sheet, names: Sequence[str]) -> Table:
    """Columns of numbers known by their order. The sheet's `number_layout` must be this wide."""
    layout = sheet.number_layout
    assert layout is not None and layout.width == len(names)
    positions = {name: index for index, name in enumerate(names)}
    headers = {name: name for name in names}
    (table,) = without_totals(text_tables(sheet, [sheet.block], layout, positions, headers, sheet.head[: layout.start]))
    return table

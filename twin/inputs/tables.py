"""The one table reader: text, JSON lines, gzip, xlsx or Parquet, whole or in pieces."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from twin.inputs.columns import locate
from twin.inputs.dates import MIDNIGHT
from twin.inputs.dialect import Dialect
from twin.inputs.json_lines import json_pieces
from twin.inputs.names import Spellings
from twin.inputs.notes import all_counted
from twin.inputs.parquet import parquet_pieces
from twin.inputs.rows import text_pieces
from twin.inputs.settling import settled
from twin.inputs.sheets import Header, Sheet
from twin.inputs.table import NoRowsError, Piece, Table
from twin.inputs.totals import totals


def read_table(sheet: Sheet, spellings: Spellings, required: Sequence[str] = ()) -> Table:
    """The columns of `spellings` that a file has."""
    (table,) = read_tables(sheet, spellings, required)
    return table


def read_tables(sheet: Sheet, spellings: Spellings, required: Sequence[str] = ()) -> Iterator[Table]:
    """Read a table in pieces of bounded size, unless the sheet was opened whole.

    The last one's notes cover them all.
    """
    return located_tables(sheet, *locate(sheet, spellings, required), required)


def located_tables(
    sheet: Sheet, header: Header, positions: Mapping[str, int], required: Sequence[str]
) -> Iterator[Table]:
    wanted, left_out, table, dialect = sorted(set(positions.values())), Counter[str](), None, None
    if sheet.parquet_names is not None:
        pieces = parquet_pieces(sheet.path, wanted, whole=sheet.start.share == 1)
    elif fields := list(sheet.json_fields.values()):
        pieces = json_pieces(sheet.path, sheet.blocks(), {at: fields[at] for at in wanted}, left_out)
    else:
        pieces = text_pieces(sheet, header, wanted, left_out)
    for piece in (each for each in pieces if len(each.lines)):
        rows, is_whole = _table(sheet, header, positions, piece), not dialect and piece.share == 1
        rows = replace(rows, dialect=(dialect := dialect or settled(sheet, header, rows)))
        if (is_total := totals(rows, piece.columns.get(0), header.cells[0], required, is_whole)).any():
            rows = rows.only(~is_total)
            left_out["rows of totals left out"] += int(is_total.sum())
        if len(rows.lines):
            yield from [table] if table else []  # one is held back, so that the last can have the notes
            table = rows
    if table is None:
        raise NoRowsError(f"{sheet.path}, line {max(header.line, 1)}: no rows under the header. Add at least one.")
    is_fixed = sheet.w3c_header or not header.is_written  # by its format
    reported = replace(table.dialect, separator=None, header=None) if is_fixed else table.dialect
    yield replace(table, notes=(*sheet.start.notes, *reported.notes, *all_counted(left_out)))


def _table(sheet: Sheet, header: Header, positions: Mapping[str, int], piece: Piece) -> Table:
    columns = {ours: piece.columns[at] for ours, at in positions.items()}
    headers = {ours: header.cells[at] for ours, at in positions.items()}
    row_word = "line" if sheet.parquet_names is None else "row"
    table = Table(sheet.path, columns, headers, piece.lines, Dialect(), sheet.stated, piece.share, row_word=row_word)
    if "time_of_day" in table:
        date, clock = table.cells("date").str.replace(MIDNIGHT, ""), table.cells("time_of_day")
        joined = date + " " + (clock + ":00").zip_with(clock.str.len_bytes() <= len("23"), clock)
        timed = "time" if "time" in table else "day"
        columns[timed] = date.zip_with(date.str.contains(r":|^\D*$"), joined)  # a whole time stands as it is
        headers[timed] = f"{headers['date']} and {headers['time_of_day']}"
        del columns["date"], columns["time_of_day"]
    return table

"""The one table reader: text, JSON lines, gzip, xlsx or Parquet, whole or in pieces."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import polars as pl

from twin.inputs.columns import locate
from twin.inputs.dates import DIGITS_ALONE, MIDNIGHT, possible_orders
from twin.inputs.dialect import Dialect
from twin.inputs.json_lines import json_pieces
from twin.inputs.names import IDS, NAMES, SECONDS_IN, TIMES, Spellings
from twin.inputs.notes import counted
from twin.inputs.parquet import parquet_pieces
from twin.inputs.rows import text_pieces
from twin.inputs.sheets import Header, Sheet
from twin.inputs.table import NUMERIC, NoRowsError, Piece, Table, to_numbers
from twin.inputs.totals import totals

HEAD_ROWS = 10_000
SERIAL_2000, SERIAL_2050 = 36_526, 54_789  # as spreadsheets number days
ROUNDED = r"^\d[.,]\d{1,5}E\+[123]\d$"  # what a spreadsheet leaves of a long id or a Unix time


def read_table(sheet: Sheet, spellings: Spellings, required: Sequence[str] = ()) -> Table:
    """The columns of `spellings` that a file has."""
    (table,) = read_tables(sheet, spellings, required)
    return table


def bare_table(sheet: Sheet, names: Sequence[str]) -> Table:
    """Columns known by their order. The sheet's `bare_header` must be this wide."""
    assert sheet.bare_header
    (table,) = located_tables(
        sheet, replace(sheet.bare_header, cells=names), {name: at for at, name in enumerate(names)}, ()
    )
    return table


def read_tables(sheet: Sheet, spellings: Spellings, required: Sequence[str] = ()) -> Iterator[Table]:
    """In pieces of bounded size, unless the sheet was opened whole. The last one's notes cover them all."""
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
        rows = replace(rows, dialect=(dialect := dialect or _settled(sheet, header, rows)))
        first = piece.columns[0].alias(header.cells[0]) if 0 in piece.columns else None
        if (is_total := totals(rows, first, required, is_whole=is_whole)).any():
            rows = rows.only(~is_total)
            left_out["rows of totals left out"] += int(is_total.sum())
        if len(rows.lines):
            yield from [table] if table else []  # one is held back, so that the last can have the notes
            table = rows
    if table is None:
        raise NoRowsError(f"{sheet.path}, line {max(header.line, 1)}: no rows under the header. Add at least one.")
    is_fixed = sheet.w3c_header or not header.is_written  # by its format
    reported = replace(table.dialect, separator=None, header=None) if is_fixed else table.dialect
    counts = (note for what, count in left_out.items() for note in counted(what, count))
    yield replace(table, notes=(*sheet.start.notes, *reported.notes, *counts))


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


def _settled(sheet: Sheet, header: Header, head: Table) -> Dialect:
    """The file's dialect, from its first piece. Only what reads one way is settled, so that nothing is guessed."""
    stated = sheet.stated.dialect
    for name in head.columns.keys() & {*IDS, *TIMES}:
        if head.columns[name].dtype == pl.String and "E+" in sheet.start.text:
            problem = "was rounded by a spreadsheet. Export it again with all its digits."
            head.refuse(name, head.columns[name].str.contains(ROUNDED), problem)
    decimal = stated.decimal or ("." if sheet.w3c_header else _decimal_mark(sheet, header.separator, head))
    dates = stated.dates
    for name in TIMES:
        dates = dates or (_date_order(replace(head, dialect=Dialect(decimal=decimal)), name) if name in head else None)
    return Dialect(header.separator, header.line * header.is_written, decimal, dates)


def _decimal_mark(sheet: Sheet, separator: str, head: Table) -> str | None:
    is_local = separator in ";\t"  # spreadsheets of every locale save these
    if not is_local and ('"' if separator == "," else ",") not in sheet.start.text:
        return "."
    texts = [each for name, each in head.columns.items() if each.dtype == pl.String and not NAMES.fullmatch(name)]
    cells = pl.concat([pl.Series(dtype=pl.String), *(each.head(HEAD_ROWS) for each in texts)])
    cells = cells.filter(cells.str.contains("[.,]") & cells.str.contains(NUMERIC))
    has_points, has_commas = (cells.str.contains(mark, literal=True).any() for mark in ".,")
    if (separator == "," and has_points) or not (is_local or has_commas):
        return "."
    points, commas = (to_numbers(cells, mark).count() for mark in ".,")
    if points == commas:  # such as 1.500 and 1,500, which read either way
        return "," if separator == ";" and not has_points else None
    return "." if points > commas else ","


def _date_order(head: Table, name: str) -> str | None:
    if head.unit(name, SECONDS_IN) or head.columns[name].dtype.is_temporal() or (absent := head.missing(name)).all():
        return None
    given = head.only(~absent, name) if absent.any() else head
    first = str(given.columns[name][0])
    if re.match(DIGITS_ALONE, first) and given.cells(name).str.contains(DIGITS_ALONE).all():
        return "year-first"
    if not re.match(NUMERIC, first):
        orders = [] if re.match(r"\d{4}", first) else possible_orders(given.cells(name))
        return orders[0] if len(orders) == 1 else None
    if (
        re.match(r"[345]\d{4}\b", first)
        and SERIAL_2000 <= (days := given.numbers(name)).min() <= days.max() < SERIAL_2050
    ):
        fix = head.stated.fix(f"Write dates as 2024-12-31, or head seconds `{name}_s`", "dates", "spreadsheet")
        given.refuse(name, days > 0, f"may be a count, or a spreadsheet's number for a date. {fix}")
    return None

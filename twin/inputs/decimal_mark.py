"""Whether `1.500` holds decimals or thousands, from all that its file shows."""

import re

import polars as pl

from twin.inputs.numbers import (
    UNCLEAR,
    likely_decimal_mark,
    may_mark_thousands,
    neighbours_decimal_mark,
    proven_decimal_mark,
)
from twin.inputs.sheets import column_key
from twin.inputs.table import ID_COLUMNS, Table

COUNT_COLUMNS = ("views", "related_views", "followers", "comments", "uploads", "stall_count")  # by our names
WHOLE_HEADER = re.compile(r"(.*_)?(bytes(_sent|_?\d.*)?|count|body_size|content_length|size_b)")
SCALED_HEADER = re.compile(r"(^|_)([kmg]i?|kilo|mega|giga|thousands?|millions?|mio|per|mean|avg|average)(_|$)")
DOTTED_DATE = r"^\d\d?\.\d\d?\.(19|20)\d\d\b|^[0-3]\d\.[01]\d\.\d\d \d\d?:"
NEIGHBOUR_ROWS = 10_000
UNSETTLED = "may hold decimals or thousands. Save numbers as 1234 or 1.2340: no thousands mark, and not three decimals."


def decimal_mark(table: Table, name: str) -> str:
    """From the column, the file's earlier rows, or the other columns."""
    cells, key = table.cells[name], f"{name} mark"
    if mark := proven_decimal_mark(cells) or table.learned.get(key):
        table.learned[key] = mark
        return mark
    unclear = cells.str.contains(UNCLEAR).to_numpy()
    if not unclear.any():
        return "."
    marks = {likely_decimal_mark(cells), _mark_of_whole(table, name, cells)}
    for other in table.cells.keys() - {name, *ID_COLUMNS}:
        head = table.cells[other].head(NEIGHBOUR_ROWS)
        marks.add(neighbours_decimal_mark(head) or _mark_of_whole(table, other, head))
    is_plain_csv = table.separator == "," and not table.is_local
    marks = marks - {None} or (set() if is_plain_csv else _marks_of_first_rows(table))
    # Three decimals in every cell are ordinary. Beside whole numbers, or in a count, they look like thousands.
    is_whole = _is_whole(table, name)
    odd = cells.str.contains(r"\.").any() and (is_whole or cells.str.contains(r"^[1-9]\d*$").any())
    if marks == {","} or (marks == {"."} and not (odd and table.is_local)):
        table.learned[key] = mark = marks.pop()
        return str(mark)
    # Spreadsheets of every locale save tabs. Files without a header count as parted by spaces.
    if table.is_local or table.separator == "\t" or is_whole or (odd and not is_plain_csv):
        table.refuse(name, unclear, UNSETTLED)
    return "."


def _is_whole(table: Table, name: str) -> bool:
    """By its nature. A bare `size` may be in megabytes."""
    header = column_key(table.headers[name])
    return bool(name in COUNT_COLUMNS or WHOLE_HEADER.fullmatch(header)) and not SCALED_HEADER.search(header)


def _mark_of_whole(table: Table, name: str, cells: pl.Series) -> str | None:
    """882.557 bytes are thousands. But 500.000 may be a whole number with three decimals."""
    if _is_whole(table, name) and cells.str.contains("[.,]0*[1-9]").any():
        return next((decimal for thousands, decimal in (".,", ",.") if may_mark_thousands(cells, thousands)), None)
    return None


def _marks_of_first_rows(table: Table) -> set[str | None]:
    """What the columns that were not asked for show. Failing that, 25.03.2024 goes with decimal commas."""
    columns = [pl.Series(cells) for cells in table.samples() if cells]
    if marks := set(map(neighbours_decimal_mark, columns)) - {None}:
        return marks
    return {"," for cells in columns if cells.str.contains(DOTTED_DATE).any()}

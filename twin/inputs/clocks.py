"""A time of day written as bare digits beside a column of dates: `082816`, `0828`, or an hour's number."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from twin.inputs.date_column import HHMMSS, holds_dates, names_clock, names_hour

if TYPE_CHECKING:
    import polars as pl

    from twin.inputs.table import Table

DIGITS = r"^(\d{1,6})([.,]\d+)?$"
HAS_UNIT = re.compile(r"(?i)[\W_][mu]?s\W*$|sec")
FEWEST_TELLING = 10  # distinct values; a third of all counts of seconds also read as HHMMSS
DAY_S = 86_400
UNCLEAR = (
    "stands beside a date, and may be a time of day or a count. "
    "Write times of day as 08:28:16, or delete the dates if it counts seconds from one start."
)


def digits_as_clock(table: Table, name: str) -> pl.Series | None:
    """As 08:28:16. None if the column is something else, which the file's first piece settles."""
    if name == "date" or "date" not in table:
        return None
    key = f"{name} digits"
    if key not in table.learned:
        table.learned[key] = _width(table, name)
    if not (width := table.learned[key]):
        return None
    cells = table.cells[name]
    digits = cells.str.extract(DIGITS).str.zfill(width).str.pad_end(6, "0")
    clock = digits.str.replace(r"(..)(..)(..)", "${1}:${2}:${3}") + cells.str.extract(DIGITS, 2).fill_null("")
    if width == 2:  # the hour may only repeat part of a whole time
        own = table.cells["date"].str.extract(r"[ T](\d+:\d\d.*)")
        clock = own.zip_with(own.str.contains(r"^[0:.]*[1-9]").fill_null(False), clock)
    return clock.fill_null(cells)


def _width(table: Table, name: str) -> int:
    """6 for HHMMSS, 4 for HHMM, 2 for hours, and 0 for none of them."""
    header = table.headers[name]
    if HAS_UNIT.search(header) or not (name == "time" or names_clock(header, table.headers["date"])):
        return 0
    given = ~table.missing(name)
    if not given.any() or not re.match(DIGITS, table.cells[name][int(given.argmax())]):
        return 0
    digits = table.cells[name].filter(given).str.extract(DIGITS).drop_nulls()
    if not holds_dates(table.cells["date"].head(FEWEST_TELLING).to_list()):
        return 0
    most, widths = digits.cast(int).to_numpy().max(), set(digits.str.len_bytes().unique())
    if names_hour(header) and most < 24 and widths <= {1, 2}:
        return 2
    is_padded = len(widths) == 1 and digits.str.starts_with("0").any()
    is_clock = digits.str.zfill(6).str.contains(f"^{HHMMSS}$").all()
    if is_clock and ((is_padded and widths == {6}) or (most > 2359 and digits.n_unique() >= FEWEST_TELLING)):
        return 6
    if is_clock and is_padded and widths == {4} and most <= 2359:
        return 4
    # Less than a day of seconds does not account for several dates.
    has_days = table.cells["date"].n_unique() > 1
    if not names_hour(header) and ((is_clock and most >= 100) or (has_days and most < DAY_S)):
        table.refuse(name, given, UNCLEAR)
    return 0

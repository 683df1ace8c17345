"""A file's dialect, from its head. Only what reads one way is settled, so nothing is guessed."""

import re
from dataclasses import replace

import polars as pl

from twin.inputs.dates import DIGITS_ALONE, possible_orders
from twin.inputs.dialect import Dialect
from twin.inputs.names import IDS, NAMES, SECONDS_IN, TIMES
from twin.inputs.sheets import Header, Sheet
from twin.inputs.table import NUMERIC, Table, to_numbers

HEAD_ROWS = 10_000
SERIAL_2000, SERIAL_2050 = 36_526, 54_789  # as spreadsheets number days
ROUNDED = r"^\d[.,]\d{1,5}E\+[123]\d$"  # what a spreadsheet leaves of a long id or a Unix time


def settled(sheet: Sheet, header: Header, head: Table) -> Dialect:
    """The dialect that the user states, completed from `head`, the file's first piece."""
    stated = sheet.stated.dialect
    for name in head.columns.keys() & {*IDS, *TIMES}:
        if head.columns[name].dtype == pl.String and "E+" in sheet.start.text:
            problem = "was rounded by a spreadsheet. Export it again with all its digits."
            head.refuse(name, head.columns[name].str.contains(ROUNDED), problem)
    decimal = stated.decimal or ("." if sheet.w3c_header else _decimal_mark(sheet, header.separator, head))
    dates = stated.dates
    for name in TIMES:
        dates = dates or (_date_order(replace(head, dialect=Dialect(decimal=decimal)), name) if name in head else None)
    return Dialect(header.separator, header.line if header.is_written else 0, decimal, dates)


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

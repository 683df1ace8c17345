"""Cells as numbers, and what tells a decimal mark from a thousands mark. What does not convert becomes null."""

import re

import polars as pl

THOUSANDS = "[ '\u00a0\u202f\u2019{}]"
UNCLEAR = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"


def to_numbers(cells: pl.Series, decimal_mark: str) -> pl.Series:
    """Numbers with this decimal mark. The other mark, or a space, may only stand between thousands."""
    thousands = THOUSANDS.format("," if decimal_mark == "." else ".")
    grouped = cells.str.contains(rf"^[-+]?[1-9]\d{{0,2}}({thousands}\d{{3}})+([{decimal_mark}]\d*)?$")
    plain = cells.str.replace_all(thousands, "").str.replace(",", ".", literal=True)
    return plain.cast(pl.Float64, strict=False).set(cells.str.contains(thousands) & ~grouped, None)


def proven_decimal_mark(cells: pl.Series) -> str | None:
    """The mark with which more of the cells are numbers. `1,234` alone proves neither."""
    points, commas = (to_numbers(cells, mark).count() for mark in ".,")
    return None if points == commas else "." if points > commas else ","


def likely_decimal_mark(cells: pl.Series) -> str | None:
    """In 950 beside 1.500 the point marks thousands: decimals would be 950.000 and 1.500, or else 950 and 1.5."""
    for thousands, decimal in (".,", ",."):
        padded = rf"[{thousands}]\d\d0$"
        if may_mark_thousands(cells, thousands) and all(
            cells.str.contains(each).any() for each in (padded, r"^\d{3,4}$")
        ):
            return decimal
    return None


def neighbours_decimal_mark(cells: pl.Series) -> str | None:
    """What a column of any kind says of its file. 192.168.100.200 is no number."""
    cells = cells.set(cells.str.contains(r"^([0-9]+\.){3}"), "")
    return proven_decimal_mark(cells) or likely_decimal_mark(cells)


def may_mark_thousands(cells: pl.Series, mark: str) -> bool:
    """Whether the mark occurs, and only between groups of digits. Some locales leave four digits ungrouped."""
    whole = rf"^([^0-9]*|[-+]?([0-9]{{1,4}}|[1-9][0-9]{{0,2}}([{mark}][0-9]{{3}})+))$"
    # Most columns are all decimals or all integers, and each search has a cost that a small file feels.
    if not re.match(whole, cells[0]) or not cells.cast(pl.Int64, strict=False).has_nulls():
        return False
    return cells.str.contains(mark, literal=True).any() and cells.str.contains(whole).all()

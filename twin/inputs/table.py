"""Some columns of a file. Cells are converted on request, by the file's dialect, and keep their line."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from simulator.arrays import Floats, Ints
from simulator.errors import TwinError
from simulator.units import DAY_S, HOUR_S
from twin.inputs.dates import DIGITS_ALONE, OFFSET, TIME_OF_DAY, instants_us, possible_orders, split_zones
from twin.inputs.dialect import Dialect, Stated
from twin.inputs.names import CASELESS_RATE, SECONDS_IN, column_key, ending_unit

NULL_WORDS = ["", "-", "NA", "N/A", "#N/A", "NaN", "Null", "None", "\\N", "undefined"]
NULL_WORDS += [spell(word) for word in NULL_WORDS for spell in (str.lower, str.upper)]
NUMERIC = r"^[-+]?(\d[\d '\u00a0\u202f\u2019]*([.,]\d{3})*([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?$"
THOUSANDS = "[ '\u00a0\u202f\u2019{}]"
UNCLEAR = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
EARLIEST_EPOCH_S = 1e8  # Unix times from 1973 to 5138 tell their unit by their size
SERIAL_1970 = 25_569  # as spreadsheets number days
AS_DATE = "Write it as 2024-12-31 23:59:00"


class NoRowsError(TwinError):
    """A header with nothing under it, which a reader of many files may forgive."""


class Piece(NamedTuple):
    """Some rows of a text, JSON or Parquet file, before their columns have our names."""

    columns: Mapping[int, pl.Series]  # by position in the file
    lines: Ints
    share: float  # of the file, up to their end


@dataclass(frozen=True)
class Table:
    path: Path
    columns: Mapping[str, pl.Series]  # by our names: trimmed text that is never null, or else numbers or dates
    headers: Mapping[str, str]  # our name -> the file's
    lines: Ints
    dialect: Dialect = Dialect(decimal=".")  # noqa: RUF009 (it is frozen)
    stated: Stated = Stated()  # noqa: RUF009
    share_read: float = 1.0
    notes: tuple[str, ...] = ()  # how the file was read, and what was left out
    row_word: str = "line"

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def refuse(self, name: str, bad: NDArray[np.bool_] | pl.Series, problem: str) -> None:
        """Raise at the first bad row, if there is one. `problem` follows the value and gives the fix."""
        if bad.any():
            row = int(np.argmax(np.asarray(bad)))
            value = self.cells(name)[row][:40]
            raise TwinError(f"{self.path}, {self.row_word} {self.lines[row]}: {self.headers[name]} {value!r} {problem}")

    def cells(self, name: str) -> pl.Series:
        column = self.columns[name]
        return column if column.dtype == pl.String else as_cells(self.path, column)

    def filled(self, name: str) -> pl.Series:
        """A column of names, which is refused if any is empty."""
        self.refuse(name, (cells := self.cells(name)) == "", "is empty. Fill it in or delete the row.")
        return cells

    def text(self, name: str) -> pl.Series:
        """Names, with null for an empty cell. `NA` and `none` are names like any other."""
        is_empty = (cells := self.cells(name)) == ""
        return cells.set(is_empty, None) if is_empty.any() else cells

    def missing(self, name: str) -> NDArray[np.bool_]:
        """Which numbers or times are empty, or say that they are missing."""
        if (column := self.columns[name]).dtype == pl.String:
            return column.is_in(NULL_WORDS).to_numpy()
        return (column.fill_nan(None) if column.dtype.is_float() else column).is_null().to_numpy()

    def with_cells(self, name: str, cells: pl.Series) -> Self:
        return replace(self, columns={**self.columns, name: cells})

    def only(self, rows: NDArray[np.bool_], *names: str) -> Self:
        """These rows, of the named columns or else of all."""
        columns = {name: self.columns[name].filter(rows) for name in names or self.columns}
        return replace(self, columns=columns, lines=self.lines[rows])

    def unit(self, name: str, units: Mapping[str, float]) -> float | None:
        """The factor of the unit that ends the user's name for a column, or else the file's."""
        spelt = (self.headers[name], self.headers[name].removeprefix("column "))
        labels = [ours for ours, theirs in self.stated.columns.items() if column_key(theirs) in map(column_key, spelt)]
        labels += [ours for ours, theirs in self.stated.columns.items() if theirs and ours.startswith(f"{name}_")]
        return next(filter(None, (ending_unit(label, units) for label in (*labels, self.headers[name]))), None)

    def refuse_caseless_rate(self, name: str) -> None:
        """Tools that tidy names make `kb_s` of both kB/s and kb/s."""
        header = self.headers.get(name, "")
        if (header.islower() or header.isupper()) and (found := CASELESS_RATE.search(header)):
            prefix = (found[1] or "").lower()
            raise TwinError(
                f"{self.path}: the column {header!r} may hold bits or bytes, as its name is all in one case. "
                f"Rename it, with `{prefix}bit_s` or `{prefix}byte_s` for `{found[0]}`."
            )

    def numbers(self, name: str, *, missing_ok: bool = False) -> Floats:
        """Finite numbers. With `missing_ok`, NaN stands for a cell that is empty or says that it is missing."""
        column, mark = self.columns[name], self.dialect.decimal
        if not column.dtype.is_numeric():
            column = self.cells(name)
            if mark is None:
                fix = self.stated.fix("Save it without thousands marks or three decimals", "decimal", "point", "comma")
                self.refuse(name, column.str.contains(UNCLEAR), f"may hold decimals or thousands. {fix}")
            column = to_numbers(column, mark or ".")
        values: Floats = column.cast(pl.Float64).to_numpy(writable=True)
        if (bad := ~np.isfinite(values)).any() and missing_ok:
            bad[bad] = ~self.only(bad, name).missing(name)
        if bad.any():
            fix, other = "Correct it or delete the row", "point" if mark == "," else "comma"
            is_numeric = re.match(NUMERIC, self.cells(name)[int(bad.argmax())])
            fix = self.stated.fix(fix, "decimal", other) if is_numeric else f"{fix}."
            self.refuse(name, bad, f"is not a finite number. {fix}")
        return values

    def amounts(self, name: str, *, missing_ok: bool = False) -> Floats:
        """Numbers that may not be negative."""
        values = self.numbers(name, missing_ok=missing_ok)
        self.refuse(name, values < 0, "is negative. Correct it or delete the row.")
        return values

    def holds_dates(self, name: str) -> bool:
        """Whether a column of times is written as dates or times of day, and not as numbers."""
        column, dates = self.columns[name], self.dialect.dates or ""
        first = str(column[0] if column[0] not in (None, *NULL_WORDS) else column[int(self.missing(name).argmin())])
        is_date_in_digits = dates == "year-first" and re.match(DIGITS_ALONE, first.removesuffix(".0"))
        return bool("%" in dates or is_date_in_digits or not (column.dtype.is_numeric() or re.match(NUMERIC, first)))

    def times_s(self, name: str, *, counts: bool = False, relative: bool = False, missing_ok: bool = False) -> Floats:
        """Seconds since 1970, from dates, Unix times, or numbers in the header's unit. No zone means UTC.

        With `counts`, smaller numbers without a unit stay as they are. `relative` times count from the earliest.
        """
        if missing_ok and (absent := self.missing(name)).any():
            times_s = np.full(len(absent), np.nan)
            if not absent.all():
                times_s[~absent] = self.only(~absent, name).times_s(name, counts=counts, relative=relative)
            return times_s
        readings = self._dates_s(name) if self.holds_dates(name) else [self._numbered_s(name, counts)]
        if relative:
            readings = [np.round(each - each.min(), 6) for each in readings]
        for other in readings[1:]:
            fix = self.stated.fix("Write dates as 2024-12-31", "dates", *possible_orders(self.cells(name)))
            self.refuse(name, other != readings[0], f"may have its day, month and year in more than one order. {fix}")
        return readings[0]

    def utc_offset_s(self, name: str, times_s: Floats) -> float:
        """How far the zone of the earliest of these times is ahead of UTC."""
        first = self.only(np.arange(len(times_s)) == times_s.argmin(), name)
        if (column := first.columns[name]).dtype == pl.Datetime:
            return float(round(column.dt.replace_time_zone(None).dt.epoch("us")[0] / 1e6 - times_s.min()))
        if column.dtype != pl.String or not first.holds_dates(name) or "%" in (self.dialect.dates or ""):
            return 0.0
        if (local := split_zones(first.cells(name))[0].str.replace(OFFSET, "${1}")).equals(first.cells(name)):
            return 0.0
        return float(round(first.with_cells(name, local).times_s(name)[0] - times_s.min()))

    def _dates_s(self, name: str) -> list[Floats]:
        """Seconds since 1970, once for each order of day and month that the file's head left open."""
        if self.columns[name].dtype in (pl.Date, pl.Datetime):
            readings = [self.columns[name].dt.epoch("us")]
        elif re.fullmatch(TIME_OF_DAY, (cells := self.cells(name))[0]) and "%" not in (self.dialect.dates or ""):
            fix = self.stated.fix("Write it as 00:01:59", "dates", "%H:%M", "%M:%S")
            self.refuse(name, cells.str.contains(r"^\d+:\d+$"), f"may be hours or minutes. {fix}")
            readings = [instants_us("1970-01-01 " + cells, None)]
            is_next = readings[0].diff().is_between(-HOUR_S * 1e6, DAY_S / 2 * 1e6).fill_null(True)
            self.refuse(name, ~is_next, f"has no date to tell its day. {self.stated.fix(AS_DATE, 'date', 'THEIRS')}")
        else:
            is_open = not (self.dialect.dates or re.match(r"\d{4}", cells[0]))
            orders = possible_orders(cells) if is_open else []
            readings = [instants_us(cells, order) for order in orders or [self.dialect.dates]]  # type: ignore[list-item]
        fix = self.stated.fix(f"{AS_DATE}, with any zone as +01:00", "dates", "PATTERN")
        self.refuse(name, readings[0].is_null(), f"is not a date, or its zone makes it no one instant. {fix}")
        return [each.to_numpy() / 1e6 for each in readings]

    def _numbered_s(self, name: str, counts: bool) -> Floats:
        values, latest_s = self.numbers(name), 1e3 * EARLIEST_EPOCH_S
        if unit_s := self.unit(name, SECONDS_IN):
            values = values * unit_s if unit_s >= 1 else values / round(1 / unit_s)
            fix = f"If it is a Unix time, head the column with its true unit, such as `{name}_ms`."
            self.refuse(name, values >= latest_s, f"is too large for its unit. {fix}")
            return values
        if self.dialect.dates == "spreadsheet":
            return np.round((values - SERIAL_1970) * DAY_S, 3)
        if (most := values.max()) >= latest_s:
            values = values / 1000.0 ** np.searchsorted(latest_s * 1000.0 ** np.arange(3), values, side="right")
        if not counts or most >= 10 * EARLIEST_EPOCH_S:  # no count of seconds reaches 31 years
            fix = self.stated.fix(AS_DATE, f"{name}_UNIT", self.headers[name])
            self.refuse(name, (values < EARLIEST_EPOCH_S) | (values >= latest_s), f"is no date or Unix time. {fix}")
        return values


def to_numbers(cells: pl.Series, decimal: str) -> pl.Series:
    """Cells as floats, or null. A space, or the mark that is not `decimal`, may only stand between thousands."""
    plain = cells.cast(pl.Float64, strict=False)
    if decimal == "." and not (plain.has_nulls() and cells.filter(plain.is_null()).str.contains(NUMERIC).any()):
        return plain
    thousands = THOUSANDS.format("," if decimal == "." else ".")
    grouped = cells.str.contains(rf"^[-+]?[1-9]\d{{0,2}}({thousands}\d{{3}})+([{decimal}]\d*)?$")
    bare = cells.str.replace_all(thousands, "").str.replace(",", ".", literal=True)
    return bare.cast(pl.Float64, strict=False).set(cells.str.contains(thousands) & ~grouped, None)


def as_cells(path: Path, column: pl.Series) -> pl.Series:
    """A column of any type as trimmed text."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
        if ((column == column.floor()) & (column.abs() < 2**53)).all():
            column = column.cast(pl.Int64)  # ids that a missing value once turned into floats
    try:
        column = column.cast(pl.List(pl.String)).list.join("|") if isinstance(column.dtype, pl.List) else column
        cells = column.cast(pl.String).fill_null("").str.strip_chars()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise TwinError(f"{path}: {column.name!r} holds {column.dtype}. Save it as text, numbers or dates.") from None
    return cells if cells.str.len_bytes().sum() == cells.str.len_chars().sum() else cells.str.normalize("NFC")

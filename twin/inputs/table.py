"""Some columns of a file. Cells are converted on request, and keep their line."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from simulator.arrays import Floats, Ints
from simulator.errors import TwinError
from twin.inputs.clocks import DAY_S, HAS_UNIT, digits_as_clock
from twin.inputs.date_column import TIME_OF_DAY

if TYPE_CHECKING:
    import polars as pl

# Unix times from 1973 to 5138 tell their unit by their size.
EARLIEST_EPOCH_S = 1e8
UNITS_PER_S = (1.0, 1e3, 1e6, 1e9)
COMPACT_DATE = r"^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d([0-2]\d([0-5]\d){1,2})?$"
# As spreadsheets number dates. Lower numbers could be years.
SERIAL_1910, SERIAL_1970, SERIAL_2000, SERIAL_2050, SERIAL_2100 = 3654, 25_569, 36_526, 54_789, 73_051
ROUNDED = r"^1[.,]\d{1,5}E\+1[258]$"  # what a spreadsheet leaves of a Unix time in ms, us or ns
ROUNDED_ID = r"^\d[.,]\d{1,5}E\+[123]\d$"
NUMERIC = r"^[-+]?[\d., ]+([eE][-+]?\d+)?$"
ID_COLUMNS = ("viewer", "view", "video", "object", "uploader")
ROUNDING = "was rounded by a spreadsheet. Export it again with all its digits."
AS_DATE = "Write it as 2024-12-31 23:59:00."
UNDATED = (
    "reads as a time of day, and has no date to tell its day. "
    "Name the date's column with `--column date=THEIRS`, or write times as 2024-12-31 23:59:00."
)
UNCLEAR_ZONE = (
    "is not one instant: its zone is unknown, has several meanings or changes its clocks then, or it is not a date. "
    "Write it as 2024-12-31 23:59:00+01:00."
)


class NoRowsError(TwinError):
    """A header with nothing under it, which a reader of many files may forgive."""


@dataclass(frozen=True)
class Table:
    path: Path
    cells: Mapping[str, pl.Series]  # by our names: trimmed text, never null
    headers: Mapping[str, str]  # our name -> the file's
    lines: Ints
    typed: Mapping[str, pl.Series] = field(default_factory=dict)  # Parquet's numbers and dates; plain integers
    separator: str = ","
    has_commas: bool = False  # in these cells or earlier ones
    share_read: float = 1.0  # of the file, up to the end of these rows
    learned: dict[str, Any] = field(default_factory=dict)  # what the file's earlier rows proved; shared by its tables
    notes: tuple[str, ...] = ()  # what was left out, with counts
    row_word: str = "line"
    samples: Callable[[], Sequence[Sequence[str]]] = list  # the first cells of every column, wanted or not
    labels: Mapping[int, str] = field(default_factory=dict)  # by line: the `Total` that a first or last one begins with

    def __contains__(self, name: str) -> bool:
        return name in self.cells

    def refuse(self, name: str, bad: NDArray[np.bool_], problem: str) -> None:
        """Raise at the first bad row, if there is one. `problem` follows the value and gives the fix."""
        if bad.any():
            row = int(bad.argmax())
            value = self.cells[name][row][:40]
            raise TwinError(f"{self.path}, {self.row_word} {self.lines[row]}: {self.headers[name]} {value!r} {problem}")

    def refuse_rounded_ids(self) -> None:
        """They would merge. Long ids come in whole columns, so the first rows tell."""
        for name in ID_COLUMNS:
            if name in self.headers and name not in self.typed:
                self.refuse(name, self.cells[name].head(1000).str.contains(ROUNDED_ID).to_numpy(), ROUNDING)

    def filled(self, name: str) -> pl.Series:
        """Cells that may not be empty."""
        self.refuse(name, (self.cells[name] == "").to_numpy(), "is empty. Fill it in or delete the row.")
        return self.cells[name]

    def text(self, name: str) -> pl.Series:
        """Null where a cell is empty or says it is missing."""
        return self.cells[name].clone().scatter(np.flatnonzero(self.missing(name)), None)

    def with_cells(self, name: str, cells: pl.Series) -> Table:
        typed = {other: column for other, column in self.typed.items() if other != name}
        return replace(self, cells={**self.cells, name: cells}, typed=typed)

    def only(self, rows: NDArray[np.bool_], *names: str) -> Table:
        """These rows, of the named columns or else of all."""
        cells = {name: self.cells[name].filter(rows) for name in names or self.cells}
        typed = {name: column.filter(rows) for name, column in self.typed.items() if name in cells}
        return replace(self, cells=cells, typed=typed, lines=self.lines[rows])

    def holds_numbers(self, name: str) -> bool:
        if name in self.typed:
            return self.typed[name].dtype.is_numeric()
        first = self.cells[name][0]
        is_dotted_date = re.fullmatch(r"\d{1,2}\.\d{1,2}\.(\d{2}|\d{4})\.?|\d{4}\.\d{1,2}\.\d{1,2}", first)
        return bool(re.fullmatch(NUMERIC, first)) and not is_dotted_date

    def numbers(self, name: str, *, missing_ok: bool = False) -> Floats:
        """Finite numbers. With `missing_ok`, NaN stands for a cell that is empty or says it is missing."""
        from twin.inputs.cells import is_missing
        from twin.inputs.decimal_mark import decimal_mark
        from twin.inputs.numbers import may_mark_thousands, to_numbers

        stored = name in self.typed and self.holds_numbers(name)
        numbers = (self.typed if stored else self.cells)[name].cast(float, strict=False)
        values: Floats = numbers.to_numpy(writable=True)
        bad = ~np.isfinite(values)
        if missing_ok and bad.any():
            bad[bad] = np.isinf(values[bad]) if stored else ~is_missing(self.cells[name].filter(bad)).to_numpy()
        if not stored and (self.is_local or bad.any() or may_mark_thousands(self.cells[name], ".")):
            absent = ~np.isfinite(values) & ~bad
            values = to_numbers(self.cells[name], decimal_mark(self, name)).to_numpy(writable=True)
            bad = ~np.isfinite(values) & ~absent
        self.refuse(name, bad, "is not a finite number. Correct it or delete the row.")
        if not stored and re.match(ROUNDED, self.cells[name][0]) and self.cells[name].str.contains(ROUNDED).all():
            self.refuse(name, ~bad, ROUNDING)
        return values

    def amounts(self, name: str, *, missing_ok: bool = False) -> Floats:
        """Numbers that may not be negative."""
        values = self.numbers(name, missing_ok=missing_ok)
        self.refuse(name, values < 0, "is negative. Correct it or delete the row.")
        return values

    def missing(self, name: str) -> NDArray[np.bool_]:
        """Which cells are empty or say they are missing."""
        from twin.inputs.cells import is_missing

        if name not in self.typed:
            return is_missing(self.cells[name]).to_numpy()
        column = self.typed[name]
        return (column.fill_nan(None) if column.dtype.is_float() else column).is_null().to_numpy()

    def times_s(self, name: str, *, from_earliest: bool = False, missing_ok: bool = False) -> Floats:
        """Seconds since 1970, or since the earliest row, from dates or Unix times. No zone means UTC."""
        if name != "date" and "date" in self and (dated := self._dated_clock(name)):
            return dated.times_s(name, from_earliest=from_earliest, missing_ok=missing_ok)
        if missing_ok and (absent := self.missing(name)).any():
            times_s = np.full(len(absent), np.nan)
            if not absent.all():
                times_s[~absent] = self.only(~absent, name).times_s(name, from_earliest=from_earliest)
            return times_s
        if self.holds_numbers(name) and not self.holds_compact_dates(name):
            return self._numbered_times_s(name, from_earliest)
        return self._dates_s(name, from_earliest)

    def holds_compact_dates(self, name: str) -> bool:
        """Such as 20241231 or 20241231235900, or 235900 beside a date."""
        if digits_as_clock(self, name) is not None:
            return True
        first = (self.typed if name in self.typed else self.cells)[name][0]
        return bool(re.fullmatch(COMPACT_DATE, str(first))) and self.cells[name].str.contains(COMPACT_DATE).all()

    def refuse_serial_dates(self, name: str) -> None:
        """For a column that may count seconds. Only the file's first piece is judged, as a count passes these too."""
        if self.learned.get(f"{name} counts") or HAS_UNIT.search(self.headers[name]):
            return
        numbers = self.numbers(name, missing_ok=True)
        dated = (numbers >= SERIAL_2000) & (numbers < SERIAL_2050)
        if (dated | np.isnan(numbers)).all():
            fix = f"Write dates as 2024-12-31 23:59:00, or name a column of seconds {name}_s."
            self.refuse(name, dated, f"may be seconds or a spreadsheet's count of days. {fix}")
        self.learned[f"{name} counts"] = True

    def _dated_clock(self, name: str) -> Table | None:
        """`date` and this column as one, if it holds only a time of day."""
        if (clock := digits_as_clock(self, name)) is None:
            if name in self.typed and self.holds_numbers(name):
                return None
            clock = self.cells[name]
        if not (of_day := clock.str.contains(r"^\d+:\d")).any():
            return None
        joined = self.cells["date"].str.replace(r"[ T]\d+:\d\d.*$", "") + " " + clock
        joined = joined.scatter(np.flatnonzero(self.missing("date")), "")
        headers = {name: f"{self.headers['date']} and {self.headers[name]}"}
        return replace(self, cells={name: joined.zip_with(of_day, clock)}, headers=headers, typed={})

    def _dates_s(self, name: str, from_earliest: bool) -> Floats:
        from twin.inputs.dates import DAYS, SHORT_DATE, may_begin_with_year, to_instants_us
        from twin.inputs.zones import split_zones

        if name in self.typed and not self.holds_numbers(name):
            readings = [self.typed[name].dt.epoch("us")]
        else:
            by_order = to_instants_us(self.cells[name], self.learned.get(f"{name} days", DAYS))
            self.learned[f"{name} days"], readings = list(by_order), list(by_order.values())
        if (bad := readings[0].is_null().to_numpy()).any():
            first = self.cells[name].filter(bad)[:1]
            if re.match(TIME_OF_DAY, first[0]):
                self.refuse(name, bad, UNDATED)
            zones = split_zones(first)[1]
            self.refuse(name, bad, UNCLEAR_ZONE if zones is not None and zones[0] else f"is not a date. {AS_DATE}")
        if any(order.endswith("%y") for order in self.learned.get(f"{name} days", ())):
            seen = self.learned.setdefault(f"{name} short dates", set())
            seen.update(self.cells[name].str.extract(SHORT_DATE, 0).drop_nulls().unique())
            if may_begin_with_year(seen):
                self.refuse(name, ~bad, "may have the year first or last. Write dates as 2024-12-31.")
        instants_us = np.array([reading.to_numpy() for reading in readings])
        if from_earliest:
            instants_us -= instants_us.min(axis=1, keepdims=True)
        differs = (instants_us != instants_us[0]).any(axis=0)
        self.refuse(name, differs, "may have the day or the month first. Write dates as 2024-12-31.")
        times_s: Floats = instants_us[0] / 1e6
        return times_s

    def _numbered_times_s(self, name: str, from_earliest: bool) -> Floats:
        """A spreadsheet's count of days, or a Unix time."""
        values = self.numbers(name)
        median = np.median(values)
        if SERIAL_1970 < median < SERIAL_2100:
            self.refuse(
                name, (values < SERIAL_1910) | (values >= SERIAL_2100), f"is not a date as others are. {AS_DATE}"
            )
            return np.round((values - (values.min() if from_earliest else SERIAL_1970)) * DAY_S, 3)
        per_s = next((unit for unit in UNITS_PER_S if median / unit < 1e3 * EARLIEST_EPOCH_S), 1.0)
        bad = (values / per_s < EARLIEST_EPOCH_S) | (values / per_s >= 1e3 * EARLIEST_EPOCH_S)
        self.refuse(name, bad, f"is neither a date nor a Unix time. {AS_DATE}")
        return (values - (values.min() if from_earliest else 0.0)) / per_s

    @property
    def is_local(self) -> bool:
        """Whether the file looks saved where the comma is the decimal mark."""
        return self.separator == ";" or self.has_commas

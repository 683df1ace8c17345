"""Cells as instants. What does not convert becomes null."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from twin.inputs.zones import HOUR_US, split_zones, to_utc_us

DAYS = ["%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y", "%d-%b-%Y", "%d-%b-%y", "%b-%d-%Y"]
CLOCKS = [" %H:%M:%S%.f", " %H:%M:%S%.f%#z", " %H:%M", " %H:%M%#z", " %I:%M:%S%.f %p", " %I:%M %p"]
CLOCKS += ["", " %I:%M:%S%.f %p%#z", " %I:%M %p%#z"]
SHORT_DATE = r"^[0-9]{1,2}[-./][0-9]{1,2}[-./][0-9]{1,2}"
HALF_DAY_US = 12 * HOUR_US
# Many spellings of a date are brought to one punctuation, so that a few formats cover them.
DATE_PUNCTUATION = [
    (r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", ""),
    (r"^(\w+) +(\d+) (\d+:\d+:\d+) (\d{4})$", "${2}-${1}-${4} ${3}"),
    (r"(\d)(st|nd|rd|th)\b", "${1}"),
    (r"^(\d{8})[T_ ]?(\d\d)(\d\d)(\d\d)", "${1} ${2}:${3}:${4}"),
    (r"^(\d{8})[T_ ]?(\d\d)(\d\d)", "${1} ${2}:${3}"),
    (r"^(\d{4})(\d\d)(\d\d)( |$)", "${1}-${2}-${3}${4}"),
    (r"^(\w+)[-./ ](\w+),?[-./ ](\d+)", "${1}-${2}-${3}"),
    (r"^([[:alnum:]]+-\w+-\d+)(?:[T_:]|,? +)(\d+)[:.](\d+)", "${1} ${2}:${3}"),
    (r"( \d+:\d+)\.(\d+)", "${1}:${2}"),
    (r"(:\d+),(\d+)", "${1}.${2}"),
    (r"([A-Za-z]{3})[A-Za-z]+-", "${1}-"),
    (r" ?(Z|UTC|GMT)$", "+00:00"),
]


def to_instants_us(cells: pl.Series, days: Sequence[str] = DAYS) -> dict[str, pl.Series]:
    """Microseconds since 1970 UTC, under each order of day and month that reads the most cells."""
    iso = cells.str.strip_suffix("Z").str.strip_suffix(" UTC").str.replace("T", " ", literal=True)
    if re.match(r"\d{4}-", cells[0]) and not (instants := _read_dates(iso, DAYS[0], CLOCKS[:1])).has_nulls():
        return {DAYS[0]: instants}
    if cells.str.contains(r"^\d+:\d+:\d").all():
        (clock_us,) = to_instants_us("1970-01-01 " + cells).values()
        # Without a date, a clock that starts another day cannot be told from rows out of order.
        return {DAYS[0]: clock_us.set(~clock_us.diff().is_between(-HOUR_US, HALF_DAY_US).fill_null(True), None)}
    cells, zones = split_zones(cells)
    readings = _by_order(cells, days)
    return readings if zones is None else {day: to_utc_us(reading, zones) for day, reading in readings.items()}


def may_begin_with_year(short_dates: Collection[str]) -> bool:
    """In 24-03-05 and 24-03-19 the last number moves further than the first, as days do and years seldom do."""
    if not short_dates:
        return False
    first, middle, last = np.array([re.split("[-./]", date) for date in short_dates], int).T
    return bool(middle.max() <= 12 and 1 <= last.min() <= last.max() <= 31 and np.ptp(last) > np.ptp(first))


def _by_order(cells: pl.Series, days: Sequence[str]) -> dict[str, pl.Series]:
    for pattern, replacement in DATE_PUNCTUATION:
        cells = cells.str.replace(pattern, replacement)
    if cells.str.contains(r"^\d{4}-").all():
        return {DAYS[0]: _read_dates(cells, DAYS[0])}
    readings = {day: _read_dates(cells, day) for day in days}
    most = max(reading.count() for reading in readings.values())
    return {day: reading for day, reading in readings.items() if reading.count() == most}


def _read_dates(cells: pl.Series, day: str, clocks: Sequence[str] = CLOCKS) -> pl.Series:
    instants = pl.Series([None], dtype=pl.Int64).new_from_index(0, len(cells))
    for clock in clocks:
        if not instants.has_nulls():
            break
        dates = cells.str.to_datetime(day + clock, time_unit="us", strict=False)
        # `%Y` would take the 24 of 01-02-24 for a year of the first century.
        instants = instants.zip_with(~(dates.dt.year() > 1000).fill_null(False), dates.dt.epoch("us"))
    return instants

"""Cells as instants. What does not convert becomes null."""

import re
from itertools import product

import numpy as np
import polars as pl

from simulator.units import HOUR_S

TIME_OF_DAY = r"\d\d?:[0-5]\d(:[0-5]\d([.,]\d+)?)?( ?[AaPp][Mm])?( ?(Z|UTC|GMT|[-+]\d\d:?\d\d))?"
MIDNIGHT = r"[ T]00:00[:.0]*Z?$"
BARE_DATE = rf"([A-Za-z]+,? )?(\d+[-./ ]\w+[-./ ]\d+|[A-Za-z]+ \d\d?,? \d{{4}}|(19|20)\d{{6}})({MIDNIGHT})?"
DIGITS_ALONE = r"^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d([0-2]\d([0-5]\d){0,2})?$"
SHORT_DATE = r"^(\d\d?)[-./ ](\d\d?)[-./ ](\d{4}|\d\d?)(\D|$)"  # in which the order is not plain
ORDERS = {"day-first": "${3}-${2}-${1}${4}", "month-first": "${3}-${1}-${2}${4}", "year-first": "${1}-${2}-${3}${4}"}
DAYS = ["%Y-%m-%d", "%d-%b-%Y", "%d-%b-%y", "%b-%d-%Y"]
CLOCKS = [" %H:%M:%S%.f", " %H:%M", " %I:%M:%S%.f %p", " %I:%M %p"]
CLOCKS = [*(clock + zone for clock in CLOCKS for zone in ("", "%#z")), ""]
YEAR_1000_US = -306 * 10**14
WEEKDAY = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
# Many spellings of a date are brought to one punctuation, so that a few formats cover them.
PUNCTUATION = [
    (r"^(\w+) +(\d+) (\d+:\d+:\d+) (\d{4})$", "${2}-${1}-${4} ${3}"),
    (r"(\d)(st|nd|rd|th)\b", "${1}"),
    (r"^(\d{8})[T_ ]?(\d\d)$", "${1} ${2}:00"),
    (r"^(\d{8})[T_ ]?(\d\d)(\d\d)(\d\d)", "${1} ${2}:${3}:${4}"),
    (r"^(\d{8})[T_ ]?(\d\d)(\d\d)", "${1} ${2}:${3}"),
    (r"^(\d{4})(\d\d)(\d\d)( |$)", "${1}-${2}-${3}${4}"),
    (r"^(\w+)[-./ ](\w+),?[-./ ](\d+)", "${1}-${2}-${3}"),
    (r"^([[:alnum:]]+-\w+-\d+)(?:[T_:]|,? +)(\d+)[:.](\d+)", "${1} ${2}:${3}"),
    (r"( \d+:\d+)\.(\d+)", "${1}:${2}"),
    (r"(:\d+),(\d+)", "${1}.${2}"),
    (r"([A-Za-z]{3})[A-Za-z]+-", "${1}-"),
    (r"Z$", "+00:00"),
    (r"^([0-6]\d-\d+-\d\d?\b)", "20${1}"),
    (r"^([7-9]\d-\d+-\d\d?\b)", "19${1}"),
]
# An abbreviation is one offset, whatever the season. CST, IST and AST are left out, since each means several.
ZONES = {
    -10: "HST", -9: "AKST", -8: "PST AKDT", -7: "MST PDT", -6: "MDT", -5: "EST CDT", -4: "EDT", -3: "BRT",
    0: "UTC GMT WET", 1: "CET MEZ WEST BST WAT", 2: "CEST MESZ EET SAST CAT", 3: "EEST MSK EAT",
    8: "AWST HKT SGT", 9: "JST KST", 9.5: "ACST", 10: "AEST", 10.5: "ACDT", 11: "AEDT", 12: "NZST", 13: "NZDT",
}  # fmt: skip
EAST_US = {name: int(hours * HOUR_S * 1e6) for hours, names in ZONES.items() for name in names.split()}
NAMED_ZONE = r"(:\d\d(?:[.,]\d+)?(?: ?[AP]M)?) ?[\[(]?([A-Z]{3,4}|[A-Za-z]+/[\w/+-]+)[\])]?( \d{4})?$"
OFFSET = r"([ T_:]\d\d?[:.]?\d\d[\d:.,]*(?: ?[AP]M)?) ?[+-]\d\d:?(\d\d)?$"  # after a time of day
OFFSET_ALONE = [  # as in `GMT+1` and `+01:00[Europe/Berlin]`
    (r" ?(GMT|UTC)([+-])(\d)\b", "${2}0${3}"),
    (r" ?(GMT|UTC)([+-])", "${2}"),
    (r"(:.*[+-]\d\d:?\d\d) ?(\[.*\]|\(.*\)|[A-Z]{3,4})$", "${1}"),
]


def possible_orders(cells: pl.Series) -> list[str]:
    """The orders of day, month and year that fit every cell such as 01/02/24; none if there is no such cell."""
    starts = cells.str.replace(WEEKDAY, "").str.head(len("31.12.2024 ")).unique()
    days = starts.str.extract(SHORT_DATE, 0).drop_nulls().str.replace(r"\D$", "")
    return [order for order in ORDERS if len(days) and not instants_us(days, order).has_nulls()]


def instants_us(cells: pl.Series, dates: str | None) -> pl.Series:
    """Microseconds since 1970 UTC. `dates` is one of `ORDERS` or a pattern; without one, 01/02/2024 is no date."""
    if len(runs := cells.rle().struct.unnest()) < len(cells) / 2:  # a busy log has many rows a second
        return instants_us(runs["value"], dates).gather(np.repeat(np.arange(len(runs)), runs["len"]))
    if dates and "%" in dates:
        return _by_pattern(cells, dates)
    if iso := re.fullmatch(r"\d{4}-\d\d-\d\d([T ])[\d:.]{8,}(Z|[-+][\d:]+)?", cells[0]):
        pattern = f"%Y-%m-%d{iso[1]}%H:%M:%S%.f" + ("" if iso[2] in (None, "Z") else "%#z")
        if not (instants := _parsed(cells.str.strip_suffix("Z"), [pattern])).has_nulls():
            return instants
    cells, zones = split_zones(cells)
    for pattern, replacement in [(WEEKDAY, ""), (SHORT_DATE, ORDERS.get(dates or "", "")), *PUNCTUATION]:
        cells = cells.str.replace(pattern, replacement) if cells.str.contains(pattern).any() else cells
    local_us = _parsed(cells, [day + clock for day, clock in product(DAYS, CLOCKS)])
    return local_us if zones is None else _in_utc(local_us, zones)


def split_zones(cells: pl.Series) -> tuple[pl.Series, pl.Series | None]:
    """The dates without their zones' names, which polars does not read, and those names if there are any."""
    if not cells.str.contains(r":\d.*[A-Za-z]{2}").any():
        return cells, None
    for pattern, replacement in OFFSET_ALONE:
        cells = cells.str.replace(pattern, replacement)
    return cells.str.replace(NAMED_ZONE, "${1}${3}"), cells.str.extract(NAMED_ZONE, 2)


def _by_pattern(cells: pl.Series, pattern: str) -> pl.Series:
    """Microseconds since 1970, by a pattern. Polars needs a date, an hour and a minute, so zeros fill those in."""
    for held, part, zero in (("%[YyFDs]", "%F", "1970-01-01"), ("%[HITRXs]", "%H", "00"), ("%[MTRXs]", "%M", "00")):
        if not re.search(held, pattern):
            cells, pattern = f"{zero} " + cells, f"{part} {pattern}"
    try:
        return _parsed(cells, [pattern.replace(".%f", "%.f").replace("%S", "%S%.f").replace("%.f%.f", "%.f")])
    except pl.exceptions.PolarsError:
        return pl.Series(dtype=pl.Int64).clear(len(cells))


def _parsed(cells: pl.Series, patterns: list[str]) -> pl.Series:
    """Microseconds since 1970, by the first pattern that fits each cell."""
    instants = cells.str.to_datetime(patterns[0], time_unit="us", strict=False).dt.epoch("us")
    instants = instants.set(instants < YEAR_1000_US, None)  # `%Y` takes the 24 of 24-Mar-25 for the year 24
    if not (patterns[1:] and instants.has_nulls()):
        return instants
    left = instants.is_null().arg_true()
    return instants.scatter(left, _parsed(cells.gather(left), patterns[1:]))


def _in_utc(local_us: pl.Series, zones: pl.Series) -> pl.Series:
    """Local times in UTC: null in an unknown zone, and in an hour that the zone's clocks repeat or skip."""
    utc_us = local_us - zones.fill_null("UTC").replace_strict(EAST_US, default=None, return_dtype=pl.Int64)
    for zone in zones.filter(zones.str.contains("/")).unique():
        rows = zones.eq_missing(zone).arg_true()
        times = local_us[rows].cast(pl.Datetime("us")).dt
        try:
            utc_us.scatter(rows, times.replace_time_zone(zone, ambiguous="null", non_existent="null").dt.epoch("us"))
        except pl.exceptions.PolarsError:
            continue
    return utc_us

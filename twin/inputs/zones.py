"""Time zones by name, which polars' formats do not read."""

import polars as pl

# An abbreviation is one offset, whatever the season. CST, IST and AST are left out, since each means several.
HOURS_EAST = {
    name: float(hours)
    for hours, names in {
        -10: "HST", -9: "AKST", -8: "PST AKDT", -7: "MST PDT", -6: "MDT", -5: "EST CDT", -4: "EDT", -3: "BRT",
        0: "UTC GMT WET", 1: "CET MEZ WEST BST WAT", 2: "CEST MESZ EET SAST CAT", 3: "EEST MSK EAT",
        8: "AWST HKT SGT", 9: "JST KST", 9.5: "ACST", 10: "AEST", 10.5: "ACDT", 11: "AEDT", 12: "NZST", 13: "NZDT",
    }.items()
    for name in names.split()
}  # fmt: skip
HOUR_US = 3600 * 10**6
NAMED = r"(:[0-9][0-9](?:[.,][0-9]+)?(?: ?[AP]M)?) ?[\[(]?([A-Z]{3,4}|[A-Za-z]+/[\w/+-]+)[\])]?( [0-9]{4})?$"
# Where there is an offset too, as in `GMT+1` and `+01:00[Europe/Berlin]`, it stands alone.
OFFSET_ALONE = [
    (r" ?(GMT|UTC)([+-])([0-9])\b", "${2}0${3}"),
    (r" ?(GMT|UTC)([+-])", "${2}"),
    (r"(:.*[+-][0-9]{2}:?[0-9]{2}) ?(\[.*\]|\(.*\)|[A-Z]{3,4})$", "${1}"),
]


def split_zones(cells: pl.Series) -> tuple[pl.Series, pl.Series | None]:
    """The dates without their zones' names, and those names if there are any."""
    if not cells.str.contains(":[0-9].*[A-Za-z]{2}").any():
        return cells, None
    for pattern, replacement in OFFSET_ALONE:
        cells = cells.str.replace(pattern, replacement)
    return cells.str.replace(NAMED, "${1}${3}"), cells.str.extract(NAMED, 2)


def to_utc_us(local_us: pl.Series, zones: pl.Series) -> pl.Series:
    """Null in an unknown zone, and in an hour that its clocks repeat or skip."""
    east_us = zones.fill_null("UTC").replace_strict(HOURS_EAST, default=None, return_dtype=pl.Float64) * HOUR_US
    utc_us = local_us - east_us.cast(pl.Int64)
    for zone in zones.filter(zones.str.contains("/")).unique():
        rows = zones.eq_missing(zone).arg_true()
        try:
            times = (
                local_us[rows].cast(pl.Datetime("us")).dt.replace_time_zone(zone, ambiguous="null", non_existent="null")
            )
        except pl.exceptions.PolarsError:
            continue
        utc_us.scatter(rows, times.dt.epoch("us"))
    return utc_us

"""A table of downloads: a row for each, with its session, its times and its size."""

import numpy as np
import polars as pl

from simulator.arrays import Floats
from simulator.errors import TwinError
from twin.inputs.names import BYTES_IN, KBPS_IN, SECONDS_IN, column_key
from twin.inputs.sheets import Sheet
from twin.inputs.table import Table
from twin.inputs.tables import read_tables

UNIT = f"_(in_)?({'|'.join(SECONDS_IN)})"
TRANSFER = f"(transfer|download|response|request)_(time|duration)({UNIT})?|(transfer|download|took|elapsed){UNIT}"
SPELLINGS = {
    "session": "session(_id)? else (stream|view|playback)(_id)?|sid",
    "request": f"request{UNIT} else (sent|send|start)(_time)?({UNIT})?|requested_at",
    "end": f"(end|finish)(_time)?({UNIT})?",
    "transfer": f"transfer|{TRANSFER}",
    "bytes": f"(size|(chunk|segment)_size)(_bytes|_({'|'.join(BYTES_IN)}))?",
    "first_byte": f"first_byte({UNIT})?",
    "ttfb": f"(ttfb|time_to_first_byte)({UNIT})?",
    "rtt": f"s?rtt({UNIT})? else min_rtt({UNIT})?",
    "bitrate": f"bit_?rate(_({'|'.join(KBPS_IN)}))?|kbps",
    "video": "(video|title|content|asset)(_id)?",
    "segment": "(segment|chunk)(_(index|number))?|index",
    "device": "device",
}
REQUIRED = ("session", "request", "bytes")
IN_SECONDS = ("time_taken", "request_time")  # the W3C's and nginx's, whose names have no unit


def read_downloads(sheet: Sheet) -> tuple[pl.DataFrame, tuple[str, ...]]:
    """The rows in the file's order, and notes. Columns are null where the table lacks them."""
    pieces = []
    for table in read_tables(sheet, SPELLINGS, REQUIRED):
        if "end" not in table and "transfer" not in table:
            fix = table.stated.fix("Add `end_s` or `transfer_ms`", "end_s", "THEIRS")
            raise TwinError(f"{sheet.path}: no column says when a download ended. {fix}")
        request_s, absent = table.times_s("request"), np.full(len(table.lines), np.nan)
        ends = "end" if "end" in table else "transfer"
        end_s = table.times_s(ends, missing_ok=True) if ends == "end" else request_s + span_s(table, ends)
        table.refuse(ends, end_s < request_s, "is before its request. Correct it or delete the row.")
        first_byte_s = request_s + span_s(table, "ttfb") if "ttfb" in table else absent
        if "first_byte" in table:
            first_byte_s = table.times_s("first_byte", missing_ok=True)
            fix = table.stated.fix("Give it on the same clock", "ttfb_s", table.headers["first_byte"])
            table.refuse("first_byte", first_byte_s < request_s, f"is before its request. {fix}")
        numbers = {
            "request_s": request_s,
            "first_byte_s": first_byte_s,
            "end_s": end_s,
            "bytes": table.amounts("bytes", missing_ok=True) * (table.unit("bytes", BYTES_IN) or 1),
            "rtt_s": span_s(table, "rtt") if "rtt" in table else absent,
            "kbps": _kbps(table) if "bitrate" in table else absent,
            "segment": table.amounts("segment", missing_ok=True) if "segment" in table else absent,
        }
        names = {name: table.text(name) if name in table else None for name in ("video", "device")}
        rows = pl.DataFrame({"session": table.filled("session"), **numbers, **names}, nan_to_null=True)
        pieces.append(rows.cast(dict.fromkeys(names, pl.String)))
    rows = pl.concat(pieces)
    whole = rows.filter(pl.col("bytes") > 0, pl.col("end_s").is_not_null())
    if whole.is_empty():
        raise TwinError(f"{sheet.path}: no download has both an end and any bytes. Check those columns.")
    left_out = len(rows) - len(whole)
    return whole, table.notes + (f"downloads without an end or any bytes left out: {left_out}",) * bool(left_out)


def span_s(table: Table, name: str) -> Floats:
    """A column of durations in seconds, with NaN where a cell is empty. Its name must tell its unit."""
    header = table.headers[name]
    if not (unit_s := table.unit(name, SECONDS_IN) or float(column_key(header) in IN_SECONDS)):
        choices = " or ".join(table.stated.option(f"{name}_{unit}", header) for unit in ("s", "ms", "us"))
        raise TwinError(f"{table.path}: the column {header!r} does not tell its unit. Add {choices}.")
    return table.amounts(name, missing_ok=True) * unit_s


def _kbps(table: Table) -> Floats:
    if not (unit_kbps := table.unit("bitrate", KBPS_IN)):
        choices = " or ".join(
            table.stated.option(f"bitrate_{unit}", table.headers["bitrate"]) for unit in ("kbps", "bps")
        )
        raise TwinError(f"{table.path}: the column {table.headers['bitrate']!r} does not tell its unit. Add {choices}.")
    return table.amounts("bitrate", missing_ok=True) * unit_kbps

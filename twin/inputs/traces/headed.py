"""The `csv` format: any table whose header names time and rate with their units."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from simulator.arrays import Floats
from simulator.errors import TwinError
from twin.inputs.sheets import column_key
from twin.inputs.table import EARLIEST_EPOCH_S
from twin.inputs.tables import Table, named_table
from twin.inputs.traces.source import Format, Reading, Source, unused
from twin.inputs.traces.timeline import clock_s, from_intervals, from_samples
from twin.inputs.units import KBPS_IN, SECONDS_IN, ending_unit, refuse_caseless_rate

TIME_UNIT = "|".join(SECONDS_IN)
RATE_UNIT = "|".join(KBPS_IN)
RATE = "bandwidth|bw|throughput|tput|rate|bitrate|capacity|download"
SINCE = "unix|epoch|elapsed|start|offset|rel|relative"
TIMED = f"(_(in_)?({TIME_UNIT}))?"
SPELLINGS = {
    "duration": f"(duration|dur|interval|period|length|dt){TIMED}",
    "time": f"(t|ts|time|time_?stamp|date_?time|({SINCE})(_time)?|time_({SINCE})){TIMED}|seconds?|secs?|ms",
    "end": f"(end|end_time|time_end){TIMED}",
    "bandwidth": f"{RATE}|(?!(up|ul|tx|upload|uplink)_)(.*_)?({RATE_UNIT})",
    "rtt": f"(rtt|latency|ping|round_trip(_time)?){TIMED}",
}


def recognises(source: Source) -> bool:
    header = source.sheet.find_header(SPELLINGS, _by_quantity(source.columns))
    if header is None:
        return False
    labels = [*source.columns, *(header.cells[found[0]] for found in header.matches.values())]
    tells_a_unit = any(ending_unit(label, SECONDS_IN) or ending_unit(label, KBPS_IN) for label in labels)
    # `time,bandwidth` says no more than two bare columns do, so a format may settle it.
    return tells_a_unit or "duration" in header.matches or source.bare_width not in (1, 2, 6)


def read(source: Source) -> Reading:
    table = named_table(source.sheet, SPELLINGS, ["bandwidth"], _by_quantity(source.columns))
    header = source.sheet.find_header(SPELLINGS, _by_quantity(source.columns))
    assert header
    reading = _periods(source, table)
    return replace(reading, notes=reading.notes + unused(header.cells, table.headers.values()))


def _periods(source: Source, table: Table) -> Reading:
    def unit(name: str, units: Mapping[str, float]) -> float | None:
        labels = [ours for ours in source.columns if _quantity(ours) == name] + [table.headers[name]]
        return next(filter(None, (ending_unit(label, units) for label in labels)), None)

    def times_s(name: str, from_earliest: bool) -> Floats:
        if not table.holds_numbers(name):
            return table.times_s(name, from_earliest=from_earliest)
        if unit_s := unit(name, SECONDS_IN):
            return clock_s(table, name, unit_s)
        if table.numbers(name).min() < EARLIEST_EPOCH_S and not table.holds_compact_dates(name):
            table.refuse_serial_dates(name)
            raise _no_unit(table, name)
        return table.times_s(name, from_earliest=from_earliest)

    if not any(ending_unit(ours, KBPS_IN) for ours in source.columns):
        refuse_caseless_rate(table, "bandwidth")
    if not (unit_kbps := unit("bandwidth", KBPS_IN)):
        raise _no_unit(table, "bandwidth")
    kbps = table.amounts("bandwidth") * unit_kbps
    rtt_ms = np.full_like(kbps, np.nan)
    if "rtt" in table:
        if not (unit_s := unit("rtt", SECONDS_IN)):
            raise _no_unit(table, "rtt")
        rtt_ms = table.amounts("rtt", missing_ok=True) * (unit_s * 1000)
    if "duration" in table:
        if not (unit_s := unit("duration", SECONDS_IN)):
            raise _no_unit(table, "duration")
        duration_s = table.amounts("duration") * unit_s
        if "time" not in table:
            return Reading(table, duration_s, kbps, rtt_ms)
        return from_intervals(table, times_s("time", True), duration_s, kbps, rtt_ms)
    if "time" not in table:
        raise TwinError(
            f"{table.path}, line {table.lines[0]}: the rates have no times. Add a column `duration_s` "
            "or `time_s`, or name one with `--column time_s=THEIRS`."
        )
    if "end" in table:
        start_s = times_s("time", False)
        return from_intervals(table, start_s, times_s("end", False) - start_s, kbps, rtt_ms)
    return from_samples(table, times_s("time", True), kbps, rtt_ms)


def _quantity(ours: str) -> str:
    """`bandwidth_mbps` and `kbps` both name the bandwidth."""
    return next((name for name, usual in SPELLINGS.items() if re.fullmatch(usual, column_key(ours))), ours)


def _by_quantity(columns: Mapping[str, str]) -> dict[str, str]:
    return {_quantity(ours): theirs for ours, theirs in columns.items()}


def _no_unit(table: Table, name: str) -> TwinError:
    """It offers no one unit, since a guess would be pasted."""
    theirs = table.headers[name]
    units = "bps, kbps, mbps, gbps, kB/s, MB/s or MiB/s" if name == "bandwidth" else "ns, us, ms, s or min"
    return TwinError(
        f"{table.path}, line {table.lines[0]}: the column {theirs!r} has no unit that is known. Rename it "
        f"`{name}_UNIT`, or name it with `--column '{name}_UNIT={theirs}'`, where UNIT is what it holds: {units}. "
        "Convert any other."
    )


FORMAT = Format("a table whose header names time or duration, and rate, with units", recognises, read)

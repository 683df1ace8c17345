"""The `csv` format: any table whose header names time and rate with their units."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache

import numpy as np

from simulator.arrays import Floats
from simulator.errors import TwinError
from twin.inputs.columns import locate
from twin.inputs.names import KBPS_IN, SECONDS_IN, ending_unit
from twin.inputs.table import EARLIEST_EPOCH_S, Table
from twin.inputs.tables import located_tables
from twin.inputs.traces.formats import LINK_KEYS
from twin.inputs.traces.links import LINK, links, refuse_mixed_links
from twin.inputs.traces.rates import kbps_in_cells
from twin.inputs.traces.source import Reading, Source, unused
from twin.inputs.traces.timeline import from_intervals, from_samples

TIME_UNIT = "|".join(SECONDS_IN)
RATE_UNIT = "|".join(KBPS_IN)
RATE = "bandwidth|bw|throughput|tput|rate|bitrate|capacity|download"
SINCE = "unix|epoch|elapsed|start|offset|rel|relative"
TIMED = f"(_(in_)?({TIME_UNIT}))?"
SPELLINGS = {
    "duration": f"(duration|dur|interval|period|length|dt){TIMED}",
    "time": f"(t|ts|d?time|time_?stamp|date_?time|({SINCE})(_time)?|time_({SINCE})){TIMED}|seconds?|secs?|ms",
    "end": f"(end|end_time|time_end){TIMED}",
    "bandwidth": f"{RATE}|(?!(up|ul|tx|upload|uplink)_)(.*_)?({RATE_UNIT})",
    "rtt": f"(rtt|latency|ping|round_trip(_time)?){TIMED}",
    "unit": f"(({RATE})_)?units?",
    **dict.fromkeys(LINK_KEYS, ""),
    "link": LINK,
}


def recognises(source: Source) -> bool:
    header = source.sheet.find_header(SPELLINGS)
    if header is None or (source.document is not None and not source.sheet.json_fields):
        return False
    named = [ours for ours in source.sheet.stated.columns if ours not in LINK_KEYS]
    labels = [*named, *(header.cells[found[0]] for found in header.matches.values())]
    tells_a_unit = any(ending_unit(label, SECONDS_IN) or ending_unit(label, KBPS_IN) for label in labels)
    # `time,bandwidth` says no more than two bare columns do, so a format may settle it.
    return tells_a_unit or "duration" in header.matches or bool(labels and source.bare_width not in (1, 2, 6))


def read(source: Source) -> Iterator[Reading]:
    header, positions = locate(source.sheet, SPELLINGS, ["bandwidth"])
    (table,) = located_tables(source.sheet, header, positions, ["bandwidth"])
    free = {f"{at}_id": at for at in range(len(header.cells)) if at not in positions.values()}
    notes = unused((header.cells[at] for at in free.values()), ())

    @cache
    def others() -> Table:
        (whole,) = located_tables(source.sheet, header, positions | free, ["bandwidth"])
        return replace(whole, columns={name: whole.columns[name] for name in free})

    for label, rows in links(table):
        reading = _periods(rows, others)
        yield replace(reading, notes=reading.notes + notes, link=label)


def _periods(table: Table, others: Callable[[], Table]) -> Reading:
    kbps = _kbps(table)
    rtt_ms = np.full_like(kbps, np.nan)
    if "rtt" in table:
        rtt_ms = table.amounts("rtt", missing_ok=True) * (_unit(table, "rtt", SECONDS_IN) * 1000)
    if "duration" in table:
        duration_s = table.amounts("duration") * _unit(table, "duration", SECONDS_IN)
        if "time" not in table:
            return Reading(table, duration_s, kbps, rtt_ms)
    elif "time" not in table:
        fix = table.stated.fix("Add a column `duration_s` or `time_s`", "time_s", "THEIRS")
        raise TwinError(f"{table.path}, line {table.lines[0]}: the rates have no times. {fix}")
    has_end = "end" in table and "duration" not in table
    time_s = _times_s(table, "time", relative=not has_end)
    if (np.diff(time_s) <= 0).any():
        refuse_mixed_links(table, time_s, kbps, others())
    if has_end:
        return from_intervals(table, time_s, _times_s(table, "end", relative=False) - time_s, kbps, rtt_ms)
    if "duration" in table:
        return from_intervals(table, time_s, duration_s, kbps, rtt_ms)
    return from_samples(table, time_s, kbps, rtt_ms)


def _kbps(table: Table) -> Floats:
    factor = table.unit("bandwidth", KBPS_IN)
    if "unit" in table and (not factor or ending_unit(table.cells("unit")[0], KBPS_IN)):
        kbps = kbps_in_cells(table)
        fix = table.stated.fix("Delete one of the two", "unit", "")
        if factor:
            differs = ~np.isclose(kbps, table.amounts("bandwidth") * factor)
            table.refuse("unit", differs, f"is not the unit in the name of {table.headers['bandwidth']!r}. {fix}")
        return kbps
    if not any(ending_unit(ours, KBPS_IN) for ours in table.stated.columns):
        table.refuse_caseless_rate("bandwidth")
    return table.amounts("bandwidth") * _unit(table, "bandwidth", KBPS_IN)


def _times_s(table: Table, name: str, *, relative: bool) -> Floats:
    is_count = not (table.holds_dates(name) or table.dialect.dates) and table.numbers(name).min() < EARLIEST_EPOCH_S
    if is_count:
        _unit(table, name, SECONDS_IN)
    return table.times_s(name, relative=relative)


def _unit(table: Table, name: str, units: Mapping[str, float]) -> float:
    """The factor of a column's unit. Without one, the error lists units and suggests none, lest a guess be pasted."""
    if factor := table.unit(name, units):
        return factor
    theirs = table.headers[name]
    known = "bps, kbps, mbps, gbps, kB/s, MB/s or MiB/s" if name == "bandwidth" else "ns, us, ms, s, min or h"
    raise TwinError(
        f"{table.path}, line {table.lines[0]}: the column {theirs!r} has no unit that is known. "
        f"{table.stated.fix(f'Rename it `{name}_UNIT`', f'{name}_UNIT', theirs)} UNIT is what it holds: {known}. "
        "Convert any other."
    )

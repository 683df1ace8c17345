"""Pensieve's cooked traces."""

from twin.inputs.tables import bare_table
from twin.inputs.traces.source import Format, Reading, Source
from twin.inputs.traces.timeline import clock_s, from_interval_ends


def read(source: Source) -> Reading:
    table = bare_table(source.sheet, ["time", "rate"])
    return from_interval_ends(table, clock_s(table, "time", 1.0), table.amounts("rate") * 1000)


FORMAT = Format(
    "two bare columns: time (s), rate (Mbit/s)",
    lambda source: source.format == "pensieve" and source.bare_width == 2,
    read,
)

"""Pensieve's cooked traces."""

from collections.abc import Iterator

from simulator.units import DAY_S
from twin.inputs.traces.source import Reading, Source
from twin.inputs.traces.timeline import from_interval_ends, long_step_s, wrong_units

# Read as this format, Oboe's traces last days, in steps of minutes, at Gbit/s. 5G is as fast, but in short steps.
SPARSE_STEP_S, FAST_KBPS = 100.0, 100_000.0


def recognises(source: Source) -> bool:
    return source.format == "pensieve" and source.bare_width == 2


def read(source: Source) -> Iterator[Reading]:
    table = source.bare_table("time_s", "rate")
    reading = from_interval_ends(table, table.times_s("time_s"), table.amounts("rate") * 1000)
    if long_step_s(reading) >= SPARSE_STEP_S and (reading.kbps.mean() > FAST_KBPS or reading.duration_s.sum() > DAY_S):
        raise wrong_units(table, reading, "pensieve", "oboe")
    yield reading

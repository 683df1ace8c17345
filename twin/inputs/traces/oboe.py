"""Oboe's traces, whose rows pair up as the start and the end of one download."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from twin.inputs.notes import counted
from twin.inputs.traces.source import Reading, Source
from twin.inputs.traces.timeline import from_interval_ends, long_step_s, wrong_units

# Read as this format, Pensieve's traces last a moment, in steps of a few ms.
DENSE_STEP_S, BRIEF_S = 0.02, 10.0


def recognises(source: Source) -> bool:
    return source.format == "oboe" and source.bare_width == 2


def read(source: Source) -> Iterator[Reading]:
    table = source.bare_table("time", "rate")
    kbps = table.amounts("rate")
    reading = from_interval_ends(table, table.numbers("time") / 1000, kbps)
    if long_step_s(reading) <= DENSE_STEP_S and reading.duration_s.sum() < BRIEF_S:
        raise wrong_units(table, reading, "oboe", "pensieve")
    gaps = len(kbps) // 2 - 1 if np.array_equal(kbps[::2], kbps[1::2]) else 0
    filled = counted("gaps between downloads given the next download's rate", gaps)
    yield replace(reading, notes=reading.notes + filled)

"""Oboe's traces, whose rows pair up as the start and the end of one download."""

from dataclasses import replace

import numpy as np

from twin.inputs.tables import bare_table, counted
from twin.inputs.traces.source import Format, Reading, Source
from twin.inputs.traces.timeline import from_interval_ends


def read(source: Source) -> Reading:
    table = bare_table(source.sheet, ["time", "rate"])
    kbps = table.amounts("rate")
    reading = from_interval_ends(table, table.numbers("time") / 1000, kbps)
    gaps = len(kbps) // 2 - 1 if np.array_equal(kbps[::2], kbps[1::2]) else 0
    filled = counted("gaps between downloads given the next download's rate", gaps)
    return replace(reading, notes=reading.notes + filled)


FORMAT = Format(
    "two bare columns: time (ms), rate (kbit/s)",
    lambda source: source.format == "oboe" and source.bare_width == 2,
    read,
)

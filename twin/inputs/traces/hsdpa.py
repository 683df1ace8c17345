"""The six-column logs of the Norway HSDPA and Ghent 4G data sets."""

import numpy as np

from twin.inputs.table import EARLIEST_EPOCH_S
from twin.inputs.tables import bare_table
from twin.inputs.traces.source import Format, Reading, Source
from twin.inputs.traces.timeline import time_order


def read(source: Source) -> Reading:
    table = bare_table(source.sheet, ["time", "clock", "latitude", "longitude", "bytes", "interval"])
    unix_time = table.numbers("time")
    if source.format != "hsdpa":
        problem = "is not the Unix time of an `hsdpa` log. Name that format, or add a header with units."
        table.refuse("time", unix_time < EARLIEST_EPOCH_S, problem)
    # The running clock only breaks ties: it starts again within long logs.
    order, moved = time_order(unix_time, table.numbers("clock"))
    interval_ms = table.amounts("interval")[order]
    bits = 8 * table.amounts("bytes")[order]
    kbps = np.divide(bits, interval_ms, out=np.zeros_like(bits), where=interval_ms > 0)
    return Reading(table, interval_ms / 1000, kbps, notes=moved)


FORMAT = Format(
    "six columns: Unix time, clock, latitude, longitude, bytes, interval (ms)",
    lambda source: source.bare_width == 6,
    read,
)

"""The six-column logs of the Norway HSDPA and Ghent 4G data sets."""

from collections.abc import Iterator

import numpy as np

from twin.inputs.table import EARLIEST_EPOCH_S
from twin.inputs.traces.source import Reading, Source
from twin.inputs.traces.timeline import time_order


def recognises(source: Source) -> bool:
    return source.bare_width == 6


def read(source: Source) -> Iterator[Reading]:
    table = source.bare_table("time", "clock", "latitude", "longitude", "bytes", "interval")
    unix_time = table.numbers("time")
    if source.format != "hsdpa":
        problem = "is not the Unix time of an `hsdpa` log. Name that format, or add a header with units."
        table.refuse("time", unix_time < EARLIEST_EPOCH_S, problem)
    # The running clock only breaks ties: it starts again within long logs.
    order, moved = time_order(unix_time, table.numbers("clock"))
    interval_ms = table.amounts("interval")[order]
    bits = 8 * table.amounts("bytes")[order]
    kbps = np.divide(bits, interval_ms, out=np.zeros_like(bits), where=interval_ms > 0)
    yield Reading(table, interval_ms / 1000, kbps, notes=moved)

"""What `iperf3 --json` writes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from twin.inputs.notes import counted
from twin.inputs.traces.source import Reading, Source


def recognises(source: Source) -> bool:
    return "sum" in source.records("intervals")


def read(source: Source) -> Iterator[Reading]:
    intervals = source.records("intervals")
    kept = np.array([not (isinstance(row.get("sum"), dict) and row["sum"].get("omitted")) for row in intervals.rows])
    streams = replace(
        intervals, rows=[{"stream": next(iter(row.get("streams") or ()), None)} for row in intervals.rows]
    )
    yield Reading(
        intervals,
        intervals.amounts("sum.seconds")[kept],
        intervals.amounts("sum.bits_per_second")[kept] / 1000,
        streams.amounts("stream.rtt", missing_ok=True)[kept] / 1000,  # in microseconds, where TCP's sender wrote it
        counted("intervals that iperf3 omitted left out", (~kept).sum()),
    )

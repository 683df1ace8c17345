"""What `iperf3 --json` writes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from simulator.errors import TwinError
from twin.inputs.notes import counted
from twin.inputs.records import nested
from twin.inputs.traces.source import Reading, Source


def recognises(source: Source) -> bool:
    return "sum" in source.records("intervals")


def read(source: Source) -> Iterator[Reading]:
    intervals = source.records("intervals")
    protocol, reverse = (nested(source.document, ("start", "test_start", key)) for key in ("protocol", "reverse"))
    way = "sum_bidir_reverse" if "sum_bidir_reverse" in intervals else "sum"  # towards the client
    if protocol == "UDP" and None in intervals.values(f"{way}.lost_packets"):
        raise TwinError(
            f"{intervals.path}, line 1: these are the rates at which UDP was sent, and not what arrived. "
            "Save the receiver's output, as the client's is with `-R`."
        )
    kept = np.array([not omitted for omitted in intervals.values(f"{way}.omitted")])
    firsts = [streams[0] if isinstance(streams, list) and streams else None for streams in intervals.values("streams")]
    rtt_us = replace(intervals, rows=[{"stream": first} for first in firsts]).amounts("stream.rtt", missing_ok=True)
    notes = counted("intervals that iperf3 omitted left out", (~kept).sum())
    if way == "sum" and reverse == 0:
        notes = ("the test ran from client to server; `-R` measures the client's download", *notes)
    yield Reading(
        intervals,
        intervals.amounts(f"{way}.seconds")[kept],
        intervals.amounts(f"{way}.bits_per_second")[kept] / 1000,
        rtt_us[kept] / 1000,
        notes,
    )

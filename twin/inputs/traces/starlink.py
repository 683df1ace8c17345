"""The throughput tables of the Starlink on the Autobahn data set."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from twin.inputs.tables import read_table
from twin.inputs.traces.source import Reading, Source
from twin.inputs.traces.timeline import from_intervals

SPELLINGS = {"start": "timestamp_start_dl", "end": "timestamp_end_dl", "download": "download"}


def recognises(source: Source) -> bool:
    header = source.sheet.find_header(SPELLINGS)
    if header is None or len(header.matches) < len(SPELLINGS) or source.sheet.stated.columns:
        return False
    # Any table may have a `start` and an `end`; only this data set's own names settle the unit.
    return header.cells[header.matches["start"][0]].lower() != "start"


def read(source: Source) -> Iterator[Reading]:
    table = read_table(source.sheet, SPELLINGS, list(SPELLINGS))
    kbps = 1000 * table.amounts("download")
    start_s = table.times_s("start")
    reading = from_intervals(table, start_s, table.times_s("end") - start_s, kbps, np.full_like(kbps, np.nan))
    yield replace(reading, notes=("download read as Mbit/s", *reading.notes))

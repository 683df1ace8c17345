"""Logs of the G-NetTrack phone app, as in the Irish 4G and 5G data sets."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from simulator.errors import TwinError
from twin.inputs.notes import counted
from twin.inputs.tables import read_table
from twin.inputs.traces.source import Reading, Source
from twin.inputs.traces.timeline import from_samples

SPELLINGS = {"time": "timestamp", "dl_bitrate": "dlbitrate", "pingavg": "ping_avg", "state": "state"}
REQUIRED = ("time", "dl_bitrate")


def recognises(source: Source) -> bool:
    header = source.sheet.find_header(SPELLINGS)
    return header is not None and set(REQUIRED) <= set(header.matches) and not source.sheet.stated.columns


def read(source: Source) -> Iterator[Reading]:
    table = read_table(source.sheet, SPELLINGS, REQUIRED)
    kbps = table.amounts("dl_bitrate", missing_ok=True)
    kept = ~np.isnan(kbps)
    if not kept.any():
        raise TwinError(f"{table.path}, line {table.lines[0]}: no row has a rate. Log during a download.")
    ping_ms = table.amounts("pingavg", missing_ok=True) if "pingavg" in table else np.full_like(kbps, np.nan)
    reading = from_samples(table, table.times_s("time", relative=True)[kept], kbps[kept], ping_ms[kept])
    idle = int((table.cells("state").str.to_uppercase() == "I").sum()) if "state" in table else 0
    notes = (
        *reading.notes,
        *counted("rows without a rate left out", (~kept).sum()),
        *counted("rows logged while idle, kept as recorded", idle),
    )
    # The app pings only now and then, so a ping holds until the next. Rows before the first take that one.
    pings_ms = pl.Series(reading.rtt_ms, nan_to_null=True).replace(0, None).forward_fill().backward_fill()
    yield replace(reading, rtt_ms=pings_ms.to_numpy(), notes=notes)

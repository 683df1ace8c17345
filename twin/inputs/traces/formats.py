"""The table of trace formats, and the checks that every reading passes."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from simulator.errors import TwinError
from simulator.trace import Trace
from twin.inputs.dialect import Stated
from twin.inputs.notes import counted
from twin.options import option

if TYPE_CHECKING:
    from twin.inputs.traces.source import Reading, Source

# Each is a module here with `recognises` and `read`, imported when a file is read, since that takes polars.
# A file has the first format that recognises it, so those that state their own units come first.
FORMATS: Mapping[str, str] = {
    "downloads": "a table of `session`, `request_s`, `end_s` and `bytes`: each session's network is inferred",
    "iperf": "The JSON of iperf3: the rate in each interval",
    "har": "A browser's HTTP archive: the rate while large responses arrived",
    "sabre": "JSON list of duration_ms, bandwidth_kbps and latency_ms",
    "cadvise": "JSON list of duration (s), clientIngress (kbit/s; 0 is no limit) and latencies (ms)",
    "gnettrack": "G-NetTrack log: Timestamp, DL_bitrate (kbit/s) and optional PINGAVG (ms)",
    "starlink": "timestamp_start_dl, timestamp_end_dl and download (Mbit/s)",
    "rates": "two bare columns, a row a second: rate, and its unit",
    "csv": "a table whose header names time or duration, and rate, with units",
    "hsdpa": "six columns: Unix time, clock, latitude, longitude, bytes, interval (ms)",
    "mahimahi": "one column: the ms at which each 1500-byte packet may pass",
    "pensieve": "two bare columns: time (s), rate (Mbit/s)",
    "oboe": "two bare columns: time (ms), rate (kbit/s)",
}
LINK_KEYS = ("link", "second_id", "third_id")  # our names for the columns that together name a link
SYNTHETIC_LABEL = re.compile(r'"?# *synthetic\b.*', re.IGNORECASE)  # as a file's first line
# Below these, a player would loop over the trace almost for ever.
MIN_LENGTH_S, MIN_MEAN_KBPS = 1e-3, 1.0
SHORTEST_PART_S = 60.0  # a shorter one would loop many times in a session, so it is joined to the next


@dataclass(frozen=True)
class TraceFile:
    name: str
    format: str
    trace: Trace
    path: Path | None  # None when bundled
    synthetic: bool
    notes: tuple[str, ...]  # what was repaired or assumed
    part: str = ""  # which of its file's traces it is, such as "#unit_id=11" or "#2"

    @property
    def session(self) -> str:
        """The logged session whose network it is, if any."""
        return self.part.removeprefix("#session=") if self.format == "downloads" else ""


def split(columns: Mapping[str, str | int] | None, split_by: str | int | None) -> dict[str, str | int]:
    """The user's columns, with the one to three that name a link."""
    names = [] if split_by is None else str(split_by).split(",", len(LINK_KEYS) - 1)
    return {**(columns or {}), **dict(zip(LINK_KEYS, names, strict=False))}


def read_traces(path: str | Path, format: str | None = None, stated: Stated | None = None) -> list[TraceFile]:
    """A trace for each link and drive in a file. `format` counts only where the content does not tell it."""
    from twin.inputs.sheets import open_sheet
    from twin.inputs.traces.source import Source

    check_format(format)
    path = Path(path)
    sheet = open_sheet(path, stated or Stated())
    if label := SYNTHETIC_LABEL.match(sheet.start.text):
        sheet = replace(sheet, start=sheet.start._replace(text=sheet.start.text[label.end() :]))
    source = Source(sheet, format)
    for name in FORMATS:
        if (known := import_module(f"twin.inputs.traces.{name}")).recognises(source):
            with np.errstate(over="ignore", invalid="ignore"):  # reported below, as bad input
                parts = [part for reading in known.read(source) for part in _parts(reading)]
            return [
                TraceFile(f"{path}{part}", name, trace, path, bool(label), notes, part) for part, trace, notes in parts
            ]
    raise _unrecognised(source)


def check_format(format: str | None) -> None:
    if format is not None and format not in FORMATS:
        raise TwinError(f"There is no trace format {format!r}. Choose from {', '.join(FORMATS)}.")


def why_unplayable(trace: Trace) -> str | None:
    if trace.length_s < MIN_LENGTH_S:
        return "the trace lasts less than 1 ms"
    if not np.isfinite(trace.length_s + trace.mean_kbps) or np.isinf(trace.rtt_ms).any():
        return "the numbers are too large"
    if trace.mean_kbps < MIN_MEAN_KBPS:
        return "the rate is zero throughout, or under 1 kbit/s on average, so no download would end"
    return None


def _parts(reading: "Reading") -> Iterator[tuple[str, Trace, tuple[str, ...]]]:
    """A trace for each stretch between long gaps, with its label and its notes."""
    rtt_ms = np.full_like(reading.kbps, np.nan) if reading.rtt_ms is None else reading.rtt_ms
    starts_s, cuts = np.append(0, reading.duration_s.cumsum()), [0]
    for period in reading.after_gaps:
        if min(starts_s[period] - starts_s[cuts[-1]], starts_s[-1] - starts_s[period]) >= SHORTEST_PART_S:
            cuts.append(period)
    notes = (
        *reading.rows.notes,
        *reading.notes,
        *counted("long gaps that part the trace", len(cuts) - 1),
        *counted("long gaps cut out, since a part would last under a minute", len(reading.after_gaps) - len(cuts) + 1),
        *counted("rows that last no time left out", np.count_nonzero(reading.duration_s == 0)),
    )
    for number, periods in enumerate(np.split(np.arange(len(rtt_ms)), cuts[1:]), 1):
        kept = periods[reading.duration_s[periods] != 0]
        trace = Trace(reading.duration_s[kept], reading.kbps[kept], rtt_ms[kept])
        label = f"{reading.link}#{number}" if len(cuts) > 1 else reading.link
        if problem := why_unplayable(trace):
            where = f"{reading.rows.path}{label}, line {reading.rows.lines[0]} onwards"
            raise TwinError(f"{where}: {problem}. Check the units, correct the values, or leave them out.")
        yield label, trace, notes


def _unrecognised(source: "Source") -> TwinError:
    sheet = source.sheet
    where = f"{sheet.path}, line {source.bare_header.line + 1 if source.bare_header else 1}"
    if not sheet.start.text.strip():
        return TwinError(f"{where}: the file is empty. Add rows under `duration_s,bandwidth_kbps`.")
    if source.bare_width == 2:
        pensieve, oboe = (option("format", name, source.sheet.stated.block) for name in ("pensieve", "oboe"))
        return TwinError(
            f"{where}: two bare columns do not tell their units. Add {pensieve} (s, Mbit/s) or {oboe} (ms, kbit/s)."
        )
    if source.document is not None:
        return TwinError(
            f"{where}: no list of periods. A JSON trace is iperf3's, an HTTP archive, or looks like "
            '[{"duration_ms": 1000, "bandwidth_kbps": 3000, "latency_ms": 20}].'
        )
    named = " and ".join(sheet.stated.option(ours, "THEIRS") for ours in ("time_s", "bandwidth_kbps"))
    return TwinError(
        f"{where}: not a trace in a known format ({', '.join(FORMATS)}). Give it a header with units, such as "
        f"`duration_s,bandwidth_kbps`, or add {named}, with your units and your columns' names or numbers."
        + "".join(f" ({note})" for note in sheet.start.notes)
    )

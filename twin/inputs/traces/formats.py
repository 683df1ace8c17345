"""The table of trace formats, and the checks that every reading passes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from simulator.errors import TwinError
from simulator.trace import Trace
from twin.inputs.notes import counted
from twin.inputs.sheets import open_sheet
from twin.inputs.traces import cadvise, gnettrack, headed, hsdpa, mahimahi, oboe, pensieve, sabre, starlink
from twin.inputs.traces.source import Format, Reading, Source

# A file has the first format that recognises it, so those that state their own units come first.
FORMATS: Mapping[str, Format] = {
    "sabre": sabre.FORMAT,
    "cadvise": cadvise.FORMAT,
    "gnettrack": gnettrack.FORMAT,
    "starlink": starlink.FORMAT,
    "csv": headed.FORMAT,
    "hsdpa": hsdpa.FORMAT,
    "mahimahi": mahimahi.FORMAT,
    "pensieve": pensieve.FORMAT,
    "oboe": oboe.FORMAT,
}
SYNTHETIC_LABEL = re.compile(r'"?# *synthetic\b.*', re.IGNORECASE)  # as a file's first line
# Below these, a player would loop over the trace almost for ever.
MIN_LENGTH_S = 1e-3
MIN_MEAN_KBPS = 1e-3


@dataclass(frozen=True)
class TraceFile:
    name: str
    format: str
    trace: Trace
    path: Path | None  # None when bundled
    synthetic: bool
    notes: tuple[str, ...]  # what was repaired or assumed


def read_trace(path: str | Path, format: str | None = None, columns: Mapping[str, str] | None = None) -> TraceFile:
    """One file, read as what its content shows. `format` settles only what the content cannot."""
    check_format(format)
    path = Path(path)
    sheet = open_sheet(path)
    if label := SYNTHETIC_LABEL.match(sheet.text):
        sheet = replace(sheet, text=sheet.text[label.end() :])
    source = Source(sheet, format, columns or {})
    name = next((name for name, known in FORMATS.items() if known.recognises(source)), None)
    if name is None:
        raise _unrecognised(source)
    with np.errstate(over="ignore", invalid="ignore"):  # reported below, as bad input
        reading = FORMATS[name].read(source)
        trace = _checked_trace(reading)
    notes = (
        *reading.rows.notes,
        *reading.notes,
        *counted("rows that last no time left out", len(reading.kbps) - len(trace.kbps)),
    )
    return TraceFile(str(path), name, trace, path, bool(label), notes)


def check_format(format: str | None) -> None:
    if format is not None and format not in FORMATS:
        raise TwinError(f"There is no trace format {format!r}. Choose from {', '.join(FORMATS)}.")


def why_unplayable(trace: Trace) -> str | None:
    if trace.length_s < MIN_LENGTH_S:
        return "the trace lasts less than 1 ms"
    if not np.isfinite(trace.length_s + trace.mean_kbps) or np.isinf(trace.rtt_ms).any():
        return "the numbers are too large"
    if trace.mean_kbps < MIN_MEAN_KBPS:
        return "the rate is zero throughout, or under 1 bit/s on average, so no download would end"
    return None


def _checked_trace(reading: Reading) -> Trace:
    rtt_ms = np.full_like(reading.kbps, np.nan) if reading.rtt_ms is None else reading.rtt_ms
    kept = reading.duration_s != 0
    trace = Trace(reading.duration_s[kept], reading.kbps[kept], rtt_ms[kept])
    if problem := why_unplayable(trace):
        rows = reading.rows
        raise TwinError(
            f"{rows.path}, line {rows.lines[0]} onwards: {problem}. Correct the values or leave the file out."
        )
    return trace


def _unrecognised(source: Source) -> TwinError:
    path, layout = source.sheet.path, source.sheet.number_layout
    if not source.sheet.text.strip():
        return TwinError(f"{path}, line 1: the file is empty. Add rows under `duration_s,bandwidth_kbps`.")
    if layout and layout.width == 2:
        return TwinError(
            f"{path}, line {layout.start + 1}: two bare columns do not tell their units. Add "
            "`format: pensieve` (s, Mbit/s) or `format: oboe` (ms, kbit/s) under `network:`, "
            "or pass `--format pensieve` or `--format oboe`."
        )
    return TwinError(
        f"{path}, line {layout.start + 1 if layout else 1}: not a trace in a known format "
        f"({', '.join(FORMATS)}). Give it a header with units, such as `duration_s,bandwidth_kbps`, "
        f"or name its columns with `--column OURS=THEIRS`.{source.sheet.hint}"
    )

"""What was understood of each trace."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from twin.inputs.dialect import Stated
from twin.inputs.traces.find import find_traces, read_all, trace_names
from twin.inputs.traces.formats import TraceFile, split


def describe_traces(
    sources: str | Path | Sequence[str | Path],
    format: str | None = None,
    columns: Mapping[str, str | int] | None = None,
    *,
    split_by: str | int | None = None,
    dialect: Mapping[str, str | int] | None = None,
) -> list[dict[str, Any]]:
    """A row of JSON values for each trace. Means and shares are weighted by time."""
    listed = [sources] if isinstance(sources, str | Path) else sources
    stated = Stated.of(split(columns, split_by), dialect)
    found = read_all(lambda source: find_traces(str(source), Path(), format, stated), listed)
    files = [file for each in found for file in each]
    return [_describe(name, file) for name, file in zip(trace_names(files), files, strict=True)]


def _describe(name: str, file: TraceFile) -> dict[str, Any]:
    trace = file.trace
    timed = ~np.isnan(trace.rtt_ms)
    rtt_ms = np.average(trace.rtt_ms[timed], weights=trace.duration_s[timed]) if timed.any() else None
    return {
        "trace": name,
        "format": file.format,
        "duration_s": trace.length_s,
        "mean_kbps": trace.mean_kbps,
        "min_kbps": float(trace.kbps.min()),
        "max_kbps": float(trace.kbps.max()),
        "zero_share": float(trace.duration_s[trace.kbps == 0].sum()) / trace.length_s,
        "rtt_ms": None if rtt_ms is None else round(float(rtt_ms), 6),
        "synthetic": file.synthetic,
        "notes": "; ".join(file.notes),
    }

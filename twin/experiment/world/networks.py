"""The `network` block, read and packed for the engine."""

import hashlib
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from simulator.arrays import Floats, Ints, Records
from simulator.errors import TwinError
from simulator.network import pack_traces
from simulator.trace import Trace
from twin.experiment.scenario.schema import Network, Shaping, TraceSource
from twin.inputs.dialect import Stated
from twin.inputs.traces import TraceFile, find_traces, reshape, trace_names
from twin.inputs.traces.formats import MIN_MEAN_KBPS, split
from twin.section import blame


@dataclass(frozen=True)
class Networks:
    names: list[str]
    families: list[str]  # the entry that each trace came from
    recordings: list[str]  # equal for copies of one trace, however each is named, saved or shaped
    weights: Floats  # sum to 1
    mean_kbps: Floats
    rows: Records
    starts: Ints
    paths: list[Path]
    synthetic: list[bool]
    lack_rtt: bool  # some do, and take the player's
    notes: list[str]
    as_read: list[tuple[str, float, float]]  # of each file's trace whose rates nobody shaped: its name, mean and peak
    sessions: dict[str, int]  # the trace of each logged session, for tables of downloads

    @property
    def lengths_s(self) -> Floats:
        lengths_s: Floats = self.rows["end_s"][self.starts[1:] - 1]
        return lengths_s

    def rows_of(self, trace: int) -> Records:
        return self.rows[self.starts[trace] : self.starts[trace + 1]]


def load_networks(network: Network, default_rtt_ms: float, folder: Path) -> Networks:
    found: list[TraceFile] = []
    traces: list[Trace] = []
    weights: list[float] = []
    families: list[str] = []
    as_read: list[tuple[str, float, float]] = []
    shared = {key: value for key in Shaping.model_fields if (value := getattr(network, key)) is not None}
    for index, entry in enumerate(network.traces):
        source = entry.model_copy(update={key: value for key, value in shared.items() if getattr(entry, key) is None})
        with blame("network", "traces", index):
            stated = Stated.of(split(source.columns, source.split_by), source.dialect, "network")
            files = find_traces(source.path, folder, source.format, stated)
            traces += [_shaped(file, source) for file in files]
        found += files
        if not (source.scale or source.mean_kbps or source.min_kbps or source.max_kbps):
            as_read += [
                (file.name, file.trace.mean_kbps, float(file.trace.kbps.max()))
                for file in files
                if file.path and not file.session
            ]
        weights += [source.weight / len(files)] * len(files)
        families += [source.path] * len(files)
    repaired = [file for file in found if file.notes]
    notes = [
        f"{len(repaired)} of {len(found)} traces needed an assumption or a repair, such as {repaired[0].name} "
        f"({repaired[0].notes[0]}). `twin traces` lists them all."
        for _ in repaired[:1]
    ]
    return Networks(
        _distinct(trace_names(found)),
        families,
        [_recording(file.trace) for file in found],
        np.array(weights) / sum(weights),
        np.array([trace.mean_kbps for trace in traces]),
        *pack_traces(traces, default_rtt_ms),
        list(dict.fromkeys(file.path for file in found if file.path)),
        [file.synthetic for file in found],
        any(np.isnan(trace.rtt_ms).any() for trace in traces),
        notes,
        as_read,
        {file.session: index for index, file in enumerate(found) if file.session},
    )


def _recording(trace: Trace) -> str:
    return hashlib.sha256(np.array([trace.duration_s, trace.kbps], np.float32).tobytes()).hexdigest()


def _shaped(file: TraceFile, source: TraceSource) -> Trace:
    changes = {
        key: value for key in ("scale", "min_kbps", "max_kbps", "start_s", "end_s") if (value := getattr(source, key))
    }
    try:
        trace = reshape(file.trace, **changes) if changes else file.trace
    except TwinError as error:
        raise TwinError(f"{file.name}: {error}") from None
    if source.mean_kbps:
        trace = replace(trace, kbps=trace.kbps * (source.mean_kbps / trace.mean_kbps))
    if trace.mean_kbps < MIN_MEAN_KBPS:
        raise TwinError(
            f"{file.name}: its mean is {trace.mean_kbps:.2g} kbit/s, too slow to play anything. Check its units."
        )
    return trace if source.rtt_ms is None else replace(trace, rtt_ms=np.full(len(trace.kbps), source.rtt_ms))


def _distinct(names: list[str]) -> list[str]:
    """A trace may be listed twice, shaped in two ways."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return distinct

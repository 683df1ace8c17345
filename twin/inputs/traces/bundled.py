"""The bundled traces. All are synthetic, and made in memory from `traces/families.toml`."""

import functools
import re
import tomllib
from collections.abc import Mapping

import numpy as np

from simulator.arrays import Floats
from simulator.errors import TwinError
from simulator.trace import Trace
from twin.bundled import TRACE_FAMILIES
from twin.inputs.traces.formats import TraceFile, why_unplayable
from twin.inputs.traces.synthetic import SECONDS, TRACES, Family, generate_kbps

PREFIX = "synthetic/"
FAMILIES = tomllib.loads(TRACE_FAMILIES.read_text(encoding="utf-8"))
CASCADE_KBPS = (10000.0, 5000.0, 2000.0, 1000.0, 2000.0, 5000.0)
CASCADE_STEPS_S = {"cascade-5": 5.0, "cascade-20": 20.0}
CONSTANT_S = 3600.0
NAME = re.compile(
    rf"(?:{PREFIX})?(?:(?P<family>{'|'.join(FAMILIES)})(?:/(?P<index>\d{{3}}))?"
    rf"|{'|'.join(CASCADE_STEPS_S)}|constant-(?P<mbps>\d*\.?\d+))"
)

BUNDLED: Mapping[str, str] = {
    **{
        name: f"{TRACES} synthetic traces of {SECONDS // 60} minutes, fitted to {family['fitted_to']}"
        for name, family in FAMILIES.items()
    },
    **{
        name: f"synthetic staircase of 10, 5, 2, 1, 2 and 5 Mbit/s, {step_s:g} s a step"
        for name, step_s in CASCADE_STEPS_S.items()
    },
    "constant-4": "synthetic constant 4 Mbit/s; any number works, as in constant-0.5",
    "constant-16": "synthetic constant 16 Mbit/s",
}


def is_bundled(source: str) -> bool:
    return NAME.fullmatch(source) is not None


def bundled_traces(source: str) -> list[TraceFile]:
    """A whole family (`lte`), one of its traces (`synthetic/lte/007`), a cascade or a constant."""
    match = NAME.fullmatch(source)
    assert match is not None
    name = source.removeprefix(PREFIX)
    if match["family"]:
        traces = _family(match["family"])
        if match["index"] and name not in traces:
            raise TwinError(f"{source}: no such bundled trace. They run from 000 to {TRACES - 1}.")
        traces = {name: traces[name]} if match["index"] else traces
    elif match["mbps"]:
        traces = {name: _steps(CONSTANT_S, (1000 * float(match["mbps"]),))}
        if problem := why_unplayable(traces[name]):
            raise TwinError(f"{source}: {problem}. Give a rate in Mbit/s, as in constant-4.")
    else:
        traces = {name: _steps(CASCADE_STEPS_S[name], CASCADE_KBPS)}
    return [TraceFile(PREFIX + name, "synthetic", trace, None, True, ()) for name, trace in traces.items()]


def _family(name: str) -> dict[str, Trace]:
    return {
        f"{name}/{index:03}": Trace(np.ones(SECONDS), kbps.copy(), np.full(SECONDS, FAMILIES[name]["rtt_ms"]))
        for index, kbps in enumerate(_family_kbps(name))
    }


@functools.cache
def _family_kbps(name: str) -> Floats:
    return generate_kbps(Family(**FAMILIES[name]["fit"]), FAMILIES[name]["seed"])


def _steps(step_s: float, kbps: tuple[float, ...]) -> Trace:
    return Trace(np.full(len(kbps), step_s), np.array(kbps), np.full(len(kbps), np.nan))

"""Scaling and clipping a trace."""

import numpy as np

from simulator.errors import TwinError
from simulator.trace import Trace
from twin.inputs.traces.formats import why_unplayable

ROUNDING_S = 1e-9


def reshape(
    trace: Trace,
    *,
    scale: float = 1.0,
    min_kbps: float = 0.0,
    max_kbps: float | None = None,
    start_s: float = 0.0,
    end_s: float | None = None,
) -> Trace:
    """The part from `start_s` to `end_s`, with its rates scaled and then clipped."""
    if not (scale > 0 and start_s >= 0 and min_kbps >= 0):
        raise TwinError("scale must be above 0, and start_s and min_kbps at least 0. Correct them.")
    if max_kbps is not None and not max_kbps >= min_kbps:
        raise TwinError(f"max_kbps ({max_kbps:g}) is below min_kbps ({min_kbps:g}). Raise it.")
    ends_s = np.cumsum(trace.duration_s)
    cut_before_s = np.maximum(start_s - (ends_s - trace.duration_s), 0)
    cut_after_s = np.maximum(ends_s - (np.inf if end_s is None else end_s), 0)
    # Subtracting the cuts leaves every row that is not cut exactly as it was.
    duration_s = trace.duration_s - cut_before_s - cut_after_s
    kept = (duration_s > ROUNDING_S) | (duration_s == trace.duration_s)
    if not kept.any():
        raise TwinError(
            f"start_s and end_s leave nothing of a trace of {trace.length_s:g} s. "
            "Put start_s before both end_s and the trace's end."
        )
    with np.errstate(over="ignore", invalid="ignore"):  # reported below, as bad input
        kbps = np.clip(trace.kbps[kept] * scale, min_kbps, max_kbps)
        shaped = Trace(duration_s[kept], kbps, trace.rtt_ms[kept])
        if problem := why_unplayable(shaped):
            raise TwinError(f"Once scaled and clipped, {problem}. Change the scale or widen the limits.")
    return shaped

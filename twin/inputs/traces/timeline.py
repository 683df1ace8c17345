"""Rows with a time, turned into periods."""

import numpy as np

from simulator.arrays import Floats, Ints
from simulator.errors import TwinError
from twin.inputs.notes import counted
from twin.inputs.table import Table
from twin.inputs.traces.source import Reading
from twin.options import option

GAP_STEPS = 10  # times the median step
LONG_GAP_S = 300.0  # a gap this long parts a trace: no one sample says what the link did in it


def time_order(*keys: Floats) -> tuple[Ints, tuple[str, ...]]:
    """The stable order by the first key, then the next, and a note if it is not the file's."""
    order = np.lexsort(keys[::-1])
    return order, counted("rows moved into time order", (order != np.arange(len(order))).sum())


def require_two_times(table: Table, time_s: Floats) -> None:
    if not np.ptp(time_s) > 0:
        raise TwinError(
            f"{table.path}, line {table.lines[0]}: a single time gives the trace no length. "
            "Add a row with a later time."
        )


def long_step_s(reading: Reading) -> float:
    """The upper quartile of the periods' lengths. The median would not do: every other row of Oboe's is a gap."""
    return float(np.quantile(reading.duration_s, 0.75))


def wrong_units(table: Table, reading: Reading, used: str, other: str) -> TwinError:
    return TwinError(
        f"{table.path}, line {table.lines[0]} onwards: as `{used}` it lasts {reading.duration_s.sum():,.6g} s, at up "
        f"to {reading.kbps.max() / 1000:,.6g} Mbit/s, so its units look wrong. Add "
        f"{option('format', other, table.stated.block)}, or give it a header with the true units, such as "
        "`time_s rate_mbps`."
    )


def from_samples(table: Table, time_s: Floats, kbps: Floats, rtt_ms: Floats) -> Reading:
    """Each rate holds until the next time, and the last for the median step."""
    require_two_times(table, time_s)
    order, moved = time_order(time_s)
    starts_s, first, repeats = np.unique(time_s[order], return_index=True, return_counts=True)
    steps_s = np.diff(starts_s)
    usual_s, long_gaps = _long_gaps(steps_s)
    steps_s[long_gaps] = usual_s
    gaps_s = steps_s[steps_s > GAP_STEPS * usual_s]
    return Reading(
        table,
        np.append(steps_s, usual_s),
        np.add.reduceat(kbps[order], first) / repeats,
        np.fmax.reduceat(rtt_ms[order], first),
        (
            *moved,
            *counted("rows averaged with another of the same time", len(time_s) - len(starts_s)),
            *counted(f"gaps ({gaps_s.sum():g} s in all) that hold the rate before them", len(gaps_s)),
        ),
        (long_gaps + 1).tolist(),
    )


def from_intervals(table: Table, start_s: Floats, duration_s: Floats, kbps: Floats, rtt_ms: Floats) -> Reading:
    """Measured intervals play back to back: nothing is known of the time between them."""
    if "end" in table:
        table.refuse("end", duration_s < 0, "is before the row's start. Correct it or delete the row.")
    order, moved = time_order(start_s)
    duration_s = duration_s[order]
    between_s = np.diff(start_s[order]) - duration_s[:-1]
    jitter_s = 0.01 * np.median(duration_s)
    gaps_s = between_s[between_s > jitter_s]
    notes = (
        *moved,
        *counted(f"unmeasured gaps ({gaps_s.sum():.4g} s in all) cut out", len(gaps_s)),
        *counted("overlapping rows played one after the other", (between_s < -jitter_s).sum()),
    )
    long_gaps = _long_gaps(np.diff(start_s[order]))[1]
    after_gaps = long_gaps[between_s[long_gaps] >= LONG_GAP_S] + 1
    return Reading(table, duration_s, kbps[order], rtt_ms[order], notes, after_gaps.tolist())


def from_interval_ends(table: Table, time_s: Floats, kbps: Floats) -> Reading:
    """Each rate holds from the previous row's time to its own, so the first is unused."""
    require_two_times(table, time_s)
    order, moved = time_order(time_s)
    steps_s = np.diff(time_s[order])
    usual_s, long_gaps = _long_gaps(steps_s)
    steps_s[long_gaps] = usual_s
    return Reading(table, steps_s, kbps[order][1:], notes=moved, after_gaps=long_gaps.tolist())


def _long_gaps(steps_s: Floats) -> tuple[float, Ints]:
    """The median step, and which steps are long gaps."""
    usual_s = float(np.median(steps_s)) if len(steps_s) else 0.0
    return usual_s, np.flatnonzero((steps_s >= LONG_GAP_S) & (steps_s > GAP_STEPS * usual_s) & (usual_s > 0))

"""What bare sizes have in common: a file of numbers for each rung, and no stated segment length."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from simulator.arrays import Floats
from simulator.encoding import BYTES_PER_KBIT, MAX_RUNGS, MAX_SEGMENTS
from simulator.errors import TwinError
from twin.inputs.videos.source import MAX_SEGMENT_BYTES, Wanted, listed, video_text

USUAL_SEGMENTS_S = (0.5, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0)
RATE_SLACK = 1.45  # the factor by which an encoder may miss the nominal rate over a whole video
MOST_OVERSHOOT = 1.2  # encoders often fall short of their rates, and seldom pass them by much
MAX_RUNG_DISAGREEMENT = 3


@dataclass(frozen=True)
class Quantity:
    description: str
    allows: Callable[[float], bool]


# Being whole is also what tells 181.801, with a thousands mark, from a size.
SIZE = Quantity("a size in whole bytes", lambda size: 0 < size <= MAX_SEGMENT_BYTES and size % 1 == 0)
VMAF = Quantity("a VMAF score from 0 to 100", lambda score: 0 <= score <= 100 or math.isnan(score))


def read_lists(paths: Sequence[Path], quantity: Quantity, notes: list[str]) -> Floats:
    """A column for each file, a row for each segment."""
    if len(paths) > MAX_RUNGS:
        raise TwinError(f"{paths[0].parent}: has {len(paths):,} rungs. Keep at most {MAX_RUNGS}.")
    columns = [_read_list(path, quantity, notes) for path in paths]
    for path, column in zip(paths, columns, strict=True):
        if len(column) != len(columns[0]):
            raise TwinError(
                f"{path}: lists {len(column)} segments, but {paths[0].name} lists {len(columns[0])}. "
                "Give every rung the same segments."
            )
    return np.column_stack(columns)


def _read_list(path: Path, quantity: Quantity, notes: list[str]) -> list[float]:
    values: list[float] = []
    for number, line in enumerate(video_text(path).split("\n"), 1):
        cell = line.strip().strip(',;"').strip()
        if not cell or cell.startswith("#"):
            continue
        try:
            value = float(cell.replace(",", "."))
        except ValueError:
            if not values and cell[0].isalpha():
                notes.append(f"Line {number} of {path.name} is taken as a heading.")
                continue
            value = -math.inf
        if not quantity.allows(value):
            raise TwinError(
                f"{path}, line {number}: {cell[:40]!r} is not {quantity.description}. "
                "Give one plain number on each line."
            )
        values.append(value)
        if len(values) > MAX_SEGMENTS:
            raise TwinError(f"{path}: lists more than {MAX_SEGMENTS:,} segments. Use a shorter video.")
    if not values:
        raise TwinError(f"{path}: lists no segments. Give {quantity.description} on each line.")
    return values


def inferred_segment_s(
    path: Path,
    sizes_bytes: Floats,
    ladder_kbps: Floats,
    wanted: Wanted,
    notes: list[str],
    likely_s: float | None = None,
) -> float:
    """The sizes' own length: `likely_s` or the scenario's if an encoder could have made them so, or a usual one."""
    by_rung_s = sizes_bytes.mean(axis=0) / (ladder_kbps * BYTES_PER_KBIT)
    measured_s = float(np.median(by_rung_s))

    def misfit(length_s: float) -> float:
        return max(length_s / measured_s, measured_s / length_s)

    segment_s = min(USUAL_SEGMENTS_S, key=misfit)
    if likely_s and misfit(likely_s) <= RATE_SLACK:
        segment_s = likely_s
    elif wanted.segment_s and 1 / RATE_SLACK <= measured_s / wanted.segment_s <= MOST_OVERSHOOT:
        segment_s = wanted.segment_s
    if misfit(segment_s) > RATE_SLACK or by_rung_s.max() > MAX_RUNG_DISAGREEMENT * by_rung_s.min():
        raise TwinError(
            f"{path}: at {listed(ladder_kbps)} kbit/s its segments would last from {by_rung_s.min():.3g} "
            f"to {by_rung_s.max():.3g} s, by rung. Check that the rates are this video's and in kbit/s, "
            "and that the sizes are in bytes."
        )
    notes.append(f"Segments are taken to last {segment_s:g} s: the sizes come to {measured_s:.2f} s at these rates.")
    return segment_s

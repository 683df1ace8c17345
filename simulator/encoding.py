"""A video as a table of segment sizes."""

from dataclasses import dataclass

from simulator.arrays import Floats

MAX_RUNGS = 32
MAX_SEGMENTS = 100_000


@dataclass(frozen=True)
class Encoding:
    """Every segment lasts `segment_s`, except that the last may be shorter."""

    ladder_kbps: Floats  # strictly rising
    segment_s: float
    duration_s: float
    segment_bytes: Floats  # [segment, rung], positive whole numbers
    vmaf: Floats | None = None  # [segment, rung]

"""A network's capacity over time."""

from dataclasses import dataclass

from simulator.arrays import Floats


@dataclass(frozen=True)
class Trace:
    """Rows apply one after another, then loop. Durations are positive, and some rate is."""

    duration_s: Floats
    kbps: Floats
    rtt_ms: Floats  # NaN where the source gives none

    @property
    def length_s(self) -> float:
        return float(self.duration_s.sum())

    @property
    def mean_kbps(self) -> float:
        return float(self.duration_s @ self.kbps) / self.length_s

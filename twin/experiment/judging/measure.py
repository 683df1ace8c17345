"""A variant's sums, and the estimates that follow from them. This is all that a later comparison needs."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from twin.experiment.judging.metrics import METRICS, SUMS
from twin.experiment.judging.statistics import BATCH, FITTED, Estimate, estimate
from twin.experiment.judging.tally import Tally


@dataclass(frozen=True)
class Metadata:
    """What is known of a finished variant beside its tally, as JSON holds it."""

    key: str  # equal only for variants that must give the same results
    metrics: list[str]
    draws: dict[str, str]  # for each way in which its sessions cluster, which draw that was
    segments: int = 0
    fill_after_warmup: float = 1.0
    logged_views: int = 0
    unidentified: list[str] = field(default_factory=list)  # metrics whose effect on engagement its twins cannot judge
    notes: list[str] = field(default_factory=list)
    # The session that stalled most, and a typical one: stall seconds, replication and number
    example_sessions: list[list[float]] = field(default_factory=list)
    columns: dict[str, list[str]] = field(default_factory=dict)  # of each of its tables
    qoe: dict[str, float] = field(default_factory=dict)  # the weights that it was scored with
    assumptions: dict[str, str] = field(default_factory=dict)  # by their names in `ASSUMPTIONS`


@dataclass(frozen=True)
class VariantResult:
    name: str
    labels: dict[str, Any]
    metadata: Metadata
    tally: Tally

    @property
    def sessions(self) -> int:
        return int(self.tally[BATCH][SUMS.index("sessions")].sum())

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        draws = self.metadata.draws
        clusters = {(kind, draw): self.tally[kind] for kind, draw in draws.items() if kind not in FITTED}
        estimates = {name: estimate(clusters, METRICS[name]) for name in self.metadata.metrics}
        for kind in draws.keys() & FITTED:
            # Traffic follows viewing, so it is off by the same share as engagement.
            watched = estimates["engagement"].value or 1.0
            for name in ("engagement", *(name for name in estimates if METRICS[name].is_traffic)):
                estimates[name].errors[kind, draws[kind]] = self.tally[kind] * (estimates[name].value / watched)
        return estimates

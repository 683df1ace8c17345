"""A variant's sums, and the estimates that follow from them. This is all that a later comparison needs."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from twin.experiment.judging.metrics import METRICS, OF_VIEWING, QOE, STARTUP_P95, SUMS
from twin.experiment.judging.statistics import BATCH, FITTED, Estimate, estimate
from twin.experiment.judging.tally import Tally, of_device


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
    columns: dict[str, list[str]] = field(default_factory=dict)  # of each of its tables
    qoe: dict[str, float] = field(default_factory=dict)  # the weights that it was scored with
    assumptions: dict[str, str] = field(default_factory=dict)  # by their names in `ASSUMPTIONS`
    devices: dict[str, list[str]] = field(default_factory=dict)  # those with tallies, and their own `unidentified`


@dataclass(frozen=True, eq=False)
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
        if STARTUP_P95 in estimates:
            errors = {(kind, draw): self.tally[f"{STARTUP_P95} by {kind}"] for kind, draw in clusters}
            estimates[STARTUP_P95] = Estimate(float(self.tally[STARTUP_P95][0]), errors)
        for kind in draws.keys() & FITTED:
            # Traffic follows viewing, so it is off by the same share as engagement.
            watched = estimates["engagement"].value or 1.0
            for name in ("engagement", *(name for name in estimates if METRICS[name].is_traffic)):
                estimates[name].errors[kind, draws[kind]] = self.tally[kind] * (estimates[name].value / watched)
        return estimates

    def interval(self, metric: str) -> tuple[float, float]:
        """The 95 % interval of a metric's value, within what the metric can be."""
        value, margin = self.estimates[metric].value, self.estimates[metric].margin()
        low, high = value - margin, value + margin
        return 0.0 if metric not in QOE and low < 0 else low, 1.0 if METRICS[metric].is_share and high > 1 else high

    @cached_property
    def devices(self) -> "dict[str, VariantResult]":
        """The same variant, as each device's sessions alone show it."""
        metrics = [name for name in self.metadata.metrics if name in OF_VIEWING]
        return {
            name: replace(
                self,
                metadata=replace(self.metadata, metrics=metrics, unidentified=unidentified, devices={}),
                tally=of_device(self.tally, index),
            )
            for index, (name, unidentified) in enumerate(self.metadata.devices.items())
        }

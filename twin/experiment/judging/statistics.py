"""Intervals that respect what sessions share.

A ratio's error is, to first order, a sum of one term for each session. Those terms are summed by
cluster, and a paired difference subtracts them cluster by cluster, so shared luck cancels.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.special import stdtrit

from simulator.arrays import Floats
from twin.experiment.judging.metrics import SUMS, Metric

CONFIDENCE = 0.95
FEWEST_REPLICATIONS = 5

# What is shared, and which draw of it. Two estimates are paired in whatever they have under one name.
Clustering: TypeAlias = tuple[str, str]
BATCH, REPLICATION = "batch", "replication"
MODEL, FORM = FITTED = "model", "form"  # the twins' error: what a longer log would shrink, and the rest
UNITS = {BATCH: "sessions", REPLICATION: "replications", "trace": "traces", "viewer": "viewers", MODEL: "logged views"}


class Part(NamedTuple):
    variance: float
    freedom: float
    clusters: int


@dataclass(frozen=True)
class Estimate:
    value: float
    errors: dict[Clustering, Floats]  # NaN for a cluster without sessions

    def __sub__(self, other: "Estimate") -> "Estimate":
        errors = other.errors | self.errors  # what only one side was drawn from adds its own doubt
        for name in self.errors.keys() & other.errors.keys():
            errors[name] = _subtract(self.errors[name], other.errors[name])
        return Estimate(self.value - other.value, dict(sorted(errors.items())))

    @cached_property
    def parts(self) -> dict[str, Part]:
        """The variance, by what more data would shrink it. Empty if there is too little to tell."""
        spreads: dict[str, Part] = {}
        for (kind, _), errors in self.errors.items():
            new, old = _spread(errors), spreads.get(kind)
            spreads[kind] = Part(new.variance + old.variance, *min(new[1:], old[1:])) if old else new
        own = REPLICATION if REPLICATION in spreads else BATCH
        if math.isnan(self.value) or spreads[own].clusters < (FEWEST_REPLICATIONS if own == REPLICATION else 2):
            return {}
        parts = {own: spreads[own]}
        for kind, spread in spreads.items():
            # A way of clustering adds what it shows beyond the sessions' own noise.
            excess = spread.variance - (0 if kind in FITTED else spreads[BATCH].variance)
            if kind not in (BATCH, REPLICATION) and spread.freedom and excess > 0:
                parts[kind] = spread._replace(variance=excess)
        return parts

    @property
    def variance(self) -> float:
        return sum(part.variance for part in self.parts.values()) if self.parts else math.nan

    def margin(self, confidence: float = CONFIDENCE) -> float:
        """Half the interval's width; NaN if there is too little data for one."""
        if not (variance := self.variance) > 0:
            return variance
        freedom = 1 / sum(
            (part.variance / variance) ** 2 / part.freedom for part in self.parts.values()
        )  # Satterthwaite
        return float(stdtrit(freedom, (1 + confidence) / 2)) * math.sqrt(variance)


def estimate(clusters: Mapping[Clustering, Floats], metric: Metric) -> Estimate:
    """A metric's value and error, from [sum, cluster] for each clustering."""
    above, below, sessions = (SUMS.index(name) for name in (metric.numerator, metric.denominator, "sessions"))
    whole = next(iter(clusters.values()))
    size = whole[below].sum() or math.nan
    ratio = whole[above].sum() / size
    errors = {
        name: np.where(sums[sessions] > 0, (sums[above] - ratio * sums[below]) * (metric.scale / size), np.nan)
        for name, sums in clusters.items()
    }
    return Estimate(float(metric.scale * ratio), errors)


def _subtract(left: Floats, right: Floats) -> Floats:
    if len(left) != len(right):
        left, right = (
            np.append(side, np.full(max(len(left), len(right)) - len(side), np.nan)) for side in (left, right)
        )
    difference = left - right
    return np.where(np.isnan(difference), np.fmax(left, -right), difference)


def _spread(errors: Floats) -> Part:
    errors = errors[errors == errors]
    squares, count = errors * errors, len(errors)
    total = float(squares.sum())
    if count < 2 or total == 0:
        return Part(0.0, max(count - 1, 0), count)
    # A variance that rests on a few large clusters is less sure than their number says.
    kurtosis = count * float(((squares / total) ** 2).sum())
    return Part(total * count / (count - 1), min(count - 1, 2 * count / max(kurtosis - 1, 1e-9)), count)

"""Intervals that respect what sessions share.

A ratio's error is, to first order, a sum of one term for each session. Those terms are summed by
cluster, and a paired difference subtracts them cluster by cluster, so shared luck cancels.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from simulator.arrays import Floats
from twin.experiment.metrics import SUMS, Metric
from twin.experiment.tally import Tally

CONFIDENCE = 0.95
MODEL = "model"  # errors under a name that starts so are a fitted model's own, not those of sessions


@dataclass(frozen=True)
class Estimate:
    value: float
    errors: dict[str, Floats]  # by way of clustering; NaN for a cluster without sessions

    def __sub__(self, other: "Estimate") -> "Estimate":
        shared = [name for name in self.errors if name in other.errors]
        errors = {name: _subtract(self.errors[name], other.errors[name]) for name in shared}
        # What only one side was drawn from adds its own doubt.
        errors |= {name: own for side in (self, other) for name, own in side.errors.items() if name not in shared}
        return Estimate(self.value - other.value, errors)

    def margin(self, confidence: float = CONFIDENCE) -> float:
        """Half the interval's width; NaN if there is too little data for one."""
        spreads = {name: _spread(errors) for name, errors in self.errors.items()}
        unshared, _ = spreads["batch"]
        variance, freedom = spreads.get("replication", spreads["batch"])
        if not freedom or math.isnan(self.value):
            return math.nan
        # Each clustering adds what it shows beyond the sessions' own noise.
        parts = [(variance, freedom)]
        for name, (clustered, its_freedom) in spreads.items():
            excess = clustered if name.startswith(MODEL) else clustered - unshared
            if name not in ("batch", "replication") and its_freedom and excess > 0:
                variance += excess
                parts.append((excess, its_freedom))
        if variance <= 0:
            return 0.0
        freedom = variance**2 / sum(part**2 / its_freedom for part, its_freedom in parts)  # Satterthwaite
        return float(stdtrit(freedom, (1 + confidence) / 2)) * math.sqrt(variance)


def estimate(tally: Tally, metric: Metric) -> Estimate:
    above, below, sessions = (SUMS.index(name) for name in (metric.numerator, metric.denominator, "sessions"))
    totals = tally["batch"].sum(axis=1)
    size = totals[below] or math.nan
    ratio = totals[above] / size
    errors = {
        name: np.where(sums[sessions] > 0, metric.scale * (sums[above] - ratio * sums[below]) / size, np.nan)
        for name, sums in tally.items()
    }
    return Estimate(float(metric.scale * ratio), errors)


def _subtract(left: Floats, right: Floats) -> Floats:
    size = max(len(left), len(right))
    left, right = (np.append(side, np.full(size - len(side), np.nan)) for side in (left, right))
    return np.where(np.isnan(left), -right, left - np.nan_to_num(right))


def _spread(errors: Floats) -> tuple[float, float]:
    """The variance that these clusters show, and its degrees of freedom."""
    errors = errors[~np.isnan(errors)]
    freedom = max(len(errors) - 1, 0)
    return (float(errors @ errors) * len(errors) / freedom if freedom else 0.0), freedom

"""Which variants are compared with which, and what each difference means."""

import math
from collections.abc import Set
from dataclasses import dataclass
from typing import Any

from twin.experiment.metrics import METRICS
from twin.experiment.schema import Compare
from twin.experiment.statistics import CONFIDENCE, Estimate

# Sweeping these changes the world, not a choice within it.
CONDITIONS = (
    "network",
    "viewers",
    "demand",
    "seed",
    "sessions",
    "replications",
    "video.files",
    "video.duration_s",
)
ROUNDING = 1e-9


@dataclass(frozen=True)
class Measured:
    name: str
    labels: dict[str, Any]
    estimates: dict[str, Estimate]
    blind: Set[str] = frozenset()  # metrics whose effect on engagement its twins cannot judge


def is_condition(key: str) -> bool:
    return any(key == name or key.startswith(f"{name}.") for name in CONDITIONS)


def contests(variants: list[Measured], along: str | None) -> list[list[Measured]]:
    """The groups within which variants are compared. Each one's first is its baseline."""
    groups: dict[tuple[Any, ...], list[Measured]] = {}
    for variant in variants:
        held = (label for key, label in variant.labels.items() if (key != along if along else is_condition(key)))
        groups.setdefault(tuple(held), []).append(variant)
    return list(groups.values())


def compare(variant: Measured, baseline: Measured, settings: Compare, comparisons: int) -> list[dict[str, Any]]:
    """A row a metric. Intervals are 95 %; verdicts are stricter, to allow for the number of `comparisons`."""
    rows = {}
    for name in (name for name in variant.estimates if name in baseline.estimates):
        difference = variant.estimates[name] - baseline.estimates[name]
        margin = difference.margin()
        negligible = (
            settings.tie_engagement
            if name == "engagement"
            else settings.tie_share * abs(baseline.estimates[name].value)
        )
        strict = difference.margin(1 - (1 - CONFIDENCE) / comparisons)
        rows[name] = {
            "variant": variant.name,
            "baseline": baseline.name,
            "metric": name,
            "difference": difference.value,
            "low": difference.value - margin,
            "high": difference.value + margin,
            "verdict": _verdict(METRICS[name].better * difference.value, strict, negligible + ROUNDING),
        }
    unjudged = {rows[name]["verdict"] for name in {*variant.blind, *baseline.blind}} - {"tie"}
    if unjudged:
        rows["engagement"] |= {"verdict": "unknown", "low": math.nan, "high": math.nan}
    costs_viewers = any(rows[name]["verdict"] == "worse" for name in ("engagement", "mean_bitrate_kbps"))
    for name, row in rows.items():
        if METRICS[name].is_traffic and row["verdict"] == "better" and (costs_viewers or "worse" in unjudged):
            row["verdict"] = "trade-off" if costs_viewers else "unknown"
    return list(rows.values())


def _verdict(gain: float, margin: float, negligible: float) -> str:
    if math.isnan(margin):
        return "unknown"
    if abs(gain) + margin <= negligible:
        return "tie"
    if abs(gain) > margin:
        return "better" if gain > 0 else "worse"
    return "unknown"

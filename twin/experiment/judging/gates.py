"""The `expect` block."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from twin.experiment.judging.assumptions import doubts
from twin.experiment.judging.bounds import Bound, bounds_of
from twin.experiment.judging.measure import VariantResult
from twin.experiment.judging.metrics import METRICS
from twin.experiment.judging.statistics import FEWEST_REPLICATIONS
from twin.experiment.judging.wording import listed
from twin.experiment.scenario.schema import Gate


def failures(gates: Mapping[str, Gate], variants: list[VariantResult], against_baselines: pl.DataFrame) -> list[str]:
    """A gate that cannot be judged fails too."""
    failed: list[str] = []
    by_name = {variant.name: variant for variant in variants}
    for metric, gate in gates.items():
        rows = against_baselines.filter(metric=metric).to_dicts()
        bounds = bounds_of(metric, gate)
        levels, changes = ([each for each in bounds if each.of_difference == wanted] for wanted in (False, True))
        if levels:
            guesses = [row for row in rows if row.get("reason") and row["low"] is None]
            doubted = {row[side]: row["reason"] for row in guesses for side in ("variant", "baseline")}
            for each in (variant for variant in variants if metric in variant.estimates):
                doubt = doubted.get(each.name) or doubts(each.metadata, each.metadata).get(metric)
                failed += _level(each, metric, levels, doubt or blindness(metric, each))
        if not rows and (changes or gate.verdict is not None):
            failed.append(f"{metric}: it cannot be judged, as no variant shares it with its baseline.")
        for row in rows:
            subject = f"{row['variant']}: against {row['baseline']}, {metric}"
            if changes:
                why = row.get("reason") or blindness(metric, by_name[row["variant"]], by_name[row["baseline"]])
                failed += _difference(subject, row, changes, by_name[row["baseline"]].estimates[metric].value, why)
            if gate.verdict is not None and row["verdict"] not in gate.verdict:
                because = f", as {row['reason']}" if row.get("reason") else ""
                failed.append(f"{subject} is {row['verdict']}, not {' or '.join(gate.verdict)}{because}.")
    return failed


def in_words(metric: str, gate: Gate) -> str:
    """What it demands, in the terminal's units, so that a slip in units shows."""
    demands = [
        f"{'differs from the baseline by' if bound.of_difference else 'is'} "
        f"{'at least' if 'min' in bound.word else 'at most'} "
        + (
            f"{100 * bound.amount:+g} % of it"
            if bound.is_relative
            else _amount(metric, bound.amount, change=bound.of_difference)
        )
        for bound in bounds_of(metric, gate)
    ]
    if gate.verdict:
        demands.append(f"has the verdict {' or '.join(gate.verdict)}")
    return f"{metric} {', and '.join(demands)}."


def _amount(metric: str, value: float, *, change: bool) -> str:
    scale, unit = (100, " points" if change else " %") if METRICS[metric].is_share else (1, "")
    return f"{scale * value:{'+' * change},.{7 if abs(value) >= 1000 else 4}g}{unit}"


def blindness(metric: str, *variants: VariantResult) -> str:
    """Why the twins cannot judge this metric here; or nothing."""
    unidentified = sorted({name for variant in variants for name in variant.metadata.unidentified})
    why = f"the twins' log does not show the effect of {listed(unidentified)}. Fit them to a log that does"
    return why if unidentified and metric == "engagement" else ""


def _level(variant: VariantResult, metric: str, bounds: list[Bound], doubt: str) -> Iterator[str]:
    subject, value = f"{variant.name}: {metric}", variant.estimates[metric].value
    if why := "nothing was played. Check the network" if math.isnan(value) else doubt:
        yield f"{subject} cannot be judged, as {why}."
    elif beyond := _beyond(metric, value, value, bounds):
        yield f"{subject} is {_amount(metric, value, change=False)}, {beyond}."


def _difference(subject: str, row: dict[str, Any], bounds: list[Bound], baseline: float, doubt: str) -> Iterator[str]:
    """The whole interval must lie within the limits."""
    metric, value, low, high = (row[key] for key in ("metric", "difference", "low", "high"))
    if low is None:
        why = doubt or f"it has no interval. Run more sessions, or with a CDN {FEWEST_REPLICATIONS} replications"
        yield f"{subject} cannot be judged, as {why}."
    elif beyond := _beyond(metric, value, value, bounds, baseline):
        yield f"{subject} differs by {_amount(metric, value, change=True)}, {beyond}."
    elif beyond := _beyond(metric, low, high, bounds, baseline):
        span = " to ".join(_amount(metric, end, change=True) for end in (low, high))
        yield f"{subject} differs by {span}, so may be {beyond}. More sessions or traces narrow that."


def _beyond(metric: str, low: float, high: float, bounds: list[Bound], baseline: float = 0.0) -> str:
    """The first bound that the span passes, in words; or nothing."""
    for bound in bounds:
        limit = bound.amount * abs(baseline) if bound.is_relative else bound.amount
        if low < limit if "min" in bound.word else high > limit:
            share = f" ({100 * bound.amount:+g} %)" if bound.is_relative else ""
            side = "below" if "min" in bound.word else "above"
            return f"{side} {_amount(metric, limit, change=bound.of_difference)}{share}"
    return ""

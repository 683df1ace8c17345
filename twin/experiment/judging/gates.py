"""The `expect` block."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from twin.experiment.judging.answer import listed
from twin.experiment.judging.measure import Measured
from twin.experiment.judging.statistics import FEWEST_REPLICATIONS
from twin.experiment.scenario.schema import Gate


def failures(gates: Mapping[str, Gate], variants: list[Measured], against_baselines: pl.DataFrame) -> list[str]:
    """A gate that cannot be judged fails too."""
    failed: list[str] = []
    by_name = {variant.name: variant for variant in variants}
    for metric, gate in gates.items():
        if gate.min is not None or gate.max is not None:
            failed += [text for each in variants if metric in each.estimates for text in _level(each, metric, gate)]
        rows = against_baselines.filter(metric=metric).to_dicts()
        if not rows and gate.model_dump(exclude_none=True, exclude={"min", "max"}):
            failed.append(f"{metric}: it cannot be judged, as no variant shares it with its baseline.")
        for row in rows:
            subject = f"{row['variant']}: against {row['baseline']}, {metric}"
            if gate.min_difference is not None or gate.max_difference is not None:
                why = _blindness(metric, by_name[row["variant"]], by_name[row["baseline"]])
                failed += _difference(subject, row, gate, why)
            if gate.verdict is not None and row["verdict"] not in gate.verdict:
                failed.append(f"{subject} is {row['verdict']}, not {' or '.join(gate.verdict)}.")
    return failed


def _blindness(metric: str, *variants: Measured) -> str:
    blind = sorted({name for variant in variants for name in variant.facts.blind})
    why = f"the twins' log does not show the effect of {listed(blind)}. Fit them to a log that does"
    return why if blind and metric == "engagement" else ""


def _level(variant: Measured, metric: str, gate: Gate) -> Iterator[str]:
    subject, value = f"{variant.name}: {metric}", variant.estimates[metric].value
    if why := "nothing was played. Check the network" if math.isnan(value) else _blindness(metric, variant):
        yield f"{subject} cannot be judged, as {why}."
    elif beyond := _beyond(value, value, gate.min, gate.max):
        yield f"{subject} is {value:.4g}, {beyond}."


def _difference(subject: str, row: dict[str, Any], gate: Gate, blindness: str) -> Iterator[str]:
    """The whole interval must lie within the limits."""
    value, low, high, limits = row["difference"], row["low"], row["high"], (gate.min_difference, gate.max_difference)
    if low is None:
        why = blindness or f"it has no interval. Run more sessions, or with a CDN {FEWEST_REPLICATIONS} replications"
        yield f"{subject} cannot be judged, as {why}."
    elif beyond := _beyond(value, value, *limits):
        yield f"{subject} differs by {value:.4g}, {beyond}."
    elif beyond := _beyond(low, high, *limits):
        yield f"{subject} differs by {low:.4g} to {high:.4g}, so may be {beyond}. More sessions or traces narrow that."


def _beyond(low: float, high: float, least: float | None, most: float | None) -> str:
    if least is not None and low < least:
        return f"below {least:g}"
    return f"above {most:g}" if most is not None and high > most else ""

"""The `expect` block."""

import math
from collections.abc import Iterator, Mapping

import polars as pl

from twin.experiment.judging.measure import Measured
from twin.experiment.scenario.schema import Gate


def failures(gates: Mapping[str, Gate], variants: list[Measured], against_baselines: pl.DataFrame) -> list[str]:
    failed: list[str] = []
    for metric, gate in gates.items():
        for variant in (variant for variant in variants if metric in variant.estimates):
            failed += _outside(f"{variant.name}: {metric} is", variant.estimates[metric].value, gate.min, gate.max)
        for row in against_baselines.filter(metric=metric).to_dicts():
            subject = f"{row['variant']}: against {row['baseline']}, {metric}"
            failed += _outside(f"{subject} differs by", row["difference"], gate.min_difference, gate.max_difference)
            if gate.verdict and row["verdict"] not in gate.verdict:
                failed.append(f"{subject} is {row['verdict']}, not {' or '.join(gate.verdict)}.")
    return failed


def _outside(subject: str, value: float | None, least: float | None, most: float | None) -> Iterator[str]:
    value = math.nan if value is None else value
    if least is not None and not value >= least:
        yield f"{subject} {value:.4g}, below {least:g}."
    if most is not None and not value <= most:
        yield f"{subject} {value:.4g}, above {most:g}."

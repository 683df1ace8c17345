"""Comparing saved runs."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from twin.experiment.result import Result
from twin.experiment.schema import Compare
from twin.experiment.statistics import BATCH
from twin.experiment.verdicts import Pair, comparison_table


def compare_runs(runs: dict[str, Result]) -> pl.DataFrame:
    """Each variant of a later run meets the first run's variant of its name, or else that run's baseline."""
    (first_name, first), *later = runs.items()
    baselines = {variant.name: replace(variant, name=f"{first_name}: {variant.name}") for variant in first.variants}
    pairs: list[Pair] = [
        (
            replace(variant, name=f"{name}: {variant.name}"),
            baselines.get(variant.name, baselines[first.variants[0].name]),
        )
        for name, run in later
        for variant in run.variants
    ]
    settings = Compare.model_validate(
        {key: value for key, value in first.scenario["compare"].items() if key.startswith("tie")}
    )
    paired = {variant.name: variant.facts.draws[BATCH] == baseline.facts.draws[BATCH] for variant, baseline in pairs}
    table = comparison_table(pairs, settings).with_columns(paired=pl.col("variant").replace_strict(paired))
    return table.with_columns(pairing_gain=pl.when("paired").then("pairing_gain"))


def what_differs(first: Result, other: Result) -> list[str]:
    before, after = (
        dict(_flat(run.scenario)) | dict(_flat({"version": run.about["versions"]})) for run in (first, other)
    )
    changes = [
        f"{key}: {before.get(key, 'unset')} -> {after.get(key, 'unset')}"
        for key in before | after
        if before.get(key) != after.get(key)
    ]
    old, new = first.about["inputs"], other.about["inputs"]
    return changes + [f"the content of {path}" for path in old if new.get(path, old[path]) != old[path]]


def _flat(data: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in data.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}", json.dumps(_without_nulls(value))


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: item for key, item in value.items() if item is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value

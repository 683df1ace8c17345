"""Comparing saved runs."""

import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from operator import eq
from typing import Any

import polars as pl

from simulator.errors import TwinError
from twin.experiment.judging.answer import doubt_notes
from twin.experiment.judging.measure import VariantResult
from twin.experiment.judging.statistics import BATCH
from twin.experiment.judging.verdicts import Pair, comparison_table
from twin.experiment.judging.wording import listed
from twin.experiment.results.common_ground import on_common_ground
from twin.experiment.results.result import Result
from twin.experiment.scenario.sweep import conditions_of
from twin.experiment.scenario.validation import validated
from twin.options import option
from twin.section import nearest

FAILING = ("worse", "unknown", "trade-off")
log = logging.getLogger("twin")


def compare_runs(runs: dict[str, Result], *, by_device: bool = False) -> pl.DataFrame:
    """With `by_device`, each device gets rows too, so that a gain on one hides no loss on another."""
    (first_name, first), *later = runs.items()
    pairs: list[Pair] = []
    (baselines, *others), qoe = on_common_ground(list(runs.values()))
    if qoe:
        weights = ", ".join(f"{name} {value:g}" for name, value in qoe.items())
        log.warning("The runs weigh QoE differently, so all are scored with the highest penalties: %s.", weights)
    for (name, _), variants in zip(later, others, strict=True):
        for variant in variants:
            baseline = _counterpart(variant, baselines)
            pairs.append(
                (
                    replace(variant, name=f"{name}: {variant.name}"),
                    replace(baseline, name=f"{first_name}: {baseline.name}"),
                )
            )
    pairs += [
        (replace(own, name=f"{variant.name}, on {device}"), replace(baseline.devices[device], name=baseline.name))
        for variant, baseline in (pairs if by_device else ())
        for device, own in variant.devices.items()
        if device in baseline.devices
    ]
    settings = validated({"compare": first.scenario.get("compare") or {}}).compare  # people edit that file
    paired = {
        variant.name: variant.metadata.draws[BATCH] == baseline.metadata.draws[BATCH] for variant, baseline in pairs
    }
    table = comparison_table(pairs, settings).with_columns(paired=pl.col("variant").replace_strict(paired))
    baseline_of = {variant.name: baseline for variant, baseline in pairs}
    values = [baseline_of[name].estimates[metric].value for name, metric in table["variant", "metric"].rows()]
    table = table.with_columns(baseline_value=pl.Series(values, dtype=pl.Float64).fill_nan(None))
    for note in doubt_notes(table):
        log.warning("%s", note)
    return table.with_columns(pairing_gain=pl.when("paired").then("pairing_gain"))


def with_failures(table: pl.DataFrame, first: Result, fail_on: Sequence[str], metrics: Sequence[str]) -> pl.DataFrame:
    verdicts, judged = _listed(fail_on), _listed(metrics)
    judged = judged or first.asked
    for verdict in (each for each in verdicts if each not in FAILING):
        raise TwinError(f"{option('fail_on', verdict)}: not known. {nearest(verdict, FAILING)}")
    for (variant,), rows in table.group_by("variant", maintain_order=True):
        for metric in (each for each in judged if each not in rows["metric"] and ", on " not in variant):
            known = nearest(metric, rows["metric"])
            raise TwinError(f"{variant} shares no `{metric}` with its baseline, so it cannot be gated on that. {known}")
    log.info(
        "The gate judges %s, for the whole and for each device. Name others with %s.",
        ", ".join(judged),
        option("metrics"),
    )
    return table.with_columns(fails=pl.col("verdict").is_in(verdicts) & pl.col("metric").is_in(judged))


def _listed(given: Sequence[str]) -> list[str]:
    return [name.strip() for text in ([given] if isinstance(given, str) else given) for name in text.split(",")]


def _counterpart(variant: VariantResult, earlier: list[VariantResult]) -> VariantResult:
    """The variant of the first run to compare another with.

    That is the one of its name, or else the first under its conditions, the first that met its sessions, or the first.
    """
    conditions = conditions_of(variant.labels)
    return max(
        earlier,
        key=lambda other: (
            other.name == variant.name,
            _likeness(variant, other),
            conditions_of(other.labels) == conditions,
            other.metadata.draws[BATCH] == variant.metadata.draws[BATCH],
        ),
    )


def _likeness(one: VariantResult, other: VariantResult) -> int:
    """How far their labels end alike, or 0 if any does not: two runs may name one file from different folders."""
    ours, theirs = (each.labels or {"player.abr": each.name} for each in (one, other))
    shared = [_shared_ending(str(ours.get(key)), str(theirs.get(key))) for key in ours | theirs]
    return sum(shared) if all(shared) else 0


def _shared_ending(one: str, other: str) -> int:
    alike = map(eq, reversed(one.split("/")), reversed(other.split("/")))
    return sum(takewhile(bool, alike))


def what_differs(first: Result, other: Result) -> list[str]:
    before, after = (
        dict(_flat(run.scenario | {"derived": {}})) | dict(_flat({"version": run.about["versions"]}))
        for run in (first, other)
    )
    changes = [
        f"{key}: {before.get(key, 'unset')} -> {after.get(key, 'unset')}"
        for key in before | after
        if before.get(key) != after.get(key)
    ]
    old, new = first.about["inputs"], other.about["inputs"]
    files = {
        "the content of {}": [path for path in old if new.get(path, old[path]) != old[path]],
        "it also reads {}": [path for path in new if path not in old],
        "it does not read {}": [path for path in old if path not in new],
    }
    changes += [phrase.format(listed(paths)) for phrase, paths in files.items() if paths]
    if not changes and first.about["keys"] != other.about["keys"]:
        return ["what a rule or policy read or imported"]
    return changes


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

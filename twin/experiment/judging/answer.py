"""The result in a few sentences."""

import math
from typing import Any

import polars as pl

from simulator.picture import H264
from twin.experiment.judging.measure import VariantResult
from twin.experiment.judging.metrics import METRICS
from twin.experiment.judging.verdicts import compare, comparison_groups, picture_metric
from twin.experiment.scenario.schema import Compare
from twin.experiment.scenario.sweep import condition_of

NAMED = 3  # rivals, at most, in one sentence
Tabled = dict[tuple[str, str], dict[str, Any]]  # a metric's rows of the comparison, by variant and baseline
PHRASES = {
    "tie": "It ties with {}.",
    "unknown": "It is not shown to beat {}.",
    "trade-off": "That is a trade-off: it has less engagement or {picture} than {}.",
    "gives less": "It has less engagement or {picture} than {}.",
}


def number(metric: str, value: float | None, *, change: bool = False) -> str:
    """Shares read as percent, and their changes as points."""
    if value is None or value != value:
        return "n/a"
    sign = "+" if change else ""
    if METRICS[metric].is_share:
        return f"{100 * value:{sign}.2f}" + ("" if change else " %")
    return f"{value:{sign},.{0 if abs(value) >= 1000 else 1 if abs(value) >= 100 else 2 if abs(value) >= 1 else 3}f}"


def change(row: dict[str, Any]) -> str:
    difference, low, high = (number(row["metric"], row[key], change=True) for key in ("difference", "low", "high"))
    return difference if low == "n/a" else f"{difference} ({low} to {high})"


def needs(row: dict[str, Any]) -> str:
    """About what would settle an `unknown`."""
    return f"{row['needs']:,.0f} {row['needs_unit']}" if row.get("needs") else ""


def sentences(
    variants: list[VariantResult], comparison: pl.DataFrame, metrics: list[str], settings: Compare
) -> list[str]:
    """One for each metric under each condition."""
    groups, rows = (
        comparison_groups(variants, settings.key),
        {metric: comparison.filter(metric=metric) for metric in metrics},
    )
    tabled = {name: {(row["variant"], row["baseline"]): row for row in rows[name].to_dicts()} for name in metrics}
    return [
        sentence(
            group, name, tabled[name], settings, condition_of(group[0].labels, settings.key) if len(groups) > 1 else ""
        )
        for group in groups
        for name in metrics
        if any(name in variant.estimates for variant in group)
    ]


def sentence(group: list[VariantResult], metric: str, tabled: Tabled, settings: Compare, condition: str) -> str:
    """Who leads on a metric, and whom it is not shown to beat. Where none is named, the `condition` is."""
    about, baseline = METRICS[metric], group[0]
    entrants = [variant for variant in group if metric in variant.estimates]
    ranked = sorted(entrants, key=lambda variant: -about.better * variant.estimates[metric].value)
    leader, value = ranked[0], number(metric, ranked[0].estimates[metric].value)
    if len(ranked) == 1:
        return f"{about.label}: {value} for {leader.name}."
    pairs = len(ranked) * (len(ranked) - 1) // 2  # the leader was picked from all of them
    rows = {rival.name: _against(leader, rival, metric, tabled, settings, pairs) for rival in ranked[1:]}
    level = {verdict: [name for name, row in rows.items() if row["verdict"] == verdict] for verdict in PHRASES}
    under = f" under {condition}" if condition else ""
    to_baseline = [row for rival in ranked if (row := tabled.get((rival.name, baseline.name)))]
    if len(level["tie"]) == len(rows) and all(row["verdict"] == "tie" for row in to_baseline):
        return f"{about.label}: all tie{under}, at about {value}."
    if len(level["tie"]) + len(level["unknown"]) == len(rows):
        is_guess = any(row["reason"] and not _has_interval(row) for row in rows.values())
        is_blind = metric == "engagement" and any(variant.metadata.unidentified for variant in entrants)
        ahead = under if is_guess or is_blind else f"; {leader.name} is ahead, at {value}"
        more = next((f" It needs about {needs(row)}." for row in rows.values() if row["needs"]), "")
        return f"{about.label}: the data cannot name a winner{ahead}.{more}"
    text = f"{about.label}: {leader.name} {'leads' if any(level.values()) else 'wins'}, at {value}"
    rival = baseline.name if baseline.name in rows else ranked[1].name
    text += f", {change(rows[rival])}{' points' * about.is_share} against {rival}."
    if level["trade-off"]:
        level["trade-off"] += level.pop("gives less")
    picture = picture_word(group)
    remarks = [PHRASES[verdict].format(listed(names), picture=picture) for verdict, names in level.items() if names]
    better = [row for row in to_baseline if row["verdict"] == "better"]
    if baseline.name in level["trade-off"] and better:
        remarks.append(f"The best without such a loss is {better[0]['variant']}, {change(better[0])}.")
    return " ".join([text, *remarks])


def _against(
    leader: VariantResult, rival: VariantResult, metric: str, tabled: Tabled, settings: Compare, pairs: int
) -> dict[str, Any]:
    """The table's own row wherever it has the pair, so that the two cannot disagree."""
    if row := tabled.get((leader.name, rival.name)):
        return row
    if row := tabled.get((rival.name, leader.name)):
        opposite = {"difference": "difference", "low": "high", "high": "low"}
        turned = {key: row[other] and -row[other] for key, other in opposite.items()}
        return row | turned | {"verdict": row["verdict"].replace("worse", "better")}
    row = compare(leader, rival, settings, pairs, metric)[metric]
    return row | {"verdict": row["verdict"].replace("trade-off", "gives less")}


def _has_interval(row: dict[str, Any]) -> bool:
    return row["low"] is not None and not math.isnan(row["low"])


def picture_word(variants: list[VariantResult]) -> str:
    """What a trade-off among them is judged by, beside engagement. Plain H.264's picture is its bitrate."""
    if picture_metric(variants) == "vmaf":
        return "VMAF"
    is_plain = all(variant.metadata.assumptions.get("picture", H264) == H264 for variant in variants)
    return "bitrate" if is_plain else "picture quality"


def doubt_notes(comparison: pl.DataFrame) -> list[str]:
    """For each assumption that kept a comparison from a verdict: what is unknown, and what would settle it."""
    notes = []
    for (reason,), rows in comparison.drop_nulls("reason").group_by("reason", maintain_order=True):
        pairs = rows.select(pl.format("{} against {}", "variant", "baseline")).to_series().unique(maintain_order=True)
        metrics = rows["metric"].unique(maintain_order=True).to_list()
        notes.append(f"For {listed(pairs.to_list())}, {listed(metrics)} cannot be judged, as {reason}.")
    return notes


def listed(names: list[str]) -> str:
    return ", ".join(names[:NAMED]) + (f" and {len(names) - NAMED} more" if len(names) > NAMED else "")

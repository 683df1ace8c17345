"""The result in a few sentences."""

from itertools import islice
from typing import Any

from twin.experiment.judging.measure import Measured
from twin.experiment.judging.metrics import METRICS
from twin.experiment.judging.verdicts import compare
from twin.experiment.scenario.schema import Compare

NAMED = 3  # rivals, at most, in one sentence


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


def sentence(contest: list[Measured], metric: str, settings: Compare, condition: str) -> str:
    """Who leads on a metric, and whom it is not shown to beat. Where none is named, the `condition` is."""
    about, baseline = METRICS[metric], contest[0]
    entrants = [variant for variant in contest if metric in variant.estimates]
    ranked = sorted(entrants, key=lambda variant: -about.better * variant.estimates[metric].value)
    leader, value = ranked[0], number(metric, ranked[0].estimates[metric].value)
    if len(ranked) == 1:
        return f"{about.label}: {value} for {leader.name}."
    pairs = len(ranked) * (len(ranked) - 1) // 2  # the leader was picked from all of them
    rows = {rival.name: compare(leader, rival, settings, pairs, metric)[metric] for rival in ranked[1:]}
    level = {
        verdict: [name for name, row in rows.items() if row["verdict"] == verdict]
        for verdict in ("tie", "unknown", "trade-off")
    }
    under = f" under {condition}" * bool(condition)
    if len(level["tie"]) == len(rows):
        return f"{about.label}: all tie{under}, at about {value}."
    if len(level["tie"]) + len(level["unknown"]) == len(rows):
        ahead = under if metric == "engagement" and leader.facts.blind else f"; {leader.name} is ahead, at {value}"
        more = next((f" It needs about {needs(row)}." for row in rows.values() if row["needs"]), "")
        return f"{about.label}: the data cannot name a winner{ahead}.{more}"
    text = f"{about.label}: {leader.name} {'leads' if any(level.values()) else 'wins'}, at {value}"
    rival = baseline.name if baseline.name in rows else ranked[1].name
    text += f", {change(rows[rival])}{' points' * about.is_share} against {rival}."
    phrases = {
        "tie": "It ties with {}.",
        "unknown": "It is not shown to beat {}.",
        "trade-off": "That is a trade-off: it has less engagement or bitrate than {}.",
    }
    remarks = [phrases[verdict].format(listed(names)) for verdict, names in level.items() if names]
    if baseline.name in level["trade-off"]:
        against = (
            compare(rival, baseline, settings, pairs, metric)[metric] for rival in ranked if rival is not baseline
        )
        for row in islice((row for row in against if row["verdict"] == "better"), 1):
            remarks.append(f"The best without such a loss is {row['variant']}, {change(row)}.")
    return " ".join([text, *remarks])


def listed(names: list[str]) -> str:
    return ", ".join(names[:NAMED]) + (f" and {len(names) - NAMED} more" if len(names) > NAMED else "")

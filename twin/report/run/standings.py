"""Variants in order of merit under each condition. The report, the notebook and the terminal all read it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from twin.experiment.judging.metrics import METRICS, PICTURE
from twin.experiment.judging.wording import cost_meaning, needs, terms
from twin.experiment.results.result import Result

METHOD = "viewers.model"
MOST_CONDITIONS = 16  # that get figures
MOST_FEATURED = 8  # as many as there are colours


@dataclass(eq=False)
class Entry:
    name: str
    labels: dict[str, str]  # by swept key, as they appear in the name
    values: dict[str, Any]  # its row of the summary
    against: dict[str, dict[str, Any]]  # by metric, its comparison with the baseline
    is_baseline: bool

    def named(self, keys: list[str]) -> str:
        return "/".join(self.labels[key] for key in keys)

    def merit(self, metric: str) -> float:
        value = self.values[metric]
        return -math.inf if value is None else METRICS[metric].better * value

    def verdict(self, metric: str) -> str:
        return str(self.against[metric]["verdict"]) if metric in self.against else "baseline" * self.is_baseline

    def needs(self, metric: str) -> str:
        return needs(self.against.get(metric, {}))


@dataclass
class ComparisonGroup:
    """The variants that meet one condition."""

    condition: str
    as_swept: list[Entry]
    benefit: str
    cost: str
    ranked_by: str

    @cached_property
    def entries(self) -> list[Entry]:
        """Best first."""
        return sorted(self.as_swept, key=lambda entry: -entry.merit(self.ranked_by))

    @cached_property
    def front(self) -> list[Entry]:
        """The entries that no other matches on both benefit and cost and beats on one, cheapest first."""
        front: list[Entry] = []
        for entry in sorted(self.entries, key=self._place, reverse=True):
            if -math.inf in (place := self._place(entry)):
                continue
            if not front or place[1] > front[-1].merit(self.benefit) or place == self._place(front[-1]):
                front.append(entry)
        return front

    @cached_property
    def featured(self) -> list[Entry]:
        """The entries that get a curve: all of a few; or the baseline, the leaders and some of the front."""
        if len(self.entries) <= MOST_FEATURED:
            return self.as_swept  # so that a choice keeps its colour under every condition
        baseline = [entry for entry in self.entries if entry.is_baseline]
        spread = [self.front[len(self.front) * third // 3] for third in (2, 1, 0) if self.front]
        return list(dict.fromkeys(baseline + self.entries[:2] + spread + self.entries))[:6]

    def top(self, count: int) -> list[Entry]:
        """The baseline takes the last place if it has earned none."""
        baseline = [entry for entry in self.entries[count:] if entry.is_baseline]
        return self.entries[: count - len(baseline)] + baseline

    def _place(self, entry: Entry) -> tuple[float, float]:
        return entry.merit(self.cost), entry.merit(self.benefit)


class Standings:
    def __init__(self, result: Result) -> None:
        self.benefit, traffic = result.about["headline"]
        self.cost: str = "cost" if "origin_gb" in result.summary.columns else traffic  # else cost is just traffic
        self.metrics = [name for name in METRICS if name in result.summary.columns]
        self.answered = [name for name in result.asked if name in self.metrics] or [self.benefit, traffic]
        self._cost: dict[str, str] = result.about.get("cost", {})
        self.headline: list[str] = list(dict.fromkeys([*self.answered, self.benefit, traffic, self.cost]))
        self.swept: list[str] = result.about["swept"]
        self.is_compared = not result.comparison.is_empty()
        # Plain H.264's picture is its bitrate, which need not be shown twice.
        self.has_picture = PICTURE in self.metrics and not result.summary[PICTURE].equals(
            result.summary["mean_bitrate_kbps"]
        )
        picture = ["vmaf"] if "vmaf" in self.metrics else [PICTURE] * self.has_picture
        self.compared = list(dict.fromkeys([*self.headline, "stall_ratio", "mean_bitrate_kbps", *picture]))
        groups = _groups(result, self.compared)
        self.entries = [entry for group in groups for entry in group]  # in the order of the sweep, within each group
        self.choice_keys = [key for key in self.swept if any(len(labels_of(group, key)) > 1 for group in groups)]
        self.condition_keys = [key for key in self.swept if key not in self.choice_keys and len(groups) > 1]
        self.comparison_groups = [
            ComparisonGroup(group[0].named(self.condition_keys), group, self.benefit, self.cost, self.answered[0])
            for group in groups
        ]
        self.drawn = self.comparison_groups[:MOST_CONDITIONS]

    def choice(self, entry: Entry) -> str:
        """An entry's name without its condition."""
        return entry.named(self.choice_keys) or entry.name

    def context(self, group: ComparisonGroup) -> str:
        """The condition and the baseline of a group's figures."""
        baselines = [f"Baseline: {self.choice(entry)}." for entry in group.as_swept if entry.is_baseline]
        return " ".join([f"Condition: {group.condition}."] * bool(group.condition) + baselines)

    def label(self, metric: str) -> str:
        """A metric's name, with its unit."""
        return METRICS[metric].label + (f", {self._cost['unit']}" if metric == "cost" and self._cost else "")

    def terms(self, metrics: Iterable[str], verdicts: Iterable[str] = ()) -> dict[str, str]:
        return terms(metrics, verdicts, cost_meaning(self._cost))

    def top(self, rows: int) -> list[Entry]:
        """The best entries: at most so many, shared among the conditions."""
        if len(self.entries) <= rows:
            return [entry for group in self.comparison_groups for entry in group.entries]
        each = max(2, rows // len(self.comparison_groups))
        return [entry for group in self.comparison_groups[: rows // each] for entry in group.top(each)]

    @cached_property
    def methods(self) -> list[str]:
        """The viewer models, where the same choices were scored by several."""
        return labels_of(self.entries, METHOD) if METHOD in self.condition_keys else []

    def side_by_side(self) -> dict[str, list[list[Entry]]]:
        """By condition, a row for each choice with an entry for each method, by the best rank that any gives it."""
        others = [key for key in self.condition_keys if key != METHOD]
        found: dict[str, dict[str, list[tuple[int, Entry]]]] = {}
        for group in self.comparison_groups:
            for rank, entry in enumerate(group.entries):
                found.setdefault(entry.named(others), {}).setdefault(self.choice(entry), []).append((rank, entry))
        return {
            condition: [
                [entry for _, entry in row] for row in sorted(rows.values(), key=lambda row: min(at for at, _ in row))
            ]
            for condition, rows in found.items()
        }


def labels_of(entries: list[Entry], key: str) -> list[str]:
    return list(dict.fromkeys(entry.labels[key] for entry in entries))


def _groups(result: Result, metrics: list[str]) -> list[list[Entry]]:
    """Variants that share a baseline. Where nothing is compared, they are listed together."""
    swept, baselines = result.about["swept"], set(result.comparison["baseline"]) & set(result.about["baselines"])
    against: dict[str, dict[str, dict[str, Any]]] = {}
    wanted = pl.col("baseline").is_in(list(baselines)) & pl.col("metric").is_in(metrics)
    for row in result.comparison.filter(wanted).to_dicts() if baselines else []:
        against.setdefault(row["variant"], {})[row["metric"]] = row
    groups: dict[str, list[Entry]] = {}
    for row in result.summary.to_dicts():
        name, own = row["variant"], against.get(row["variant"], {})
        parts = name.split("/") if name.count("/") + 1 == len(swept) else [str(row[key]) for key in swept]
        baseline = next((found["baseline"] for found in own.values()), name if baselines else "")
        groups.setdefault(baseline, []).append(
            Entry(name, dict(zip(swept, parts, strict=True)), row, own, name in baselines)
        )
    return list(groups.values())

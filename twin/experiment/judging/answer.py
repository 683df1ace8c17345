"""The recommendation: what to choose, what it gains, what it costs, and how sure that is."""

import itertools
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from twin.experiment.judging.gates import blindness
from twin.experiment.judging.measure import VariantResult
from twin.experiment.judging.metrics import METRICS
from twin.experiment.judging.verdicts import OPPOSITES, compare, comparison_groups, largest_tie
from twin.experiment.judging.wording import MEANINGS, Change, capitalised, has_interval, joined, level, listed, needs
from twin.experiment.scenario.schema import Compare
from twin.experiment.scenario.sweep import is_condition, name_of

NOUNS = {"player.abr": "the {} rule", "cdn.policy": "the {} cache", "cdn.capacity": "edges of {}"}
Row = dict[str, Any]
Tabled = dict[tuple[str, str], dict[str, Row]]  # the comparison's rows, by variant and baseline, and then by metric


@dataclass(frozen=True)
class Question:
    metrics: list[str]  # the first matters most, and the others decide among those that it does not separate
    settings: Compare
    cost_unit: str
    ruled_out: Mapping[str, str]  # variants that cannot be chosen, each with the reason
    edge_sizes: Mapping[str, str]  # by variant, where a capacity is in percent
    troubled: Collection[str]  # the variants that meet an outage or an incident


def recommendation(variants: list[VariantResult], comparison: pl.DataFrame, question: Question) -> list[str]:
    """A paragraph for each condition. Where there are several with a choice, a sentence on them all comes first."""
    tabled: Tabled = {}
    for row in comparison.to_dicts():
        tabled.setdefault((row["variant"], row["baseline"]), {})[row["metric"]] = row
    contests = [Contest(group, tabled, question) for group in comparison_groups(variants, question.settings.key)]
    if len(contests) == 1:
        return contests[0].paragraphs()
    keys = [key for key in _varying([each.baseline for each in contests]) if key not in contests[0].keys]
    paragraphs = [
        f"Under {name_of({key: each.baseline.labels[key] for key in keys})}: {text}"
        for each in contests
        for text in each.paragraphs()
    ]
    if not contests[0].is_choice:
        return paragraphs
    picks = {each.pick and each.named(each.pick) for each in contests}
    if None in picks:
        return [f"The best choice is unknown under {'every' if len(picks) == 1 else 'some'} condition.", *paragraphs]
    if len(picks) > 1:
        return ["The best choice depends on the condition.", *paragraphs]
    verb = "Keep" if contests[0].pick is contests[0].baseline else "Choose"
    return [f"{verb} {picks.pop()} under every condition.", *paragraphs]


class Contest:
    """The variants that meet one condition."""

    def __init__(self, variants: list[VariantResult], tabled: Tabled, question: Question) -> None:
        self.variants, self.baseline, self.tabled, self.question = variants, variants[0], tabled, question
        self.keys = _varying(variants)
        # Nobody chooses whether there is an outage. A variant without one only shows what it costs.
        calm = [each for each in variants if each.name not in question.troubled]
        self.is_choice = not all(map(is_condition, self.keys)) and calm != [self.baseline]
        lucky = {} if self.baseline in calm else {each.name: "for meeting no outage or incident" for each in calm}
        self.ruled_out = lucky | dict(question.ruled_out)
        measured = [name for name in question.metrics if any(name in each.estimates for each in variants)]
        self.metrics = [name for name in measured if all(name in each.estimates for each in variants)] or measured
        able = [each for each in variants if all(name in each.estimates for name in self.metrics)]
        self.entrants = [each for each in able if each.name not in self.ruled_out] or able
        self.pick, self.rivals = self._chosen() if self.is_choice and self.entrants else (None, [])

    def paragraphs(self) -> list[str]:
        if len(self.variants) == 1:
            return [self._levels(self.baseline)]
        if not self.is_choice:
            instead = f"in place of {self.named(self.baseline)}"
            return [self._told(each, self.baseline, f"With {self.named(each)} {instead}") for each in self.variants[1:]]
        if not self.pick:
            return [" ".join(filter(None, ["The best choice is unknown.", self._doubt(self.baseline)]))]
        left_out: dict[str, list[str]] = {}
        for each in (each for each in self.variants if each not in self.entrants and each.name in self.ruled_out):
            left_out.setdefault(self.ruled_out[each.name], []).append(each.name)
        remarks = [f"Left out {why}: {listed(names)}." for why, names in left_out.items()]
        return [" ".join(filter(None, [*self._advice(self.pick), *remarks]))]

    def named(self, variant: VariantResult) -> str:
        """Such as "the bola rule with the lru cache"."""
        parts = []
        for key in self.keys:
            label, size = variant.labels[key], self.question.edge_sizes.get(variant.name)
            parts.append(NOUNS[key].format(label) if key in NOUNS else name_of({key: label}))
            parts[-1] += f" ({size})" if size and key == "cdn.capacity" else ""
        return " with ".join(filter(None, [*parts[:1], " and ".join(parts[1:])]))

    def _chosen(self) -> tuple[VariantResult | None, list[VariantResult]]:
        """The pick, and the rivals that it is not shown to beat.

        On each metric in turn, the pick gives way to the best variant that is shown to beat it. There is none if the
        baseline stays only because the first metric cannot be judged.
        """
        pick, pool = self.entrants[0], self.entrants
        for metric in self.metrics:
            pool = sorted(pool, key=lambda each: -METRICS[metric].better * each.estimates[metric].value)
            pick = next((each for each in pool if self._row(each, pick, metric)["verdict"] == "better"), pick)
            pool = [
                each
                for each in pool
                if each is pick or all(self._is_level(each, other, metric) for other in (pick, self.baseline))
            ]
        rivals = [each for each in pool if each is not pick]
        is_blind = any(not has_interval(self._row(each, pick, self.metrics[0])) for each in rivals)
        return None if pick is self.baseline and is_blind else pick, rivals

    def _is_level(self, one: VariantResult, other: VariantResult, metric: str) -> bool:
        return self._row(one, other, metric)["verdict"] in ("tie", "unknown", "better")

    def _advice(self, pick: VariantResult) -> list[str]:
        equals = [
            each
            for each in self.rivals
            if all(self._row(each, pick, name)["verdict"] == "tie" for name in self.metrics)
        ]
        asked = listed([MEANINGS[name][0] for name in self.metrics])
        alike = f"It ties with {listed([each.name for each in equals])} in {asked}." * bool(equals)
        doubt, first = self._doubt(pick), self.metrics[0]
        others = [each for each in self.entrants if each not in (pick, *(self.rivals if doubt else equals))]
        nearest = min(others, key=lambda each: -METRICS[first].better * each.estimates[first].value, default=None)
        is_traded = nearest is not None and self._change(nearest, pick).gains(first)
        if pick is not self.baseline:
            told = self._told(pick, self.baseline, f"Against the baseline, {self.baseline.name}")
            further = nearest and is_traded and self._told(nearest, pick, f"With {self.named(nearest)} in its place")
            return [f"Choose {self.named(pick)}.", told, alike, doubt, further or ""]
        unless = ", unless this trade-off suits you" if is_traded else ", for now" * bool(doubt)
        told = self._told(nearest, pick, f"With {self.named(nearest)}") if nearest else ""
        return [f"Keep the baseline, {self.named(pick)}{unless}.", told, alike, doubt]

    def _doubt(self, pick: VariantResult) -> str:
        """What is unknown of the best rival that may yet beat the pick, and what would settle it."""
        for rival, metric in itertools.product(self.rivals, self.metrics):
            if (row := self._row(rival, pick, metric))["verdict"] == "unknown" and self._may_win(rival, pick, row):
                clause = self._change(rival, pick).clause(metric)
                why = row["reason"] or blindness(metric, rival, pick)
                settle = f" About {needs(row)} would settle that." * bool(needs(row))
                because = f" More sessions will not settle that, as {why}." if why else settle
                return f"This run cannot rule out {self.named(rival)}, with which {clause}.{because}"
        return ""

    def _may_win(self, rival: VariantResult, pick: VariantResult, row: Row) -> bool:
        """Whether the interval leaves room for a gain that is more than a tie."""
        if not has_interval(row):
            return True
        most: float = max(METRICS[row["metric"]].better * row[end] for end in ("low", "high"))
        return most > largest_tie(rival, pick, row["metric"], self.question.settings)

    def _change(self, one: VariantResult, other: VariantResult) -> Change:
        before = {name: each.value for name, each in other.estimates.items()}
        return Change(self._rows(one, other), before, self.question.cost_unit)

    def _told(self, one: VariantResult, other: VariantResult, opening: str) -> str:
        return self._change(one, other).told(self.metrics, opening, is_choice=self.is_choice)

    def _levels(self, variant: VariantResult) -> str:
        unit = self.question.cost_unit
        levels = [level(name, variant.estimates[name].value, variant.interval(name), unit) for name in self.metrics]
        return f"{capitalised(joined(levels))}."

    def _row(self, one: VariantResult, other: VariantResult, metric: str) -> Row:
        return (
            {"verdict": "tie"} if one is other else self._rows(one, other, metric).get(metric, {"verdict": "unknown"})
        )

    def _rows(self, one: VariantResult, other: VariantResult, only: str | None = None) -> dict[str, Row]:
        """The table's own rows wherever it has the pair, so that the two cannot disagree."""
        if rows := self.tabled.get((one.name, other.name)):
            return rows
        if rows := self.tabled.get((other.name, one.name)):
            return {name: _turned(row) for name, row in rows.items()}
        pairs = len(self.variants) * (len(self.variants) - 1) // 2  # the pick was found among all of them
        return compare(one, other, self.question.settings, pairs, only)


def _turned(row: Row) -> Row:
    opposite = {"difference": "difference", "low": "high", "high": "low"}
    turned = {key: row[other] and -row[other] for key, other in opposite.items()}
    return row | turned | {"verdict": OPPOSITES.get(row["verdict"], row["verdict"])}


def _varying(variants: list[VariantResult]) -> list[str]:
    return [key for key in variants[0].labels if len({each.labels[key] for each in variants}) > 1]


def of_pair(rows: list[Row], asked: list[str], cost_unit: str) -> str:
    """The recommendation between two saved variants, from their rows of `twin compare`."""
    by_metric, (later, earlier) = {row["metric"]: row for row in rows}, (rows[0]["variant"], rows[0]["baseline"])
    if later.partition(": ")[2] == earlier.partition(": ")[2]:  # the same variant, so the runs' names suffice
        later, earlier = later.partition(": ")[0], earlier.partition(": ")[0]
    change = Change(by_metric, {row["metric"]: row["baseline_value"] for row in rows}, cost_unit)
    asked = [name for name in asked if name in by_metric] or ["qoe_lin", "delivered_gb"]
    verdicts = [by_metric[name]["verdict"] for name in asked]
    advice = {
        "better": f"Choose {later}.",
        "worse": f"Keep {earlier}.",
        "trade-off": "The choice is a trade-off.",
        "unknown": "The better choice is unknown.",
        "tie": "The choice makes no difference.",
    }
    shown = [verdict for verdict in verdicts if verdict not in ("tie", "unknown")]
    deciding = [*shown, "unknown" if "unknown" in verdicts else "tie"][0]
    return f"{advice[deciding]} {change.told(asked, f'With {later} in place of {earlier}')}"


def doubt_notes(comparison: pl.DataFrame) -> list[str]:
    """For each assumption that kept a comparison from a verdict: what is unknown, and what would settle it."""
    doubted = comparison.drop_nulls("reason")
    by_pair = doubted.group_by("reason", "baseline", "variant", maintain_order=True).agg("metric")
    alike = by_pair.group_by("reason", "baseline", "metric", maintain_order=True).agg("variant")
    return [
        f"{capitalised(listed([MEANINGS[name][0] for name in metrics]))} cannot be judged for {listed(variants)} "
        f"against {baseline}, as {reason}."
        for reason, baseline, metrics, variants in alike.iter_rows()
    ]

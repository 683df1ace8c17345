"""Metrics, their differences and their verdicts, in ordinary words."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from twin.experiment.judging.metrics import FAILED, METRICS, PICTURE, QOE

NAMED = 3  # at most, in a list of names
# For each metric: what a sentence calls it, and what it means
MEANINGS = {
    "engagement": ("engagement", "the mean share of a video that viewers watch"),
    "startup_s": ("start-up time", "the mean wait for the first frame"),
    "startup_p95_s": ("slow start-up time", "the wait for the first frame that 95 % of sessions stay within"),
    "exits_before_start": ("share of early exits", "the share of viewers who leave before the first frame"),
    FAILED: ("share of failed sessions", "the share of sessions that end because requests failed"),
    "seek_wait_s": ("wait after seeks", "the time that a session spends waiting after seeks"),
    "stall_ratio": ("stall ratio", "the share of viewing time that is spent stalled"),
    "sessions_with_stall": ("share of stalling sessions", "the share of sessions that stall at least once"),
    "mean_bitrate_kbps": ("bitrate", "the mean bitrate of the video that was played"),
    PICTURE: ("picture quality", "the bitrate at which typical H.264 video looks as good as what was played"),
    "switches_per_minute": ("rate of switches", "how often the rung on screen changes"),
    "qoe_lin": ("QoE", "quality of experience: the picture in Mbit/s, less penalties for stalls and switches"),
    "qoe_log": ("logarithmic QoE", "like linear QoE, but each step up in picture counts for less than the last"),
    "vmaf": ("VMAF", "the mean perceived quality of what was played, from 0 to 100"),
    "latency_s": ("latency", "how far playback is behind the live edge"),
    "fairness": ("fairness", "how equal the bitrates on a shared link are, where 1 is equal (Jain's index)"),
    "delivered_gb": ("delivered traffic", "the data sent to players, watched or not"),
    "byte_hit_ratio": ("byte hit ratio", "the share of requested bytes that the edges already had"),
    "neighbour_hit_ratio": ("neighbour hit ratio", "the share of requested bytes that came from another edge"),
    "shield_hit_ratio": ("shield hit ratio", "the share of requested bytes that came from the shield"),
    "origin_gb": ("origin traffic", "the data that the caches fetched from the origin, in the scored time"),
    "origin_gb_per_hour_watched": ("origin traffic for an hour watched", "origin traffic, over the hours watched"),
    "origin_p95_mbps": ("billed origin rate", "the origin's rate at the 95th percentile of five-minute means"),
    "origin_peak_mbps": ("origin peak", "the origin's rate at its busiest"),
    "edge_peak_mbps": ("edge peak", "the busiest edge's rate at its busiest"),
    "edge_load": ("edge load", "the busiest edge's peak, as a share of what it can send"),
    "pushed_gb": ("pushed traffic", "the data copied to edges ahead of demand"),
    "unused_copies_gb": ("waste in copies", "the data that was pushed and never requested"),
    "forecast_error": ("forecast error", "the error in each day's forecast of each video's views, over those views"),
    "cost": ("cost", "traffic and storage, at the scenario's prices"),
}
VERDICTS = {
    "baseline": "what the others are compared with",
    "better": "shown to beat the baseline",
    "worse": "shown to fall short of the baseline",
    "tie": "shown to differ too little to matter",
    "trade-off": "traffic and what viewers get rose or fell together, or a gain came with more failed sessions",
    "unknown": "this run cannot tell",
}
# Metrics with a verb of their own. The rest are "higher" or "lower".
VERBS = {
    "engagement": "viewers watch {}",
    "origin_gb": "it takes {} from the origin",
    "delivered_gb": "it sends {} data",
    "cost": "it costs {}",
}
# A loss in one of these is told, whatever was asked.
WATCHED = ("engagement", FAILED, "stall_ratio", "sessions_with_stall", "startup_s", "latency_s", "switches_per_minute")
PEAKS = ("edge_peak_mbps", "origin_peak_mbps")


def number(metric: str, value: float | None, *, change: bool = False) -> str:
    """Shares read as percent, and their changes as points."""
    if value is None or value != value:
        return "n/a"
    sign = "+" if change else ""
    if METRICS[metric].is_share:
        return f"{100 * value:{sign}.2f}" + ("" if change else " %")
    return f"{value:{sign},.{0 if abs(value) >= 1000 else 1 if abs(value) >= 100 else 2 if abs(value) >= 1 else 3}f}"


def change(row: Mapping[str, Any]) -> str:
    difference, low, high = (number(row["metric"], row[key], change=True) for key in ("difference", "low", "high"))
    return difference if low == "n/a" else f"{difference} ({low} to {high})"


def needs(row: Mapping[str, Any]) -> str:
    """About what would settle an `unknown`."""
    return f"{row['needs']:,.0f} {row['needs_unit']}" if row.get("needs") else ""


def has_interval(row: Mapping[str, Any]) -> bool:
    return row["low"] is not None and row["low"] == row["low"]


def listed(names: list[str]) -> str:
    shown = names[:NAMED] + [f"{len(names) - NAMED} more"] * (len(names) > NAMED)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def joined(clauses: Sequence[str]) -> str:
    return ", and ".join(filter(None, [", ".join(clauses[:-1]), *clauses[-1:]]))


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def cost_meaning(cost: Mapping[str, str]) -> str:
    """From a result's own account of its cost, which the earliest results lack."""
    return f"in {cost['unit']}, at {cost['prices']}" if cost else ""


def terms(metrics: Iterable[str], verdicts: Iterable[str] = (), cost: str = "") -> dict[str, str]:
    """What the words of a table mean. `cost` is that metric's meaning in this run."""
    meanings = {METRICS[name].label: (name == "cost" and cost) or MEANINGS[name][1] for name in metrics}
    if not (shown := set(verdicts) & VERDICTS.keys()):
        return meanings
    difference = "from the baseline, with the range that holds it 95 times in 100; in points for a percentage"
    return meanings | {"Difference": difference} | {word: text for word, text in VERDICTS.items() if word in shown}


@dataclass(frozen=True)
class Change:
    """What changes if one variant replaces another."""

    rows: Mapping[str, Mapping[str, Any]]  # of their comparison, by metric
    before: Mapping[str, Any]  # the other's value of each metric
    cost_unit: str = ""

    def gains(self, metric: str) -> bool:
        return self._is_shown(metric) and METRICS[metric].better * self.rows[metric]["difference"] > 0

    def loses(self, metric: str) -> bool:
        return self._is_shown(metric) and not self.gains(metric)

    def told(self, asked: Sequence[str], opening: str, *, is_choice: bool = True) -> str:
        """What the `asked` metrics show, and the other main gains and losses. A choice's losses are its price."""
        asked = [name for name in asked if name in self.rows]
        picture = "vmaf" if "vmaf" in self.rows else PICTURE
        traffic = ("origin_gb", "cost") if "origin_gb" in self.rows else ("delivered_gb",)
        watched = dict.fromkeys([*asked, *WATCHED, picture, *traffic, *PEAKS * (not is_choice)])
        losses = [name for name in watched if self.loses(name)]
        gains = [name for name in ("stall_ratio", "startup_s", picture) if self.gains(name) and name not in asked]
        besides = joined([self.clause(name, with_range=False) for name in gains])
        good = sorted((name for name in asked if name not in losses), key=self.gains, reverse=True)
        said = [[self.clause(name, with_range=name in asked) for name in names] for names in (good, losses)]
        if not (is_choice and any(map(self.gains, good))):
            return f"{opening}, {joined(said[1] + said[0])}." + f" In its favour, {besides}." * bool(gains)
        price = (
            f"The price is that {joined(said[1])}."
            if losses
            else "No loss shows in viewing, stalls, picture or traffic."
        )
        return f"{opening}, {joined(said[0])}. " + f"Also, {besides}. " * bool(gains) + price

    def clause(self, metric: str, *, with_range: bool = True) -> str:
        """Such as "it takes 27 % less from the origin (95 % sure: 22 to 31 %)"."""
        row, noun = self.rows[metric], MEANINGS[metric][0]
        form, words = (
            VERBS.get(metric, f"its {noun} is {{}}"),
            ("less", "more") if metric in VERBS else ("lower", "higher"),
        )
        if row["verdict"] == "tie":
            return form.format("as much" if metric in VERBS else "the same")
        if not has_interval(row):
            return f"the change in {noun} is unknown"
        size, low, high = (self._amount(metric, row[key]) for key in ("difference", "low", "high"))
        if row["low"] < 0 < row["high"]:
            return form.format(f"between {low} {words[0]} and {high} {words[1]}")
        least, most = (low, high) if row["low"] >= 0 else (high, low)
        if row["verdict"] == "unknown":
            return form.format(f"perhaps {size} {words[row['difference'] > 0]}")
        remarks = [f"95 % sure: {least.removesuffix(' %')} to {most}"] * (with_range and least != most)
        if metric == "cost" and self.cost_unit:
            sides = (number(metric, self.before[metric] + more) for more in (row["difference"], 0))
            remarks.insert(0, f"{' against '.join(sides)} {self.cost_unit}")
        return form.format(f"{size} {words[row['difference'] > 0]}") + f" ({'; '.join(remarks)})" * bool(remarks)

    def _is_shown(self, metric: str) -> bool:
        return metric in self.rows and self.rows[metric]["verdict"] in ("better", "worse", "trade-off")

    def _amount(self, metric: str, difference: float) -> str:
        """In percent, unless there is too little to take a percentage of."""
        before, whole = self.before[metric], abs(self.rows[metric]["difference"])
        if not before or before < whole / (1 if metric in QOE else 100):
            return number(metric, abs(difference)).replace("%", "points") + _unit(metric)
        percent = 100 * abs(difference if metric in QOE else max(difference, -before)) / before  # none falls below 0
        return f"{percent:,.{0 if percent >= 10 else 1 if percent >= 1 else 2}f} %"


def level(metric: str, value: float, interval: tuple[float, float], cost_unit: str) -> str:
    """Such as "engagement is 28.07 % (95 % sure: 27.50 % to 28.64 %)"."""
    low, high = (number(metric, end) for end in interval)
    unit = f" {cost_unit}" if metric == "cost" else _unit(metric)
    return f"{MEANINGS[metric][0]} is {number(metric, value)}{unit}" + f" (95 % sure: {low} to {high})" * (low != high)


def _unit(metric: str) -> str:
    return "" if metric in QOE else "".join(METRICS[metric].label.partition(",")[2:])

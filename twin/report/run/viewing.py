"""Figures of how sessions differ: their distributions, and the groups that they fall in."""

from twin.experiment.results.result import Result
from twin.report.page import Figure, Part, axes
from twin.report.run.drawing import (
    by_condition,
    featured_columns,
    featured_text,
    keyed,
    line,
    marker,
    rounded,
    scale,
    short,
    title,
)
from twin.report.run.standings import ComparisonGroup, Standings

SPREADS = {"startup_s": "Start-up", "stall_ratio": "Stalling", "mean_bitrate_kbps": "Bitrate"}
GROUPINGS = {"network_speed": "network speed", "viewer_segment": "viewer segment"}


def distributions(result: Result, standings: Standings) -> Part | None:
    if result.distributions is None:
        return None
    found = featured_columns(result.distributions, standings, "metric")

    def curves(group: ComparisonGroup, metric: str) -> Figure | None:
        is_retention, reach = metric == "watch_share", 0.0
        data = []
        for index, entry in enumerate(group.featured):
            if rows := found.get((entry.name, metric)):
                values = rounded(rows["value"], 100 if is_retention else scale(metric))
                points = list(zip(values, rows["share"], strict=True))
                if is_retention:  # those who finish have not left
                    points = [(value, 1 - share) for value, share in points if (value or 0) < 100]
                reach = max(reach, next((value or 0 for value, share in points if share >= 0.99), 0))
                curve = {"x": [value for value, _ in points], "y": [round(100 * share, 2) for _, share in points]}
                data.append(curve | line(index, standings.choice(entry)))
        if not data:
            return None
        if is_retention:
            return keyed(
                "Retention", data, axes("Share of the video, %", "Still watching, %", yaxis={"range": [0, 101]})
            )
        across = {"range": [0, 1.05 * reach]} if reach else {}
        return keyed(SPREADS[metric], data, axes(title(metric), "Sessions at or below, %", xaxis=across))

    def draw(group: ComparisonGroup) -> list[Figure]:
        metrics = ["watch_share"] * (standings.benefit == "engagement") + list(SPREADS)
        return [figure for metric in metrics if (figure := curves(group, metric))]

    text = "Means hide the sessions that go badly. Axes end near the 99th percentile; double-click for the rest."
    return by_condition("Distributions", text + featured_text(standings), standings, draw)


def breakdowns(result: Result, standings: Standings) -> Part | None:
    found = featured_columns(result.breakdown, standings, "by")

    def dots(group: ComparisonGroup, by: str, metric: str) -> Figure | None:
        data = []
        sessions: dict[str, int] = {}
        for index, entry in enumerate(group.featured):
            if rows := found.get((entry.name, by)):
                sessions = dict(zip(rows["group"], rows["sessions"], strict=True)) | sessions
                points = {"y": list(map(short, rows["group"])), "x": rounded(rows[metric], scale(metric))}
                data.append(points | marker(index, standings.choice(entry)) | {"orientation": "h", "cliponaxis": False})
        if len(sessions) < 2:
            return None
        groups = {
            "type": "category",
            "autorange": "reversed",
            "tickson": "boundaries",
            "labelalias": {short(group): f"{short(group)}<br>{count:,} sessions" for group, count in sessions.items()},
        }
        height = 80 + len(sessions) * max(44, 11 * len(data))
        layout = axes(title(metric), yaxis=groups, scattermode="group", scattergap=0.2, height=height)
        return keyed(f"{title(metric)}, by {GROUPINGS.get(by, by)}", data, layout)

    def draw(group: ComparisonGroup) -> list[Figure]:
        return [
            figure
            for by in dict.fromkeys(by for _, by in found)
            for metric in (standings.benefit, "stall_ratio")
            if (figure := dots(group, by, metric))
        ]

    text = "Means without intervals: trust a small group less."
    return by_condition("Who gains and who loses", text + featured_text(standings), standings, draw)

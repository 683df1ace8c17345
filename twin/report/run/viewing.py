"""Figures of how sessions differ: their distributions, and the groups that they fall in."""

from twin.experiment.results.result import Result
from twin.report.page import Figure, Part, axes, label, wrapped
from twin.report.run.drawing import (
    by_condition,
    featured_columns,
    featured_text,
    keyed,
    line,
    marker,
    rounded,
    scale,
    title,
)
from twin.report.run.standings import ComparisonGroup, Standings

SPREADS = {"qoe_lin": "QoE", "startup_s": "start-up", "stall_ratio": "stalling", "mean_bitrate_kbps": "bitrate"}
RETENTION = "watch_share"
BULK = (0.01, 0.99)  # the shares of sessions between which an axis runs
GROUPINGS = {"network_speed": "network speed", "viewer_segment": "viewer segment"}


def distributions(result: Result, standings: Standings) -> Part | None:
    if result.distributions is None:
        return None
    found = featured_columns(result.distributions, standings, "metric")

    def curves(group: ComparisonGroup, metric: str) -> Figure | None:
        data, bulk = [], []
        for index, entry in enumerate(group.featured):
            if rows := found.get((entry.name, metric)):
                values = rounded(rows["value"], 100 if metric == RETENTION else scale(metric))
                points = list(zip([values[0], *values], [0, *rows["share"]], strict=True))
                bulk += [next(value or 0 for value, share in points if share >= end) for end in BULK]
                if metric == RETENTION:  # those who finish have not left
                    points = [(0, 1), *((value, 1 - share) for value, share in points if (value or 0) < 100)]
                    points.append((100, points[-1][1]))
                curve = {"x": [value for value, _ in points], "y": [round(100 * share, 2) for _, share in points]}
                data.append(curve | line(index, standings.choice(entry), shape="hv"))
        if not data:
            return None
        if metric == RETENTION:
            layout = axes("Share of the video, %", "Still watching, %", yaxis={"range": [0, 101]})
            return keyed("Retention", data, layout)
        low, high = min(*bulk, 0), max(bulk)
        across = {"range": [low, high + 0.05 * (high - low)]} if high > low else {}
        return keyed(f"CDF of {SPREADS[metric]}", data, axes(title(metric), "Sessions at or below, %", xaxis=across))

    def draw(group: ComparisonGroup) -> list[Figure]:
        metrics = [RETENTION] * (standings.benefit == "engagement") + list(SPREADS)
        return [figure for metric in metrics if (figure := curves(group, metric))]

    text = (
        "Means hide the sessions that go badly. A CDF shows the share of sessions at or below each value. "
        "The most extreme 1 % may lie beyond its axis; double-click to see them."
    )
    return by_condition("Distributions", text + featured_text(standings), standings, draw)


def breakdowns(result: Result, standings: Standings) -> Part | None:
    found = featured_columns(result.breakdown, standings, "by")

    def dots(group: ComparisonGroup, by: str, metric: str) -> Figure | None:
        data = []
        sessions: dict[str, int] = {}
        for index, entry in enumerate(group.featured):
            if rows := found.get((entry.name, by)):
                sessions = dict(zip(rows["group"], rows["sessions"], strict=True)) | sessions
                points = {"y": list(map(label, rows["group"])), "x": rounded(rows[metric], scale(metric))}
                data.append(points | marker(index, standings.choice(entry)) | {"orientation": "h", "cliponaxis": False})
        if len(sessions) < 2:
            return None
        groups = {
            "type": "category",
            "autorange": "reversed",
            "tickson": "boundaries",
            "labelalias": {
                label(group): f"{wrapped(group)}<br>{count:,} sessions" for group, count in sessions.items()
            },
        }
        height = 80 + len(sessions) * max(48, 11 * len(data))
        layout = axes(title(metric), yaxis=groups, scattermode="group", scattergap=0.2, height=height)
        return keyed(f"{title(metric)}, by {GROUPINGS.get(by, by)}", data, layout)

    def draw(group: ComparisonGroup) -> list[Figure]:
        return [
            figure
            for by in dict.fromkeys(by for _, by in found)
            for metric in (standings.benefit, "stall_ratio")
            if (figure := dots(group, by, metric))
        ]

    text = "These are means without intervals, so trust a small group less."
    return by_condition("Who gains and who loses", text + featured_text(standings), standings, draw)

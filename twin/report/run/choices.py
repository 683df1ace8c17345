"""Figures that set the variants against each other."""

from typing import Any

from twin.experiment.judging.metrics import METRICS
from twin.report.page import Figure, Part, axes, label
from twin.report.run.drawing import by_condition, keyed, marker, rounded, scale, short, title
from twin.report.run.standings import ComparisonGroup, Entry, Standings, labels_of

MOST_ROWS = 20  # in one figure
MARKS = {
    "better": ("#0072B2", "circle"),
    "worse": ("#D55E00", "x"),
    "trade-off": ("#E69F00", "diamond"),
    "tie": ("#555555", "square"),
    "unknown": ("#777777", "circle-open"),
}


def differences(standings: Standings) -> Part | None:
    def draw(group: ComparisonGroup) -> list[Figure]:
        entries = [entry for entry in group.entries if entry.against][:MOST_ROWS]
        return [
            _difference_figure(standings, compared, metric)
            for metric in standings.compared
            if (compared := [entry for entry in entries if metric in entry.against])
        ]

    text = "Bars are 95 % intervals. Verdicts are stricter, since they allow for the number of comparisons."
    if any(len(group.entries) > MOST_ROWS + 1 for group in standings.drawn):
        text += f" Shown are the top {MOST_ROWS} of the ranking."
    return by_condition("Differences", text, standings, draw)


def _difference_figure(standings: Standings, entries: list[Entry], metric: str) -> Figure:
    data, factor = [], scale(metric)
    for verdict, (colour, symbol) in MARKS.items():
        rows = {at: entry.against[metric] for at, entry in enumerate(entries) if entry.verdict(metric) == verdict}
        if rows:
            above, below = (
                rounded(
                    (None if row[end] is None else abs(row[end] - row["difference"]) for row in rows.values()), factor
                )
                for end in ("high", "low")
            )
            data.append(
                {
                    "name": verdict,
                    "mode": "markers",
                    "x": rounded((row["difference"] for row in rows.values()), factor),
                    "y": list(rows),
                    "text": [label(row["variant"]) for row in rows.values()],
                    "hoverinfo": "x+text",
                    "error_x": {"array": above, "arrayminus": below, "color": colour},
                    "marker": {"color": colour, "symbol": symbol, "size": 9},
                }
            )
    names = {
        "tickvals": list(range(len(entries))),
        "ticktext": [short(standings.choice(entry)) for entry in entries],
        "range": [len(entries) - 0.5, -0.5],
        "zeroline": False,
    }
    across = {"rangemode": "tozero", "zerolinecolor": "#555555"}
    layout = axes("Difference from the baseline", xaxis=across, yaxis=names, height=90 + 24 * len(entries))
    return keyed(title(metric, "points"), data, layout)


def trade_off(standings: Standings) -> Part | None:
    benefit, cost = standings.benefit, standings.cost

    def points(entries: list[Entry]) -> dict[str, Any]:
        return {
            "x": rounded((entry.values[cost] for entry in entries), scale(cost)),
            "y": rounded((entry.values[benefit] for entry in entries), scale(benefit)),
            "text": [label(entry.name) for entry in entries],
            "hoverinfo": "x+y+text",
        }

    def draw(group: ComparisonGroup) -> list[Figure]:
        if len(group.entries) < 2:
            return []
        data = []
        if others := [entry for entry in group.entries if entry not in group.featured]:
            data.append(points(others) | {"name": "others", "mode": "markers", "marker": {"color": "#B8BEC6"}})
        if standings.is_compared:
            ring = {"symbol": "circle-open", "size": 19 if len(group.front) <= 12 else 10, "color": "#555555"}
            steps = {"shape": "hv", "color": "#555555", "dash": "dot", "width": 1.2}
            front = {"name": "Pareto front", "mode": "lines+markers", "marker": ring, "line": steps}
            data.append(points(group.front) | front)
        for index, entry in enumerate(group.featured):
            data.append(points([entry]) | marker(index, standings.choice(entry), " (baseline)" * entry.is_baseline))
        layout = axes(title(cost), title(benefit), height=400)
        caption = f"{METRICS[benefit].label} against {'cost' if cost == 'cost' else 'traffic'}"
        return [keyed(caption, data, layout, wide=True)]

    text = "Up and to the left is better."
    if standings.is_compared:
        text += " No variant beats one on the Pareto front on both counts, going by the means alone."
    return by_condition("What viewers get, and what it costs", text, standings, draw)


def heat_maps(standings: Standings) -> Part | None:
    def draw(entries: list[Entry], keys: list[str]) -> list[Figure]:
        labels = {key: labels_of(standings.entries, key) for key in keys}
        varied = sorted((key for key in keys if len(labels[key]) > 1), key=lambda key: -len(labels[key]))
        if len(varied) < 2:
            return []
        leader, held = max(entries, key=lambda entry: entry.merit(standings.benefit)), varied[2:]
        cells = [entry for entry in entries if entry.named(held) == leader.named(held)]
        sides = {key: labels[key] for key in varied[:2]}
        at = f", at {leader.named(held)}" if held else ""
        return [_heat_map(cells, sides, metric, at) for metric in (standings.benefit, standings.cost)]

    heading, text = "Across the sweep", "Darker is better."
    if len(standings.choice_keys) >= 2:
        return by_condition(heading, text, standings, lambda group: draw(group.entries, standings.choice_keys))
    figures = draw(standings.entries, standings.swept)
    return Part(heading, text, figures=figures) if figures else None


def _heat_map(entries: list[Entry], sides: dict[str, list[str]], metric: str, held_at: str) -> Figure:
    (down, rows), (across, columns) = sides.items()
    values = {(entry.labels[down], entry.labels[across]): entry.values[metric] for entry in entries}
    cells = {
        "type": "heatmap",
        "z": [rounded((values.get((row, column)) for column in columns), scale(metric)) for row in rows],
        "x": list(map(label, columns)),
        "y": list(map(label, rows)),
        "colorscale": [[0, "#F2F7FB"], [1, "#3D9AD1"]],
        "textfont": {"color": "#000000"},
        "reversescale": METRICS[metric].better < 0,
        "colorbar": {"thickness": 12},
        "hoverinfo": "x+y+z",
        "texttemplate": "%{z:,.4r}" if len(columns) <= 8 and len(rows) <= 25 else "",
    }
    side = {"autorange": "reversed", "title": {"text": label(down), "standoff": 14}}
    names = {"type": "category", "showgrid": False, "ticks": ""}
    layout = axes(label(across), xaxis=names, yaxis=names | side)
    return Figure(title(metric) + held_at, [cells], layout | {"height": 150 + min(26 * len(rows), 520)})

"""Figures that set the variants against each other."""

from typing import Any

from twin.experiment.judging.metrics import METRICS
from twin.experiment.judging.wording import MEANINGS, capitalised
from twin.report.page import ROW_PX, Figure, Part, axes, label, short, with_rows, wrapped
from twin.report.run.drawing import by_condition, keyed, marker, rounded, scale, title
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
                    "error_x": {"array": above, "arrayminus": below, "color": colour, "width": 0},
                    "marker": {"color": colour, "symbol": symbol, "size": 9},
                }
            )
    names = [short(standings.choice(entry)) for entry in entries]
    across = {"rangemode": "tozero", "zerolinecolor": "#555555"}
    unit = "points" if METRICS[metric].is_share else standings.label(metric).partition(", ")[2]
    layout = axes(
        label(f"Difference from the baseline, {unit}".rstrip(", ")), xaxis=across, height=80 + ROW_PX * len(names)
    )
    return keyed(f"Difference in {MEANINGS[metric][0]}", data, with_rows(layout, names))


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
            return [_bitrate_against_stalls(standings, group)]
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
        layout = axes(label(standings.label(cost)), title(benefit), height=380)
        caption = f"{capitalised(MEANINGS[benefit][0])} against {'cost' if cost == 'cost' else 'traffic'}"
        return [keyed(caption, data, layout), _bitrate_against_stalls(standings, group)]

    text = "Up and to the left is better. Bars are each variant's own 95 % intervals; its differences are surer."
    if standings.is_compared:
        text += " The Pareto front joins the variants that no other beats on both axes."
    return by_condition("What viewers get, and what it costs", text, standings, draw)


def _bitrate_against_stalls(standings: Standings, group: ComparisonGroup) -> Figure:
    data = []
    for index, entry in enumerate(group.featured):
        data.append(point := marker(index, standings.choice(entry)))
        for axis, metric in (("x", "stall_ratio"), ("y", "mean_bitrate_kbps")):
            value, low, high = (entry.values[metric + end] for end in ("", "_low", "_high"))
            point[axis] = rounded([value], scale(metric))
            if low is not None:
                sides = {
                    "array": rounded([high - value], scale(metric)),
                    "arrayminus": rounded([value - low], scale(metric)),
                }
                point[f"error_{axis}"] = sides | {"color": point["marker"]["color"], "thickness": 1}
    return keyed("Bitrate against stalls", data, axes(title("stall_ratio"), title("mean_bitrate_kbps"), height=380))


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
        return [
            _heat_map(cells, sides, metric, standings.label(metric), at)
            for metric in (standings.benefit, standings.cost)
        ]

    heading, text = "Across the sweep", "A stronger colour is better."
    if len(standings.choice_keys) >= 2:
        return by_condition(heading, text, standings, lambda group: draw(group.entries, standings.choice_keys))
    figures = draw(standings.entries, standings.swept)
    text += " Compare cells only under the same condition." * (len(standings.comparison_groups) > 1)
    return Part(heading, text, figures=figures) if figures else None


def _heat_map(entries: list[Entry], sides: dict[str, list[str]], metric: str, name: str, held_at: str) -> Figure:
    (down, rows), (across, columns) = sides.items()
    values = {(entry.labels[down], entry.labels[across]): entry.values[metric] for entry in entries}
    has_numbers = len(columns) <= 8 and len(rows) <= 25
    cells = {
        "type": "heatmap",
        "z": [rounded((values.get((row, column)) for column in columns), scale(metric)) for row in rows],
        "x": list(map(label, columns)),
        "y": list(map(label, rows)),
        "colorscale": [[0, "#F2F7FB"], [1, "#3D9AD1"]],
        "textfont": {"color": "#000000"},
        "reversescale": METRICS[metric].better < 0,
        "showscale": not has_numbers,
        "colorbar": {"thickness": 12},
        "hoverinfo": "x+y+z",
        "texttemplate": "%{z:,.4r}" * has_numbers,
    }
    side = {"autorange": "reversed", "title": {"text": label(down), "standoff": 14}}
    names = {"type": "category", "showgrid": False, "ticks": ""}
    aliases = [{"labelalias": {label(name): wrapped(name) for name in own}} for own in (columns, rows)]
    layout = axes(label(across), xaxis=names | aliases[0], yaxis=names | side | aliases[1])
    caption = f"{name}{', %' * METRICS[metric].is_share}, across the sweep{held_at}"
    return Figure(caption, [cells], layout | {"height": 150 + min(32 * len(rows), 640)})

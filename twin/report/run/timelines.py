"""Figures over time: the load on the CDN, and single sessions."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

import polars as pl

from simulator.units import DAY_S
from twin.experiment.results.result import Result
from twin.report.page import Figure, Part, axes, short, with_rows
from twin.report.run.drawing import by_condition, featured_columns, featured_text, keyed, line, rounded
from twin.report.run.standings import ComparisonGroup, Standings

LOADS = {
    "origin_mbps": "Load from the origin",
    "edge_mbps": "Load from the edges",
    "neighbour_mbps": "Load from neighbours",
    "shield_mbps": "Load from the shield",
    "pushed_mbps": "Pushed ahead of demand",
}
LOAD_POINTS = 150  # more are too jagged to tell apart
SESSION_POINTS = 1000
Play = dict[str, Any]  # the columns of one playback's requests


def load(result: Result, standings: Standings) -> Part | None:
    if result.load is None:
        return None
    frame = _thinned(result.load, LOAD_POINTS, "variant")
    minutes = (frame["time_s"][1] - frame["time_s"][0]) / 60 if len(frame) > 1 else 0
    text = f"Means over replications and {minutes:,.0f} minutes, so short peaks are higher."
    demand = result.scenario.get("demand") or {}
    start_day = (demand.get("start_hour") or 0) / 24
    if start_day:
        frame = frame.with_columns(pl.col("time_s") + start_day * DAY_S)
        text += " Days count from the midnight before the start."
    found = featured_columns(frame, standings)
    warm_up = []
    swept = any(key in ("demand", "demand.days", "demand.warmup_days") for key in standings.swept)
    if not swept and (days := demand.get("warmup_days")):
        area = {
            "type": "rect",
            "x0": start_day,
            "x1": start_day + days,
            "yref": "paper",
            "y0": 0,
            "y1": 1,
            "layer": "below",
        }
        warm_up = [area | {"fillcolor": "rgba(0,0,0,0.06)", "line": {"width": 0}}]
        text += " The shaded days are warm-up, which is not scored."

    def draw(group: ComparisonGroup) -> list[Figure]:
        figures = []
        for column, caption in LOADS.items():
            data = [
                {"x": rounded(rows["time_s"], 1 / DAY_S), "y": rounded(rows[column])}
                | line(index, standings.choice(entry))
                for index, entry in enumerate(group.featured)
                if (rows := found.get((entry.name,))) and any(rows[column])
            ]
            if data:
                layout = axes("Day", "Mbit/s", yaxis={"rangemode": "tozero"}, shapes=warm_up, height=260)
                figures.append(keyed(caption, data, layout, wide=True))
        return figures

    return by_condition("Cache and origin load", text + featured_text(standings), standings, draw)


def sessions(result: Result, standings: Standings) -> Part | None:
    found = examples(result)

    def draw(group: ComparisonGroup) -> list[Figure]:
        names = {entry.name: standings.choice(entry) for entry in group.entries}
        featured = [entry.name for entry in group.featured]
        return [
            example_figure(example, plays, trace, names, featured)
            for example, (plays, trace) in found.items()
            if plays[0]["variant"] in names
        ]

    text = (
        "Each figure is one viewer on one trace, with a line for each variant, up to eight. Bandwidth far above the "
        "top rung is cut off. A stall is drawn up to the end of the download that it waited for."
    )
    if any(_is_alone(play) for plays, _ in found.values() for play in plays):
        text += " Where a row says `no CDN`, that viewer was played again alone, with every request a hit."
    return by_condition("Single sessions", text, standings, draw)


def examples(result: Result) -> dict[str, tuple[list[Play], pl.DataFrame | None]]:
    """For each example session: how each variant played it, and its trace."""
    if result.examples is None or result.example_traces is None:
        return {}
    traces = result.example_traces.partition_by("example", as_dict=True)
    plays = result.examples.group_by("example", "variant", maintain_order=True).agg(pl.all())
    return {
        example: (own.to_dicts(), traces.get((example,)))
        for (example,), own in plays.group_by("example", maintain_order=True)
    }


def session_figure(requests: pl.DataFrame, trace: pl.DataFrame) -> Figure:
    play = requests.group_by("example", "variant").agg(pl.all()).row(0, named=True)
    return example_figure(play["example"], [play], trace)


def example_figure(
    example: str,
    plays: list[Play],
    trace: pl.DataFrame | None,
    names: Mapping[str, str] | None = None,
    featured: Sequence[str] = (),
) -> Figure:
    """Variants are shown by their `names`. The `featured` keep the colours that they have in other figures."""
    shown = [(names or {}).get(play["variant"], play["variant"]) for play in plays]
    played = [play["variant"] for play in plays]
    spare = (index for index in count() if index >= len(featured) or featured[index] not in played)
    data = [] if trace is None else [_bandwidth(trace)]
    for row, (play, name) in enumerate(zip(plays, shown, strict=True)):
        colour = featured.index(play["variant"]) if play["variant"] in featured else next(spare)
        style: dict[str, Any] = line(colour, name) | {"legendgroup": str(row)}
        every = slice(None, None, -(-len(play["end_s"]) // SESSION_POINTS))
        rungs = {
            "x": rounded([*play["request_s"][every], play["end_s"][-1]]),
            "y": rounded([*play["kbps"][every], play["kbps"][-1]], 1e-3),
            "line": style["line"] | {"shape": "hv"},
        }
        stalled = [(end, length) for end, length in zip(play["end_s"], play["stall_s"], strict=True) if length]
        empty = [(time_s, 0.0) for end, length in stalled for time_s in (end - length, end)]
        levels = sorted([*zip(play["end_s"][every], play["buffer_s"][every], strict=True), *empty])
        buffer = {"x": rounded(at for at, _ in levels), "y": rounded(level for _, level in levels), "yaxis": "y2"}
        stalls = {
            "type": "bar",
            "orientation": "h",
            "base": rounded(end - length for end, length in stalled),
            "x": rounded(length for _, length in stalled),
            "y": [row] * len(stalled),
            "width": 0.3,
            "yaxis": "y3",
            "marker": {"color": style["line"]["color"], "line": {"color": style["line"]["color"], "width": 1}},
        }
        unlisted = {"name": style["name"], "legendgroup": str(row), "showlegend": False}
        data += [style | rungs, style | buffer | unlisted, stalls | unlisted]
    # The stall rows need a trace even where nothing stalls.
    data.append({"x": [0], "y": [0], "yaxis": "y3", "mode": "none", "hoverinfo": "skip", "showlegend": False})
    rows_px = 32 * len(plays) + 8
    split = rows_px / (rows_px + 330)
    top_mbps = max(max(play["kbps"]) for play in plays) / 1000
    end_s = max(play["end_s"][-1] or 0 for play in plays)
    stalls_s = [sum(filter(None, play["stall_s"])) for play in plays]
    stall_rows = [
        f"{short(name)}: stalls {stall_s:,.1f} s{', no CDN' * _is_alone(play)}"
        for name, stall_s, play in zip(shown, stalls_s, plays, strict=True)
    ]
    layout = axes(
        "Time, s",
        "Bitrate, Mbit/s",
        xaxis={"anchor": "y3", "range": [0, end_s]},
        yaxis={"domain": [split + (1 - split) * 0.46, 1], "range": [0, 1.8 * top_mbps], "automargin": False},
        yaxis2={
            "domain": [split + 0.04, split + (1 - split) * 0.4],
            "title": {"text": "Buffer, s"},
            "rangemode": "tozero",
        },
        yaxis3={"domain": [0, split]},
        barmode="overlay",
        height=394 + rows_px,
    )
    return keyed(f"{example}, on {plays[0]['trace'][0]}", data, with_rows(layout, stall_rows, "3"), wide=True)


def _is_alone(play: Play) -> bool:
    return any(play.get("lacks_cdn", ()))


def _bandwidth(trace: pl.DataFrame) -> dict[str, Any]:
    trace = _thinned(trace, SESSION_POINTS, "example")
    return {
        "name": "bandwidth",
        "mode": "lines",
        "x": rounded(trace["time_s"]),
        "y": rounded(trace["kbps"], 1e-3),
        "fill": "tozeroy",
        "fillcolor": "rgba(0,0,0,0.08)",
        "line": {"shape": "hv", "color": "#B8BEC6", "width": 1},
    }


def _thinned(frame: pl.DataFrame, points: int, by: str) -> pl.DataFrame:
    """Neighbouring rows averaged, to leave at most so many points on each curve."""
    step = (pl.int_range(pl.len()) // ((pl.len() + points - 1) // points)).over(by).alias("step")
    return frame.group_by(by, step, maintain_order=True).agg(pl.min("time_s"), pl.exclude("time_s").mean())

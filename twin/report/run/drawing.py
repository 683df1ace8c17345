"""What the figures of a run's report have in common."""

from collections.abc import Callable, Iterable
from typing import Any

import polars as pl

from twin.experiment.judging.metrics import METRICS
from twin.report.page import COLOURS, Figure, Part, label
from twin.report.run.standings import ComparisonGroup, Standings

DASHES = (
    "solid",
    "7px,3px",
    "2px,2px",
    "9px,3px,2px,3px",
    "14px,4px",
    "4px,5px",
    "2px,6px",
    "12px,2px,2px,2px,2px,2px",
)
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x", "star")
LEGEND = {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "traceorder": "normal"}
LONGEST_NAME = 44


def scale(metric: str) -> float:
    return 100.0 if METRICS[metric].is_share else 1.0


def title(metric: str, unit: str = "%") -> str:
    return METRICS[metric].label + f", {unit}" * METRICS[metric].is_share


def short(name: str) -> str:
    """A label that leaves room for the plot."""
    half = LONGEST_NAME // 2
    return label(name if len(name) <= LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}")


def rounded(values: Iterable[float | None], factor: float = 1.0) -> list[float | None]:
    """Few digits keep the file small."""
    return [None if value is None or value != value else float(f"{value * factor:.6g}") for value in values]


def line(index: int, name: str) -> dict[str, Any]:
    style = {"color": COLOURS[index % len(COLOURS)], "dash": DASHES[index % len(DASHES)], "width": 1.8}
    return {"name": short(name), "mode": "lines", "line": style}


def marker(index: int, name: str, remark: str = "") -> dict[str, Any]:
    style = {"color": COLOURS[index], "symbol": SYMBOLS[index], "size": 10}
    return {"name": short(name) + remark, "mode": "markers", "marker": style}


def keyed(caption: str, data: list[dict[str, Any]], layout: dict[str, Any], *, wide: bool = False) -> Figure:
    """A figure with its legend above it, and taller by the legend's rows."""
    names = [trace["name"] for trace in data if trace.get("showlegend", True)]
    across = max(1, (1000 if wide else 460) // (7 * max(map(len, names), default=0) + 45))
    height = layout.get("height", 310) + 20 * -(-len(names) // across)
    return Figure(caption, data, layout | {"legend": LEGEND, "showlegend": True, "height": height}, wide)


def by_condition(
    heading: str, text: str, standings: Standings, draw: Callable[[ComparisonGroup], list[Figure]]
) -> Part | None:
    """Conditions are never mixed in a figure: the reader picks one."""
    views = {group.condition: figures for group in standings.drawn if (figures := draw(group))}
    if not views:
        return None
    if len(standings.drawn) < len(standings.comparison_groups):
        text += f" The first {len(standings.drawn)} of {len(standings.comparison_groups):,} conditions are drawn."
    return Part(
        heading, text, figures=next(iter(views.values())), views=views if len(standings.comparison_groups) > 1 else {}
    )


def featured_columns(frame: pl.DataFrame, standings: Standings, *keys: str) -> dict[Any, dict[str, list[Any]]]:
    """The columns of each featured variant's rows, by the variant and `keys`."""
    names = [entry.name for group in standings.drawn for entry in group.featured]
    grouped = frame.filter(pl.col("variant").is_in(names)).group_by("variant", *keys, maintain_order=True).agg(pl.all())
    return {tuple(row[key] for key in ("variant", *keys)): row for row in grouped.to_dicts()}


def featured_text(standings: Standings) -> str:
    few = all(len(group.featured) == len(group.entries) for group in standings.drawn)
    return "" if few else " Shown are the baseline, the leaders and points along the Pareto front."

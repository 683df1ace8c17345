"""What the figures of a run's report have in common."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import polars as pl

from twin.experiment.judging.metrics import METRICS
from twin.report.page import COLOURS, Figure, Part, short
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


def scale(metric: str) -> float:
    return 100.0 if METRICS[metric].is_share else 1.0


def title(metric: str, unit: str = "%") -> str:
    return METRICS[metric].label + f", {unit}" * METRICS[metric].is_share


def rounded(values: Iterable[float | None], factor: float = 1.0) -> list[float | None]:
    """Few digits keep the file small."""
    return [None if value is None or value != value else float(f"{value * factor:.6g}") for value in values]


def line(index: int, name: str, shape: str = "linear") -> dict[str, Any]:
    style = {"color": COLOURS[index % len(COLOURS)], "dash": DASHES[index % len(DASHES)], "width": 1.8}
    return {"name": short(name), "mode": "lines", "line": style | {"shape": shape}}


def marker(index: int, name: str, remark: str = "") -> dict[str, Any]:
    style = {"color": COLOURS[index], "symbol": SYMBOLS[index], "size": 10}
    return {"name": short(name) + remark, "mode": "markers", "marker": style}


def keyed(caption: str, data: list[dict[str, Any]], layout: dict[str, Any], *, wide: bool = False) -> Figure:
    """A figure with a legend, even of one name."""
    return Figure(caption, data, layout | {"showlegend": True}, wide)


def by_condition(
    heading: str, text: str, standings: Standings, draw: Callable[[ComparisonGroup], list[Figure]]
) -> Part | None:
    """Conditions are never mixed in a figure: the reader picks one."""
    views = {
        group.condition: [replace(figure, context=standings.context(group)) for figure in draw(group)]
        for group in standings.drawn
    }
    if not any(views.values()):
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

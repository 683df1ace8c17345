"""The parts that a report is made of, and the page that holds them."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jinja2

# Okabe and Ito's colours, which colour-blind readers can tell apart
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#CC79A7", "#000000", "#999999")
# What figures have in common. The legend lies above the plot, and the page adds its height.
LAYOUT = {
    "colorway": COLOURS,
    "height": 320,
    "margin": {"t": 16, "r": 16, "b": 48, "l": 56},
    "font": {"family": "system-ui, sans-serif"},
    "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "traceorder": "normal", "maxheight": 2000},
}
ROW_PX = 36  # of `with_rows`
MOST_COLUMNS = 9  # of values: as many as a printed page holds
LONGEST_NAME, LONGEST_LINE = 44, 16  # characters of a label, so that it leaves room for the plot


@dataclass(frozen=True)
class Table:
    headers: list[str]
    rows: list[list[str]]
    name_columns: int = 1  # so many are aligned to the left
    terms: dict[str, str] = field(default_factory=dict)  # what its words mean

    def blocks(self) -> list["Table"]:
        """The table in parts that are narrow enough to print, each with the names."""
        names = self.name_columns
        if not names:
            return [self]
        return [
            Table(headers, rows, self.name_columns)
            for first in range(names, max(len(self.headers), names + 1), MOST_COLUMNS)
            for headers, *rows in [[[*row[:names], *row[first:][:MOST_COLUMNS]] for row in (self.headers, *self.rows)]]
        ]


@dataclass(frozen=True)
class Figure:
    """Plotly's own JSON, written directly: its Python classes take longer to import than a small run."""

    title: str
    data: list[dict[str, Any]]
    layout: dict[str, Any]
    wide: bool = False
    context: str = ""  # its condition and its baseline

    def as_plotly(self) -> Any:
        from plotly import graph_objects

        title = {"text": label(self.title), "subtitle": {"text": label(self.context)}, "x": 0.01}
        height = self.layout.get("height", LAYOUT["height"]) + 140
        own = {"title": title, "height": height, "template": "plotly_white", "colorway": COLOURS}
        return graph_objects.Figure(self.data, self.layout | own)


@dataclass(frozen=True)
class Part:
    heading: str
    text: str = ""
    table: Table | None = None
    figures: list[Figure] = field(default_factory=list)
    views: dict[str, list[Figure]] = field(default_factory=dict)  # by condition; `figures` is the first of them


def label(text: Any) -> str:
    """Plotly reads tags in labels, so users' names are escaped for it too."""
    return str(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def short(name: str) -> str:
    """A label for a legend or a row."""
    half = LONGEST_NAME // 2
    return label(name if len(name) <= LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}")


def wrapped(name: str) -> str:
    """A label for the side of a plot."""
    return "<br>".join(map(label, textwrap.wrap(name, LONGEST_LINE, max_lines=3, placeholder="…")))


def with_rows(layout: dict[str, Any], names: Sequence[str], axis: str = "") -> dict[str, Any]:
    """The layout with rows 0, 1, 2 down a y axis. Each name lies above its row, so the plot keeps the whole width."""
    rows = {"tickvals": list(range(len(names))), "showticklabels": False, "zeroline": False, "fixedrange": True}
    place = {"xref": "paper", "x": 0, "xanchor": "left", "yref": f"y{axis}", "yshift": 14, "showarrow": False}
    return layout | {
        f"yaxis{axis}": layout[f"yaxis{axis}"] | rows | {"range": [len(names) - 0.6, -0.75]},
        "annotations": [place | {"y": row, "text": name} for row, name in enumerate(names)],
    }


def axes(x: str, y: str = "", **layout: Any) -> dict[str, Any]:
    plain = {"automargin": True, "minorloglabels": "complete"}
    return {
        "xaxis": {"title": {"text": x}} | plain | layout.pop("xaxis", {}),
        "yaxis": {"title": {"text": y}} | plain | layout.pop("yaxis", {}),
    } | layout


def render(title: str, answer: list[str], basis: dict[str, str], notes: list[str], parts: list[Part]) -> str:
    plotly = find_spec("plotly")
    assert plotly and plotly.origin
    return _template("page.html").render(
        title=title,
        answer=[text.replace(" %", "\N{NO-BREAK SPACE}%") for text in answer],
        basis=basis,
        notes=notes,
        parts=parts,
        new_terms=_new_terms(parts),
        layout=LAYOUT,
        style=_source("page.css"),
        script=_source("page.js"),
        plotly=(Path(plotly.origin).parent / "package_data" / "plotly.min.js").read_text(encoding="utf-8"),
    )


def render_fragment(answer: list[str], basis: dict[str, str], notes: list[str], part: Part) -> str:
    """A fragment of HTML for a notebook, which brings its own styles."""
    return _template("fragment.html").render(answer=answer, basis=basis, notes=notes, part=part)


def _new_terms(parts: list[Part]) -> list[dict[str, str]]:
    """For each part, the terms that no earlier one explains."""
    known: dict[str, str] = {}
    found = []
    for part in parts:
        found.append(
            {term: text for term, text in (part.table.terms if part.table else {}).items() if term not in known}
        )
        known |= found[-1]
    return found


def _source(name: str) -> str:
    return (files("twin.report") / name).read_text(encoding="utf-8")


@cache
def _template(name: str) -> jinja2.Template:
    pages = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return pages.from_string(_source(name))

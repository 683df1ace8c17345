"""The parts that a report is made of, and the page that holds them."""

from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jinja2

# Okabe and Ito's colours, which colour-blind readers can tell apart
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#CC79A7", "#000000", "#999999")


@dataclass(frozen=True)
class Table:
    headers: list[str]
    rows: list[list[str]]
    name_columns: int = 1  # so many are aligned to the left


@dataclass(frozen=True)
class Figure:
    """Plotly's own JSON, written directly: its Python classes take longer to import than a small run."""

    title: str
    data: list[dict[str, Any]]
    layout: dict[str, Any]
    wide: bool = False

    def as_plotly(self) -> Any:
        from plotly import graph_objects

        title = {"text": label(self.title), "yref": "container", "y": 0.97}
        return graph_objects.Figure(self.data, self.layout | {"title": title, "template": "plotly_white"})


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
        answer=answer,
        basis=basis,
        notes=notes,
        parts=parts,
        colours=COLOURS,
        plotly=(Path(plotly.origin).parent / "package_data" / "plotly.min.js").read_text(encoding="utf-8"),
    )


def render_fragment(answer: list[str], basis: dict[str, str], notes: list[str], part: Part) -> str:
    """A fragment of HTML for a notebook, which brings its own styles."""
    return _template("fragment.html").render(answer=answer, basis=basis, notes=notes, part=part)


@cache
def _template(name: str) -> jinja2.Template:
    pages = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return pages.from_string((files("twin.report") / name).read_text(encoding="utf-8"))

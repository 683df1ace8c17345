"""A backtest's table and report, for any frame with `model`, `default` and scores."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from twin.report.page import COLOURS, ROW_PX, Figure, Part, Table, axes, label, render, short, with_rows

CLEAR_LEAD = 0.1
MEANINGS = {
    "mae": "the mean size of an error",
    "rmse": "the root of the mean squared error, in which large errors count for more",
    "wape": "all the errors together, as a share of all the views",
    "median_ape": "the median video's error, as a share of its views",
    "coverage": "the share of outcomes that fell within the 80 % intervals",
    "gain": "how much knowing the viewer lowers the error",
    "precision": "the share of the titles called hot that were hot",
    "recall": "the share of the hot titles that were called hot",
    "f1": "the harmonic mean of precision and recall",
    "average_precision": "how well hot titles are ranked first, where 1 is perfect",
}
PERCENTAGES = ("gain", "mae_reduction")  # columns that hold fractions, and are shown as signed percentages


def scores_table(rows: pl.DataFrame) -> Table:
    """The scores as text, with a column's `_low` and `_high` shown beside it."""
    ends = {f"{name}_{end}" for name in rows.columns for end in ("low", "high")}
    shown = [name for name in rows.columns if name not in {"model", "default", *ends}]

    def cell(row: dict[str, Any], name: str) -> str:
        value, low, high = (_number(row.get(name + end), name in PERCENTAGES) for end in ("", "_low", "_high"))
        return f"{value} ({low} to {high})" if low and high else value

    def header(name: str) -> str:
        text = f"{name}, %" if name in PERCENTAGES else name
        return f"{text} (95 % interval)" if f"{name}_low" in rows else text

    return Table(
        ["model", *(header(name).replace("_", " ") for name in shown)],
        [[model_label(row["model"], row["default"]), *(cell(row, name) for name in shown)] for row in rows.to_dicts()],
        terms={name.replace("_", " "): MEANINGS[name] for name in shown if name in MEANINGS},
    )


def backtest_report(
    title: str,
    rows: pl.DataFrame,
    charted: dict[str, str],
    *,
    answer: list[str],
    basis: dict[str, str],
    notes: list[str],
) -> str:
    """`charted` gives the columns to draw, each with its caption."""
    names = [model_label(*row) for row in rows.select("model", "default").rows()]
    figures = [bar_chart(caption, names, rows[name], rows["default"], label(name)) for name, caption in charted.items()]
    return render(title, answer, basis, notes, [Part("Scores", "", scores_table(rows), figures)])


def model_advice(errors: Mapping[str, float], default: str) -> str:
    """Which model to use. A backtest is one sample, so a small lead is no reason to leave the default."""
    best = min(errors, key=errors.__getitem__)
    if errors[best] >= (1 - CLEAR_LEAD) * errors[default]:
        return f"Keep the default model: no other has {100 * CLEAR_LEAD:.0f} % less error on this data."
    lead = 100 - 100 * errors[best] / errors[default]
    return f"Consider {best}: on this data it has {lead:.0f} % less error than the default."


def model_label(name: str, is_default: bool) -> str:
    return f"{name} (default)" if is_default else name


def bar_chart(
    title: str, names: list[str], values: pl.Series, highlighted: Iterable[bool], axis: str, **layout: Any
) -> Figure:
    """Horizontal bars from the top down. They are placed by number, since names may repeat."""
    places, colours = list(range(len(names))), [COLOURS[0] if each else COLOURS[-1] for each in highlighted]
    bars = {"type": "bar", "orientation": "h", "x": values.to_list(), "y": places, "marker": {"color": colours}}
    layout = with_rows(axes(axis, height=80 + ROW_PX * len(names), **layout), list(map(short, names)))
    return Figure(title, [bars | {"width": 0.3}], layout)


def _number(value: Any, percentage: bool) -> str:
    if isinstance(value, float):
        return f"{100 * value:+.1f}" if percentage else f"{value:,.{4 if abs(value) < 10 else 1}f}"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)

"""A backtest's table and report, for any frame with `model`, `default` and scores."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from twin.report.page import COLOURS, Figure, Part, Table, axes, label, render


def scores_table(rows: pl.DataFrame, percentages: Sequence[str] = ()) -> Table:
    """A column's `_low` and `_high` are shown beside it."""
    ends = {f"{name}_{end}" for name in rows.columns for end in ("low", "high")}
    shown = [name for name in rows.columns if name not in {"model", "default", *ends}]

    def cell(row: dict[str, Any], name: str) -> str:
        value, low, high = (_number(row.get(name + end), name in percentages) for end in ("", "_low", "_high"))
        return f"{value} ({low} to {high})" if low and high else value

    headers = [name + ", %" * (name in percentages) + " (95 % interval)" * (f"{name}_low" in rows) for name in shown]
    return Table(
        ["model", *(header.replace("_", " ") for header in headers)],
        [[_name(row), *(cell(row, name) for name in shown)] for row in rows.to_dicts()],
    )


def backtest_report(
    title: str,
    rows: pl.DataFrame,
    charted: dict[str, str],
    *,
    answer: list[str],
    basis: dict[str, str],
    notes: list[str],
    percentages: Sequence[str] = (),
) -> str:
    """`charted` gives the columns to draw, each with its caption."""
    names = [label(_name(row)) for row in rows.to_dicts()]
    places = list(range(len(rows)))  # a sweep repeats its models' names
    colours = [COLOURS[0] if default else COLOURS[-1] for default in rows["default"]]
    bars = {"type": "bar", "orientation": "h", "y": places, "marker": {"color": colours}}
    models = {"tickvals": places, "ticktext": names, "autorange": "reversed"}
    figures = [
        Figure(caption, [bars | {"x": rows[name].to_list()}], axes(label(name), yaxis=models))
        for name, caption in charted.items()
    ]
    return render(title, answer, basis, notes, [Part("Scores", "", scores_table(rows, percentages), figures)])


def _name(row: dict[str, Any]) -> str:
    return f"{row['model']}{' (default)' * bool(row['default'])}"


def _number(value: Any, percentage: bool) -> str:
    if isinstance(value, float):
        return f"{100 * value:+.1f}" if percentage else f"{value:,.{4 if abs(value) < 10 else 1}f}"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)

"""The report of a tuning."""

from typing import Any

import polars as pl

from twin.experiment.judging.metrics import METRICS
from twin.report.page import COLOURS, Figure, Part, axes, label, render
from twin.report.run.drawing import scale, title
from twin.tuning.result import Tuning
from twin.tuning.tables import confirmation_table, settings_table

MARKS = {"feasible": (COLOURS[0], "circle"), "infeasible": (COLOURS[-1], "x"), "picked": (COLOURS[1], "star")}


def search_part(tuning: Tuning, heading: str = "The search") -> Part:
    first = tuning.objectives[0]
    others = [name for name in dict.fromkeys([*tuning.objectives, *tuning.constrained]) if name != first]
    return Part(
        heading,
        "Every trial, on the traces and the seed that the search saw. The best of many looks better than it is.",
        figures=[_scatter(tuning, across, first) for across in (*others, "trial", *tuning.untuned)],
    )


def tuning_report(tuning: Tuning) -> str:
    searched = search_part(tuning)
    confirmed = [
        Part("Settings", table=settings_table(tuning)),
        Part(
            "Confirmation",
            "Paired with the untuned scenario, on sessions that the search did not see. Shares differ in points.",
            confirmation_table(tuning),
        ),
    ]
    parts = [*confirmed, searched] if tuning.values else [searched]
    return render(f"Tuning {tuning.name}", tuning.answer, tuning.basis, tuning.notes, parts)


def _scatter(tuning: Tuning, across: str, up: str) -> Figure:
    is_picked = pl.col("trial").is_in(list(tuning.values))
    trials = tuning.trials.with_columns(state=pl.when(is_picked).then(pl.lit("picked")).otherwise("state"))
    data = []
    for state, (colour, symbol) in MARKS.items():
        rows = trials.filter(pl.col("state") == state, pl.col(across).is_not_null())
        x, y, numbers = _points(rows[across]), _points(rows[up]), rows["trial"].to_list()
        if across == "video.ladder_kbps":  # a mark for each rung
            ladders = [[float(kbps) for kbps in text.strip("[]").split(",")] for text in rows[across]]
            x = [kbps for ladder in ladders for kbps in ladder]
            y, numbers = (
                [each for each, rungs in zip(own, ladders, strict=True) for _ in rungs] for own in (y, numbers)
            )
        marker = {"color": colour, "symbol": symbol, "size": 13 if state == "picked" else 7}
        names = [f"trial {number}" for number in numbers]
        data.append({"name": state, "mode": "markers", "x": x, "y": y, "text": names, "marker": marker})
    return Figure(f"{METRICS[up].label} by {across}", data, axes(_title(across), _title(up), showlegend=True))


def _points(column: pl.Series) -> list[Any]:
    if column.dtype == pl.String:
        return list(map(label, column))
    return (column * scale(column.name) if column.name in METRICS else column).to_list()


def _title(name: str) -> str:
    return title(name) if name in METRICS else label(name)

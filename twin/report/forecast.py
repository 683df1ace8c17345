"""A forecast's CSV, plot and folder, for uploads, views and releases alike."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from simulator.errors import TwinError
from twin.folders import writing
from twin.report.page import COLOURS, Figure, axes, label
from twin.spreadsheets import spreadsheet_safe

FORECAST_FILE = "forecast.csv"
BAND_COLOUR = "rgba(0, 114, 178, 0.2)"
Points = Sequence[Any]


def forecast_folder(kind: str, out: str | Path | None = None, *, replace: bool = False) -> Path:
    """Where a forecast goes. Call it before the work, so that a refusal costs nothing.

    Without `out` it is results/KIND-forecast, numbered if that is taken, so no earlier result is lost.
    """
    if out is None:
        folder, number = Path("results") / f"{kind}-forecast", 1
        while folder.exists() and not (replace and (folder / FORECAST_FILE).is_file()):
            number += 1
            folder = folder.with_name(f"{kind}-forecast-{number}")
        return folder
    folder = Path(out)
    if (folder / FORECAST_FILE).is_file():
        if not replace:
            raise TwinError(f"{folder} already holds a forecast. Name another folder, or add --replace.")
    elif folder.is_file() or (folder / "report.html").exists():
        raise TwinError(f"{folder} exists and holds something other than a forecast. Name a new or empty folder.")
    return folder


def forecast_figure(
    title: str,
    history: tuple[Points, Points],
    forecast: tuple[Points, Points],
    interval: tuple[Points, Points] | None = None,
    *,
    x: str = "day",
    y: str = "",
    interval_name: str = "80 % interval",
) -> Figure:
    """`history` and `forecast` are (times, values), and `interval` is (lows, highs), as lists. None is a gap."""

    def line(times: Points, values: Points, **style: Any) -> dict[str, Any]:
        moments = [time if isinstance(time, int | float) else label(time) for time in times]
        return {
            "type": "scatter",
            "mode": "lines" if len(times) > 1 else "markers",
            "x": moments,
            "y": [*values],
        } | style

    lines = [line(*history, name="history", line={"color": COLOURS[-2]})]
    if interval is not None:
        low, high = (line(forecast[0], edge, name=interval_name, line={"width": 0}) for edge in interval)
        lines += [low | {"showlegend": False}, high | {"fill": "tonexty", "fillcolor": BAND_COLOUR}]
    lines.append(line(*forecast, name="forecast", line={"color": COLOURS[0]}))
    return Figure(title, lines, axes(label(x), label(y), yaxis={"rangemode": "tozero"}))


def save_forecast(folder: Path, rows: pl.DataFrame, report: str) -> None:
    """`report` is a page from `page.render`, with `forecast_figure`s in its parts."""
    with writing(folder) as scratch:
        spreadsheet_safe(rows).write_csv(scratch / FORECAST_FILE)
        (scratch / "report.html").write_text(report, encoding="utf-8")

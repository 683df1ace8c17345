"""A forecast's plot, for uploads and views alike."""

from collections.abc import Sequence
from typing import Any

from twin.report.page import COLOURS, Figure, axes, label

BAND_COLOUR = "rgba(0, 114, 178, 0.2)"
Points = Sequence[Any]


def forecast_figure(
    title: str,
    history: tuple[Points, Points],
    forecast: tuple[Points, Points],
    interval: tuple[Points, Points],
    *,
    x: str,
    y: str,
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

    low, high = (line(forecast[0], edge, name="80 % interval", line={"width": 0}) for edge in interval)
    lines = [
        line(*history, name="history", line={"color": COLOURS[-2]}),
        low | {"showlegend": False},
        high | {"fill": "tonexty", "fillcolor": BAND_COLOUR},
        line(*forecast, name="forecast", line={"color": COLOURS[0]}),
    ]
    return Figure(title, lines, axes(label(x), label(y), yaxis={"rangemode": "tozero"}))

"""Series that can be told apart without seeing colour."""

from collections.abc import Iterable
from typing import Any

from twin.report.page import COLOURS

Trace = dict[str, Any]
DASHES = ("solid", "dash", "dot", "dashdot", "longdash")  # five against eight colours, so no pair returns before 40
PATTERNS = ("", "/", ".", "x", "-")
SYMBOL_COUNT = 19  # plotly numbers its symbols, and these first ones are filled


def told_apart(traces: Iterable[Trace]) -> list[Trace]:
    """Gives each trace a colour, and also its own symbol and dashes or, if it is of bars, its own pattern."""
    styled = []
    for index, trace in enumerate(traces):
        colour, turn = {"color": COLOURS[index % len(COLOURS)]}, index % len(DASHES)
        style: Trace = {"marker": colour | {"symbol": index % SYMBOL_COUNT}, "line": colour | {"dash": DASHES[turn]}}
        if trace.get("type") == "bar":
            style = {"marker": colour | {"pattern": {"shape": PATTERNS[turn]}}}
        styled.append(trace | {part: trace.get(part, {}) | keys for part, keys in style.items()})
    return styled

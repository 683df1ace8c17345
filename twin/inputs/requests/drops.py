"""Only successful GETs are replayed. The rest of a server's log is counted."""

from collections import Counter
from collections.abc import Mapping

import polars as pl

from twin.inputs.notes import counted

NOT_GET, NOT_SUCCESS = "requests other than GET", "responses other than 200 or 206"
NO_BODY = "responses without a body"
UNRANGED = "206 responses that log no range, taken as one object a URL"
SUCCESSES = ["200", "206"]


class Drops:
    """Leaves rows out, and counts each under the first reason that fits it."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def kept(self, rows: pl.DataFrame, reasons: Mapping[str, pl.Expr]) -> pl.DataFrame:
        for what, is_dropped in reasons.items():
            before, rows = len(rows), rows.filter(~is_dropped)
            self._counts[what] += before - len(rows)
        return rows

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(note for what, count in self._counts.items() for note in counted(f"{what} left out", count))

"""What tuning returns."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl


@dataclass(repr=False)
class Tuning:
    name: str
    objectives: list[str]
    constrained: list[str]  # metrics
    answer: list[str]
    notes: list[str]
    basis: dict[str, str]
    trials: pl.DataFrame  # as the search saw them
    confirmation: pl.DataFrame  # a row for each finalist and metric, on what the search did not see
    untuned: dict[str, Any]  # the value of each tuned key
    values: dict[int, dict[str, Any]]  # the same for the winner, or each point of the front, by trial
    scenarios: dict[int, dict[str, Any]]  # of those, ready to run
    winner: int | None  # of those that held up, the best on the first objective in the search
    traces: dict[str, list[str]]  # `searched` and `confirmed`
    cost: str = ""  # that metric's unit and prices
    folder: Path | None = None

    @property
    def scenario(self) -> dict[str, Any] | None:
        """The winning scenario, if one held up."""
        return None if self.winner is None else self.scenarios[self.winner]

    def __repr__(self) -> str:
        return "\n".join([f"<Tuning of {self.name}: {len(self.trials)} trials>", *self.answer])


def shown(value: Any) -> str:
    """A key's value, as it would be written in a scenario."""
    if isinstance(value, list):
        return f"[{', '.join(map(shown, value))}]"
    if isinstance(value, float):
        return f"{value:.12g}"
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, default=str)

"""What training returns, and its folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from twin.experiment.scenario.source import dump_yaml
from twin.experiment.world.weights import RULE_FILE
from twin.saved.folders import Destination, Kind
from twin.tuning.result import Tuning

SCENARIO = "scenario.yaml"
FILES = (RULE_FILE, SCENARIO, "confirmation.csv", "learning.csv", "trials.csv", "report.html")
RULE = Kind("rule", FILES, "the folder of a trained rule")


@dataclass(repr=False)
class Training:
    name: str
    outcome: str  # as in a tuning
    answer: list[str]
    notes: list[str]
    basis: dict[str, str]
    confirmation: pl.DataFrame  # the learned rule against each baseline, on what training did not see
    learning: pl.DataFrame  # the metrics as it went on
    tuning: Tuning  # of the built-in rules
    weights: dict[str, Any]
    scenario: dict[str, Any]  # that plays the rule, from its own folder
    cost: str  # that metric's unit and prices, in the confirmation
    folder: Path | None = None

    def __repr__(self) -> str:
        return "\n".join([f"<Training for {self.name}>", *self.answer])


def save(training: Training, destination: Destination, report: str) -> None:
    about = {key: getattr(training, key) for key in ("name", "outcome", "answer", "notes", "basis")}
    heading = f"# The learned rule. On sessions that training did not see: {training.outcome}.\n"
    contents = (
        about | {"traces": training.tuning.traces, "weights": training.weights},
        heading + dump_yaml(training.scenario),
        training.confirmation,
        training.learning,
        training.tuning.trials,
        report,
    )
    destination.save(dict(zip(FILES, contents, strict=True)))
    training.folder = destination.folder

"""A tuning as tables of text, for the terminal and the report."""

from typing import TypeAlias

from twin.experiment.judging.answer import change, number
from twin.experiment.judging.metrics import METRICS
from twin.tuning.result import Tuning, shown

Cells: TypeAlias = tuple[list[str], list[list[str]]]  # headers, and rows


def settings_table(tuning: Tuning) -> Cells:
    if len(tuning.values) == 1:
        [(trial, values)] = tuning.values.items()
        rows = [[key, shown(value), shown(values.get(key))] for key, value in tuning.untuned.items()]
        return ["Key", "Untuned", f"Trial {trial}"], rows
    outcomes = dict(tuning.confirmation.select("trial", "outcome").rows())
    return ["Trial", *tuning.untuned, "Outcome"], [
        [str(trial), *(shown(values.get(key)) for key in tuning.untuned), outcomes.get(trial, "")]
        for trial, values in [("untuned", tuning.untuned), *tuning.values.items()]
    ]


def confirmation_table(tuning: Tuning) -> Cells:
    """Every metric of one winner; of a front, those that were asked for."""
    asked = [*tuning.objectives, *tuning.constrained]
    rows = [
        [
            str(row["trial"]),
            METRICS[name].label,
            number(name, row["untuned"]),
            number(name, row["tuned"]),
            change(row),
            row["verdict"],
            number(name, row["search_difference"], change=True),
        ]
        for row in tuning.confirmation.to_dicts()
        if (name := row["metric"]) in asked or len(tuning.values) == 1
    ]
    return ["Trial", "Metric", "Untuned", "Tuned", "Difference (95 %)", "Verdict", "In the search"], rows

"""A tuning as tables of text, for the terminal and the report."""

import polars as pl

from twin.experiment.judging.metrics import METRICS
from twin.experiment.judging.wording import change, number, terms
from twin.report.page import Table
from twin.tuning.result import Tuning, shown


def settings_table(tuning: Tuning) -> Table:
    if len(tuning.values) == 1:
        [(trial, values)] = tuning.values.items()
        rows = [[key, shown(value), shown(values.get(key))] for key, value in tuning.untuned.items()]
        return Table(["Key", "Untuned", f"Trial {trial}"], rows)
    outcomes = dict(tuning.confirmation.select("trial", "outcome").rows())
    rows = [
        [str(trial), *(shown(values.get(key)) for key in tuning.untuned), outcomes.get(trial, "")]
        for trial, values in [("untuned", tuning.untuned), *tuning.values.items()]
    ]
    return Table(["Trial", *tuning.untuned, "Outcome"], rows)


def confirmation_table(tuning: Tuning) -> Table:
    """Every metric of one winner; of a front, those that were asked for."""
    asked = [*tuning.objectives, *tuning.constrained]
    found = (
        tuning.confirmation if len(tuning.values) == 1 else tuning.confirmation.filter(pl.col("metric").is_in(asked))
    )
    rows = [
        [
            str(row["trial"]),
            METRICS[name := row["metric"]].label,
            number(name, row["untuned"]),
            number(name, row["tuned"]),
            change(row),
            row["verdict"],
            number(name, row["search_difference"], change=True),
        ]
        for row in found.to_dicts()
    ]
    headers = ["Trial", "Metric", "Untuned", "Tuned", "Difference (95 %)", "Verdict", "In the search"]
    searched = {"In the search": "the difference on the search's own traces, which flatters the trial that it picked"}
    return Table(headers, rows, 2, terms(found["metric"], found["verdict"], tuning.cost) | searched)

"""A training as a table of text, and as a report."""

from twin.experiment.judging.metrics import METRICS
from twin.experiment.judging.wording import change, number, terms
from twin.report.page import COLOURS, Figure, Part, Table, axes, render
from twin.report.run.drawing import scale, title
from twin.training.result import Training
from twin.tuning.report import search_part


def confirmation_table(training: Training) -> Table:
    """Every metric, against the best tuned rule if the search found one."""
    rows = training.confirmation.to_dicts()
    baseline = rows[-1]["baseline"]
    cells = [
        [
            METRICS[row["metric"]].label,
            *(number(row["metric"], row[side]) for side in ("baseline_value", "learned")),
            change(row),
            row["verdict"],
        ]
        for row in rows
        if row["baseline"] == baseline
    ]
    meanings = terms((row["metric"] for row in rows), (row[-1] for row in cells), training.cost)
    return Table(["Metric", baseline.capitalize(), "Learned", "Difference (95 %)", "Verdict"], cells, terms=meanings)


def training_report(training: Training) -> str:
    parts = [
        Part(
            "Confirmation",
            "The rules meet the same sessions, which neither training nor tuning saw. Shares differ in points.",
            confirmation_table(training),
        ),
        Part(
            "Learning",
            "The rule as it learned, on a fixed set of training sessions. A curve that still rises asks for more time.",
            figures=[_curve(training, name) for name in training.learning.columns if name in METRICS],
        ),
        search_part(training.tuning, "The built-in rules"),
    ]
    return render(f"A rule for {training.name}", training.answer, training.basis, training.notes, parts)


def _curve(training: Training, metric: str) -> Figure:
    lines = {"learned": metric, "the scenario's own rule": f"untuned_{metric}"}
    data = [
        {
            "name": name,
            "mode": "lines",
            "x": training.learning["cpu_s"].to_list(),
            "y": (training.learning[column] * scale(metric)).to_list(),
            "line": {"color": colour},
        }
        for (name, column), colour in zip(lines.items(), COLOURS, strict=False)
    ]
    return Figure(f"{METRICS[metric].label} in training", data, axes("CPU time, s", title(metric), showlegend=True))

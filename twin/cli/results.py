"""A run's result in the terminal."""

from twin.cli.output import Cell, print_table, say
from twin.experiment.answer import change, number
from twin.experiment.metrics import METRICS
from twin.experiment.result import Result

STYLES = {"better": "bold green", "worse": "bold red", "trade-off": "yellow", "tie": "", "unknown": "dim"}
DETAILS = ("startup_s", "stall_ratio", "mean_bitrate_kbps", "switches_per_minute", "qoe_lin")
EXTRAS = ("seek_wait_s", "vmaf", "latency_s", "fairness", "byte_hit_ratio")


def _foldable(name: str) -> str:
    return name if len(name) <= 24 else name.replace("/", " / ")


def print_result(result: Result) -> None:
    summary = result.summary.to_dicts()
    shown = [name for name in (*DETAILS, *EXTRAS) if name in result.summary.columns]
    print_table(
        ["Variant", *(METRICS[name].label.replace(" ", "\n", 1) for name in shown)],
        ([_foldable(row["variant"]), *(number(name, row[name]) for name in shown)] for row in summary),
    )
    compared = {(row["variant"], row["metric"]): row for row in result.comparison.to_dicts()}
    baselines = set(result.comparison["baseline"])
    for metric in result.about["headline"]:
        rows: list[list[Cell]] = []
        for row in summary:
            found = compared.get((row["variant"], metric))
            against: list[Cell] = ["", "", "baseline" * (row["variant"] in baselines)]
            if found:
                against = [change(found), _foldable(found["baseline"]), (found["verdict"], STYLES[found["verdict"]])]
            rows.append([_foldable(row["variant"]), number(metric, row[metric]), *against])
        difference = f"Difference{', points' * METRICS[metric].is_share} (95 %)"
        if baselines:
            print_table(
                ["Variant", METRICS[metric].label, difference, "Against", "Verdict"],
                rows,
                text_columns=(0, 3, 4),
            )
    for sentence in result.answer:
        say(sentence)
    say("Rests on: " + "; ".join(f"{name}, {basis}" for name, basis in result.about["basis"].items()) + ".")

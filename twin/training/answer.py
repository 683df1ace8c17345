"""What became of a learned rule on sessions that training did not see."""

import polars as pl

from twin.experiment.judging.wording import Change
from twin.experiment.results.result import Result
from twin.tuning.candidates import UNTUNED
from twin.tuning.confirm import BREAKS, HOLDS, NOT_CONFIRMED, TRADE_OFF, limit_sentences
from twin.tuning.goal import Goal, readings

LEARNED, TUNED = "learned", "tuned"


def confirmation_of(result: Result) -> pl.DataFrame:
    """A row for each baseline and metric."""
    values = {row["variant"]: row for row in result.summary.to_dicts()}
    rows = result.comparison.filter(variant=LEARNED)
    theirs = [values[baseline][metric] for baseline, metric in rows["baseline", "metric"].rows()]
    return rows.select(
        "baseline",
        "metric",
        pl.Series("baseline_value", theirs, pl.Float64),
        pl.Series("learned", [values[LEARNED][metric] for metric in rows["metric"]], pl.Float64),
        *("difference", "low", "high", "verdict", "reason"),
    )


def judge(goal: Goal, result: Result, rival: str, unseen: str) -> tuple[str, list[str]]:
    """The outcome, and the answer. The rule must beat each baseline that is itself within the limits."""
    name, found = goal.objectives[0], readings(result)
    rows = {row["baseline"]: row for row in result.comparison.filter(variant=LEARNED, metric=name).to_dicts()}
    verdicts = {row["verdict"] for baseline, row in rows.items() if not goal.broken(found[baseline])}
    saves = all(row["difference"] < 0 for row in rows.values())
    if goal.broken(found[LEARNED]):
        outcome, opening = BREAKS, f"Do not use the learned rule: it breaks a constraint on {unseen}."
    elif verdicts <= {"better"}:
        outcome, opening = HOLDS, f"Use the learned rule. On {unseen} it beats every built-in rule that was tried."
        if any(row["verdict"] != "better" for row in rows.values()):
            opening = f"Use the learned rule. On {unseen}, no built-in rule that meets the constraints does as well."
    elif verdicts <= {"better", "trade-off"} and saves:
        outcome = TRADE_OFF
        opening = f"The learned rule saves traffic on {unseen}, at the price of engagement or picture quality."
    else:
        outcome = NOT_CONFIRMED
        opening = f"Keep a built-in rule: on {unseen}, the learned one is not shown to beat the best of them."
    named = {TUNED: f"the best tuned rule ({rival})", UNTUNED: "the scenario's own rule"}
    measured = []
    for baseline in (each for each in named if each in rows):
        own = {row["metric"]: row for row in result.comparison.filter(variant=LEARNED, baseline=baseline).to_dicts()}
        change = Change(own, found[baseline].own, result.about["cost"]["unit"])
        measured.append(change.told([name], f"Against {named[baseline]}"))
    reasons = dict.fromkeys(f"That cannot be judged, as {row['reason']}." for row in rows.values() if row["reason"])
    return outcome, [opening, *measured, *reasons, *limit_sentences(goal, found[LEARNED])]

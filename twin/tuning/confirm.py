"""What became of the search's picks on sessions that it did not see."""

from dataclasses import dataclass

from twin.experiment.judging.answer import change, number
from twin.experiment.judging.metrics import METRICS
from twin.tuning.goal import Goal, Reading
from twin.tuning.search import Attempt

HOLDS, TRADE_OFF, NOT_CONFIRMED, BREAKS = "holds", "trade-off", "not confirmed", "breaks a constraint"
VERDICTS = {"tie": "it ties with", "worse": "it is worse than", "trade-off": "it costs more than"}


@dataclass(frozen=True)
class Finalist:
    attempt: Attempt
    searched: Reading
    confirmed: Reading
    outcome: str

    @property
    def stands(self) -> bool:
        return self.outcome in (HOLDS, TRADE_OFF)


def judge(goal: Goal, attempt: Attempt, confirmed: Reading) -> Finalist:
    assert attempt.reading
    rows = [confirmed.against[name] for name in goal.objectives]
    if goal.broken(confirmed):
        outcome = BREAKS
    elif any(row["verdict"] == "better" for row in rows) or _mends(goal, confirmed):
        outcome = HOLDS
    else:
        outcome = (
            TRADE_OFF if any(row["verdict"] == "trade-off" and row["difference"] < 0 for row in rows) else NOT_CONFIRMED
        )
    return Finalist(attempt, attempt.reading, confirmed, outcome)


def _mends(goal: Goal, reading: Reading) -> bool:
    """Where the untuned scenario breaks a limit, meeting it is the gain."""
    return bool(goal.broken(Reading(reading.untuned, reading.untuned, {})))


def answer(goal: Goal, attempts: list[Attempt], finalists: list[Finalist], unseen: str) -> list[str]:
    if not finalists:
        if any(each.reading and not goal.broken(each.reading) for each in attempts):
            return ["No trial beat the untuned scenario within the constraints. Keep it, or widen the ranges."]
        return ["No trial met the constraints. Loosen them, widen the ranges or add trials."]
    if len(goal.objectives) == 1:
        return _of_winner(goal, finalists[0], unseen)
    standing, breaking = sum(each.stands for each in finalists), sum(each.outcome == BREAKS for each in finalists)
    return [
        f"Points on the search's front: {len(finalists)}. Holding up on {unseen}: {standing}. "
        f"Breaking a constraint there: {breaking}. Not shown to beat the untuned scenario on any objective: "
        f"{len(finalists) - standing - breaking}."
    ]


def _of_winner(goal: Goal, winner: Finalist, unseen: str) -> list[str]:
    name, reading = goal.objectives[0], winner.confirmed
    row, points = reading.against[name], " points" * METRICS[name].is_share
    shortfall = VERDICTS.get(row["verdict"], "it is not shown to beat")
    opening = {
        HOLDS: f"The winner holds up on {unseen}.",
        TRADE_OFF: f"The winner holds up on {unseen}, as a trade-off: it has less engagement or a poorer picture.",
        NOT_CONFIRMED: f"The winner does not hold up on {unseen}: {shortfall} the untuned scenario.",
        BREAKS: f"The winner does not hold up on {unseen}: it breaks a constraint there.",
    }
    sentences = [
        opening[winner.outcome],
        f"{METRICS[name].label}: {number(name, reading.own[name])}, {change(row)}{points} against the untuned "
        "scenario. The search's own, optimistic figure was "
        f"{number(name, winner.searched.against[name]['difference'], change=True)}.",
    ]
    return sentences + limit_sentences(goal, reading)


def limit_sentences(goal: Goal, reading: Reading) -> list[str]:
    sentences = []
    for limit in goal.limits:
        state = (
            "Broken" if limit.excess(reading) > 0 else "Met, within noise" if limit.excess(reading, 1) > 0 else "Met"
        )
        own, untuned = (number(limit.metric, side[limit.metric]) for side in (reading.own, reading.untuned))
        sentences.append(f"{state}: {limit} ({own}; untuned, {untuned}).")
    if _mends(goal, reading):
        sentences.append("The untuned scenario breaks a constraint, so a winner need only meet them all.")
    return sentences

"""What became of the search's picks on sessions that it did not see."""

from collections.abc import Mapping
from dataclasses import dataclass

from twin.experiment.judging.wording import Change, number
from twin.tuning.goal import Goal, Reading
from twin.tuning.ranges import Range, end_of
from twin.tuning.result import shown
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


def answer(
    goal: Goal,
    attempts: list[Attempt],
    finalists: list[Finalist],
    unseen: str,
    ranges: Mapping[str, Range],
    cost_unit: str,
) -> list[str]:
    if not finalists:
        if any(each.reading and not goal.broken(each.reading) for each in attempts):
            return ["Keep your settings. No trial beat them within the constraints, though wider ranges may."]
        return ["No trial met the constraints. Loosen them, widen the ranges or add trials."]
    standing = [each for each in finalists if each.stands]
    told = _of_winner(goal, [*standing, *finalists][0], unseen, ranges, cost_unit)
    if len(goal.objectives) == 1:
        return told
    breaking = sum(each.outcome == BREAKS for each in finalists)
    return [
        *told,
        f"Those settings are one of {len(finalists)} that trade the objectives against each other. On {unseen}, "
        f"{len(standing)} hold up, {breaking} break a constraint, and {len(finalists) - len(standing) - breaking} are "
        "not shown to beat your settings.",
    ]


def _of_winner(goal: Goal, winner: Finalist, unseen: str, ranges: Mapping[str, Range], cost_unit: str) -> list[str]:
    name, reading, values = goal.objectives[0], winner.confirmed, winner.attempt.values
    shortfall = VERDICTS.get(reading.against[name]["verdict"], "it is not shown to beat")
    settings = ", ".join(f"{key}: {shown(value)}" for key, value in values.items())
    keep = f"Keep your settings. The best trial ({settings}) does not hold up on {unseen}"
    opening = {
        HOLDS: f"Set {settings}. That holds up on {unseen}.",
        TRADE_OFF: f"Set {settings}, if you accept less viewing or a poorer picture. That holds up on {unseen}.",
        NOT_CONFIRMED: f"{keep}: {shortfall} them.",
        BREAKS: f"{keep}: it breaks a constraint.",
    }
    change = Change(reading.against, reading.untuned, cost_unit)
    edges = [
        f"{key} is at the {end} end of its range, so a wider range may do better."
        for key, value in values.items()
        if (end := end_of(ranges[key], value))
    ]
    told = change.told(goal.objectives, "Against your present settings")
    return [f"{opening[winner.outcome]} {told}", *edges, *limit_sentences(goal, reading)]


def limit_sentences(goal: Goal, reading: Reading) -> list[str]:
    sentences = []
    for limit in goal.limits:
        is_narrow = limit.excess(reading, 1) > 0
        state = "broken" if limit.excess(reading) > 0 else "met, though within noise" if is_narrow else "met"
        own, untuned = (number(limit.metric, side[limit.metric]) for side in (reading.own, reading.untuned))
        sentences.append(f"The constraint of {limit} is {state}: it is {own}, against {untuned} untuned.")
    if _mends(goal, reading):
        sentences.append("The untuned scenario breaks a constraint, so a winner need only meet them all.")
    return sentences

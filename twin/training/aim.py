"""A goal as training pursues it: in metrics of single sessions, since it plays them without a CDN."""

from collections.abc import Callable
from typing import Any

from twin.experiment.judging.metrics import FAILED, METRICS, OF_CDN, STARTUP_P95
from twin.experiment.world.setup import Setup
from twin.section import KeyedError
from twin.tuning.goal import Goal, Limit

TRAFFIC = "delivered_gb"
# For a metric that is no mean over independent sessions, one that a rule moves in the same direction
STAND_INS = {name: TRAFFIC for name in OF_CDN if METRICS[name].is_traffic} | {STARTUP_P95: "startup_s"}


def refuse_untrainable(goal: Goal, setup: Setup) -> None:
    if len(goal.objectives) > 1:
        raise KeyedError("tune.objective", "A rule is trained for one objective. Make the others constraints.")
    if setup.demand and setup.demand.streams:
        raise KeyedError("demand.events", "Train for a live stream without `demand`, with `live` and `sessions`.")
    for name in goal.metrics:
        key = "tune.objective" if name in goal.objectives else f"tune.constraints.{name}"
        if name in (*OF_CDN, FAILED, "forecast_error") and name not in STAND_INS:
            raise KeyedError(key, f"Training plays without a CDN, so it cannot aim at `{name}`. Try `origin_gb`.")
        if name == "engagement" and not setup.viewer_model.quits:
            raise KeyedError(key, "Training needs viewers who quit as they watch. Set `viewers.model: twins`.")


def aim_of(goal: Goal, untuned: Callable[[], dict[str, Any]]) -> Goal:
    """`untuned` gives the metrics of the whole untuned scenario, by which a limit is carried over to its stand-in."""
    limits = []
    for limit in goal.limits:
        word, amount = limit.word, limit.amount
        if limit.metric in (*STAND_INS, TRAFFIC) and not word.endswith("ratio"):
            word, amount = f"{word}_ratio", amount / (untuned()[limit.metric] or 1)
        limits.append(Limit(STAND_INS.get(limit.metric, limit.metric), word, amount))
    return Goal([STAND_INS.get(name, name) for name in goal.objectives], limits)

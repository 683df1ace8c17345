"""What the search wants: objectives, within limits."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from twin.experiment.judging.metrics import METRICS, metrics_of
from twin.experiment.scenario.limits import fraction, is_signed_percent
from twin.experiment.scenario.tune_schema import Tune
from twin.experiment.world.setup import Setup
from twin.section import KeyedError, nearest
from twin.tuning.candidates import UNTUNED

if TYPE_CHECKING:
    from twin.experiment.results.result import Result

ROUNDING = 1e-9


class Reading(NamedTuple):
    """A variant's metrics, and their differences from the untuned scenario's."""

    own: dict[str, Any]  # its row of the summary
    untuned: dict[str, Any]
    against: dict[str, dict[str, Any]]  # its rows of the comparison, by metric


def readings(result: "Result") -> dict[str, Reading]:
    rows = {row["variant"]: row for row in result.summary.to_dicts()}
    found = {name: Reading(row, rows[UNTUNED], {}) for name, row in rows.items()}
    for row in result.comparison.to_dicts():
        if row["baseline"] == UNTUNED:
            found[row["variant"]].against[row["metric"]] = row
    return found


@dataclass(frozen=True)
class Limit:
    metric: str
    word: str  # as in the scenario: min, max, min_ratio or max_ratio
    amount: float

    def __str__(self) -> str:
        side = "at most" if self.word.startswith("max") else "at least"
        if self.word.endswith("ratio"):
            return f"{self.metric} {side} {f'{self.amount:g} times ' * (self.amount != 1)}the untuned value"
        return f"{self.metric} {side} {self.amount:g}"

    def excess(self, reading: Reading, caution: float = 0.0) -> float:
        """How far over the limit, as a share of it. A `caution` of 1 takes the 95 % interval's worse end."""
        value, untuned = reading.own[self.metric], reading.untuned[self.metric]
        if value is None or untuned is None:
            return 1.0
        sign, end = (1, "high") if self.word.startswith("max") else (-1, "low")
        bound, centre, edge = self.amount, value, reading.own.get(f"{self.metric}_{end}")
        if self.word.endswith("ratio"):
            bound = untuned + (self.amount - 1) * abs(untuned)  # QoE may be negative
            paired = reading.against.get(self.metric, {"difference": 0.0, end: 0.0})
            centre, edge = paired["difference"], paired[end]
        doubt = 0.0 if edge is None else abs(edge - centre)
        return float((sign * (value - bound) + caution * doubt) / (abs(bound) or 1) - ROUNDING)


@dataclass(frozen=True)
class Goal:
    objectives: list[str]
    limits: list[Limit]

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys([*self.objectives, *(limit.metric for limit in self.limits)]))

    def gains(self, reading: Reading) -> list[float]:
        """Higher is better."""
        return [METRICS[name].better * reading.own[name] for name in self.objectives]

    def broken(self, reading: Reading, caution: float = 0.0) -> list[Limit]:
        return [limit for limit in self.limits if limit.excess(reading, caution) > 0]


def read_goal(tune: Tune, untuned: Setup) -> Goal:
    measured = metrics_of(untuned)
    has_viewers = untuned.viewer_model.measures_engagement
    objectives = list(dict.fromkeys(tune.objective)) or ["engagement" if has_viewers else "qoe_lin"]
    named = [("tune.objective", name) for name in objectives]
    for key, name in named + [(f"tune.constraints.{name}", name) for name in tune.constraints]:
        if name not in measured:
            raise KeyedError(key, f"This scenario has no metric `{name}`. {nearest(name, measured)}")
        if name == "engagement" and not has_viewers:
            raise KeyedError(key, "Everyone watches to the end here. Set `viewers.model`, or use `qoe_lin`.")
    limits = []
    for name, given in tune.constraints.items():
        key, amounts = f"tune.constraints.{name}", {}
        for word, written in given.model_dump(exclude_none=True).items():
            if is_signed_percent(written):
                amounts[f"{word}_ratio"] = 1 + fraction(written)
            elif isinstance(written, str) and not METRICS[name].is_share:
                raise KeyedError(
                    key, "This is no share. Give a number in its unit, or a change with its sign, as `-2%`."
                )
            else:
                amounts[word] = fraction(written)
        if not amounts:
            raise KeyedError(key, "It limits nothing. Give `min`, `max`, `min_ratio` or `max_ratio`.")
        for low, high in (("min", "max"), ("min_ratio", "max_ratio")):
            if low in amounts and high in amounts and amounts[low] > amounts[high]:
                raise KeyedError(key, f"Nothing can meet this. Make `{low}` lower than `{high}`.")
        absolute = [amounts[word] for word in ("min", "max") if word in amounts]
        if METRICS[name].is_share and any(amount > 1 for amount in absolute):
            raise KeyedError(key, "This is a share. Give it from 0 to 1, such as 0.02 for 2 %.")
        if absolute and name == "delivered_gb" and untuned.scenario.sessions == "each-trace":
            raise KeyedError(key, "With `each-trace`, this total depends on the traces held out. Use `max_ratio`.")
        limits += [Limit(name, word, amount) for word, amount in amounts.items()]
    return Goal(objectives, limits)

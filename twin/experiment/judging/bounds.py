"""A gate's bounds. Those that could never be judged, or never fail, are refused before anything runs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from twin.experiment.judging.metrics import METRICS, metrics_of
from twin.experiment.scenario.limits import fraction, is_signed_percent
from twin.experiment.scenario.schema import Gate
from twin.experiment.world.setup import Setup
from twin.section import KeyedError, nearest

SHARES = [name for name, metric in METRICS.items() if metric.is_share] + ["fairness"]


class Bound(NamedTuple):
    word: str  # as in the scenario
    amount: float
    of_difference: bool
    is_relative: bool  # a share of the baseline's value


def bounds_of(metric: str, gate: Gate) -> list[Bound]:
    bounds = []
    for word, given in gate.model_dump(exclude_none=True, exclude={"verdict"}).items():
        of_difference = word.endswith("difference")
        is_relative = isinstance(given, str) and metric not in SHARES if of_difference else is_signed_percent(given)
        bounds.append(Bound(word, fraction(given), of_difference or is_relative, is_relative))
    return bounds


def refuse_unjudgeable(gates: Mapping[str, Gate], setups: Sequence[Setup], *, has_comparisons: bool) -> None:
    measured = metrics_of(*setups)
    for name, gate in gates.items():
        key, given = ("expect", name), gate.model_dump(exclude_none=True)
        if name not in measured:
            raise KeyedError(key, f"This run has no such metric. {nearest(name, measured)}")
        _refuse_wrong_units(name, gate)
        if name == "engagement" and not all(setup.viewer_model.measures_engagement for setup in setups):
            raise KeyedError(
                key,
                "Under this `viewers.model`, no change makes a viewer quit. "
                "Set it to `twins`, or gate on `qoe_lin` instead.",
            )
        if not given:
            raise KeyedError(key, "It checks nothing. Give `min` or `max`.")
        if (gate.verdict or any(bound.of_difference for bound in bounds_of(name, gate))) and not has_comparisons:
            raise KeyedError(key, "No variant has a baseline to differ from. Sweep a choice.")


def _refuse_wrong_units(metric: str, gate: Gate) -> None:
    """The terminal shows shares as percent, and a limit copied from there would pass whatever happened."""
    for word, limit, _, is_relative in bounds_of(metric, gate):
        if is_relative:
            continue
        key, in_percent = ("expect", metric, word), isinstance(getattr(gate, word), str)
        if metric not in SHARES:
            if in_percent:
                raise KeyedError(
                    key,
                    "This is no share. "
                    "Give a number in its unit, or a change from the baseline with its sign, as `-2%`.",
                )
        elif abs(limit) >= 1 and not in_percent:
            unit = "points" if "difference" in word else "%"
            raise KeyedError(
                key,
                f"Shares are fractions, so this is {100 * limit:g} {unit}, which tests nothing. "
                f"For {limit:g} {unit}, write {limit / 100:g} or {limit:g}%.",
            )
        elif abs(limit) >= 1 or (word == "min" and limit <= 0) or (word == "max" and limit < 0):
            raise KeyedError(key, "A share lies between 0 and 100 %, so this tests nothing. Give a limit within that.")

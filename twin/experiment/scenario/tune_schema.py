"""The `tune` block's keys. A run leaves them aside."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from twin.experiment.scenario.limits import Limit
from twin.section import Section, setting


class Constraint(Section):
    min: Limit | None = setting(
        None, "The metric must reach this. With a sign, as `-2%`, it is relative to the untuned"
    )
    max: Limit | None = setting(None, "It may not exceed this")
    min_ratio: float | None = setting(None, "It must reach this many times the untuned value", ge=0)
    max_ratio: float | None = setting(None, "It may not exceed this many times the untuned value; 1 is no more", ge=0)


class Tune(Section):
    ranges: dict[str, Any] = setting({}, "Dotted keys, each with a list of choices or `{min, max}`; see `twin tune`")
    objective: Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)] = (
        setting([], "A metric, or several for a Pareto front. By default `engagement`, or `qoe_lin` without viewers")
    )
    constraints: dict[str, Constraint] = setting({}, "By metric, such as `delivered_gb: {max_ratio: 1}`")
    trials: int = setting(60, "Settings to try", ge=1, le=10_000)
    hold_out: float = setting(
        0.5, "Share of the traces kept from the search, to confirm its winner. `twin train` keeps 0.25", gt=0, lt=1
    )

"""The `tune` block's keys. A run leaves them aside."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from twin.experiment.scenario.limits import Limit
from twin.section import Section, setting


class Constraint(Section):
    min: Limit | None = setting(
        None,
        "The lowest value allowed for the metric. A signed percentage, such as `-2%`, is relative to the untuned value",
    )
    max: Limit | None = setting(
        None,
        "The highest value allowed for the metric. A signed percentage, such as `+2%`, is relative to the untuned "
        "value",
    )
    min_ratio: float | None = setting(None, "The metric must be at least this many times its untuned value", ge=0)
    max_ratio: float | None = setting(
        None, "The metric may be at most this many times its untuned value. 1 allows no rise", ge=0
    )


class Tune(Section):
    ranges: dict[str, Any] = setting(
        {}, "The dotted keys to search, each with a list of values or a range `{min, max}`"
    )
    objective: Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)] = (
        setting(
            [],
            "The metric to optimise, or several to find their best trade-offs (a Pareto front). "
            "By default `engagement`, or `qoe_lin` if nobody quits",
        )
    )
    constraints: dict[str, Constraint] = setting(
        {}, "Limits that the winner must keep, by metric, such as `delivered_gb: {max_ratio: 1}`"
    )
    trials: int = setting(60, "The number of settings to try", ge=1, le=10_000)
    hold_out: float = setting(
        0.5,
        "The share of the traces held out from the search, to confirm its winner. For `twin train` the default is 0.25",
        gt=0,
        lt=1,
    )

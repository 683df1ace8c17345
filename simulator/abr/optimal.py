"""The bound. It is never asked: `simulator.foresight` searches the whole trace, and acts in its place."""

from simulator.abr.rule import Rule, no_hook
from simulator.parameters import Parameter

MAX_PLANNED_SEGMENTS = 4096  # the search keeps every step

RULE = Rule(
    no_hook,
    about="A bound, not a rule: the rungs with the best qoe_lin, given the whole trace in advance",
    parameters={"levels": Parameter(100, "buffer levels that the search tells apart", 1, 10_000)},
    ignores=("estimate", "empty"),
    cost=2000,
    is_searched=True,
)

"""The built-in rules that a learned one has to beat, as ranges to tune."""

from typing import Any

from simulator.abr import RULES
from twin.experiment.scenario.sweep import is_choice
from twin.experiment.world.setup import Setup

ON_DEMAND, LIVE = ("throughput", "bola", "dynamic", "bba", "robust-mpc"), ("lolp", "l2a")
PARAMETERS: dict[str, dict[str, Any]] = {
    "safety": {"min": 0.5, "max": 1.3},
    "up_safety": {"min": 0.5, "max": 1.1},
    "gamma": {"min": 1, "max": 20, "log": True},
    "threshold_s": {"min": 2, "max": 25},
    "reservoir_s": {"min": 1, "max": 15},
    "cushion_s": {"min": 4, "max": 50, "log": True},
    "window": {"min": 2, "max": 10},
    "stall_penalty": {"min": 0.5, "max": 30, "log": True},
    "switch_penalty": {"min": 0.1, "max": 4, "log": True},
}


def rival_ranges(setup: Setup, given: dict[str, Any]) -> dict[str, Any]:
    """What to add to the scenario's own ranges. If those choose among rules already, that is nothing."""
    if any(is_choice(key) and key.endswith("abr") for key in given) or "abr" in given.get("player", ()):
        return {}
    own = setup.rule.name
    is_tunable = own in RULES and not (setup.devices or RULES[own].weights_key or RULES[own].is_searched)
    rules = list(dict.fromkeys([*[own] * is_tunable, *ON_DEMAND, *LIVE * bool(setup.scenario.live)]))
    ranges = {
        f"player.abr.{name}": span
        for name, span in PARAMETERS.items()
        if any(name in RULES[rule].parameters for rule in rules)
    }
    return {key: value for key, value in ({"player.abr": rules} | ranges).items() if key not in given}

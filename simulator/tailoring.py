"""Compiling the engine again for one scenario, with what it turns off left out and its rule and policy inlined.

The source and the results are the same. It saves about a quarter of the time, and takes seconds to compile, once.
"""

from collections.abc import Iterable

from simulator import jit
from simulator.arrays import Records


def tailored(records: Records, switches: Iterable[str], plugin: str | None = None) -> Records:
    """A view in which the compiler takes as constant the `switches` that all the records agree in.

    `plugin` is a field that holds an address. It counts too if that is of a built-in rule or policy.
    """
    constants: dict[str, float | str] = {name: float(records[name][0]) for name in switches if _agree(records[name])}
    if plugin and _agree(records[plugin]) and (name := jit.name_at(records[plugin][0])):
        constants[plugin] = name
    view: Records = jit.with_constants(records, constants)
    return view


def _agree(values: Records) -> bool:
    return len(set(values.tolist())) == 1

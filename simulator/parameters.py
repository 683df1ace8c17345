"""What rules and cache policies have in common: parameters, and a record of their own."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from simulator.arrays import Record, new_record, record_type


class Parameter(NamedTuple):
    default: float
    about: str = ""
    low: float = -math.inf
    high: float = math.inf
    follows_qoe: bool = False  # unless it is given, a run sets it to its own QoE weight of this name
    is_rung: bool = False  # so the ladder must have it


def new_own(parameters: Mapping[str, Parameter], state: Mapping[str, Any], values: Mapping[str, Any]) -> Record:
    """Each field has the type of its default."""
    fields = {name: parameter.default for name, parameter in parameters.items()} | dict(state)
    dtype = record_type(**{name: (np.asarray(value).dtype, np.shape(value)) for name, value in fields.items()})
    return new_record(dtype, **(fields | dict(values)))

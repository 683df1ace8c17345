"""The settings of a plug-in: an ABR rule or a cache policy."""

import math
from typing import NamedTuple


class Parameter(NamedTuple):
    default: float
    about: str = ""
    low: float = -math.inf
    high: float = math.inf

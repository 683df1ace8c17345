"""What only the future can tell: each request's next use, for Belady's rule."""

import numpy as np

from simulator.arrays import Floats, Ints
from simulator.jit import entry
from twin.inputs.requests import RequestLog
from twin.inputs.requests.spool import Column, spans


def future_worths(log: RequestLog) -> Column:
    """For each request, minus the number of its site's next request for that object."""
    worths, upcoming = Column(float), np.full(len(log.pair_key), -float(log.requests))
    for start, stop in reversed(spans(log.requests)):
        worth = np.empty(stop - start)
        _look_back(log.read(start, stop).pair, start, upcoming, worth)
        worths.write(start, worth)
    return worths


@entry()
def _look_back(pairs: Ints, start: int, upcoming: Floats, worth: Floats) -> None:
    for at in range(len(pairs) - 1, -1, -1):
        worth[at], upcoming[pairs[at]] = upcoming[pairs[at]], -(start + at)

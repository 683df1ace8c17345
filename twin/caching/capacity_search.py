"""The smallest capacity that reaches a hit ratio, for several policies at once."""

from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

import numpy as np

Subject = TypeVar("Subject", bound=Hashable)
PROBES = 5  # for each subject in one replay, which also pays for one forecast


def smallest_capacities(
    subjects: Sequence[Subject],
    reach: Callable[[list[tuple[Subject, int]]], list[bool]],
    enough: int,
    tolerance: float,
) -> dict[Subject, int]:
    """Narrows each subject's range until it is 1 wide, or `tolerance` of its top. All must `reach` it with `enough`."""
    ranges = dict.fromkeys(subjects, (0, enough))
    while probes := [
        (subject, capacity)
        for subject, (low, high) in ranges.items()
        if high - low > max(1, tolerance * high)
        for capacity in _between(low, high)
    ]:
        for (subject, capacity), reached in zip(probes, reach(probes), strict=True):
            low, high = ranges[subject]
            if capacity < high:
                ranges[subject] = (low, capacity) if reached else (capacity, high)
    return {subject: high for subject, (_, high) in ranges.items()}


def _between(low: int, high: int) -> list[int]:
    steps = np.geomspace(max(low, 1), high, PROBES + 2)[1:-1]
    return sorted({min(max(int(step), low + 1), high - 1) for step in steps})

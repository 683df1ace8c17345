"""What a reader tells the user it left out or assumed."""

from collections.abc import Mapping

import numpy as np


def counted(what: str, count: int | np.integer) -> tuple[str, ...]:
    """A note with its count, or none if there is nothing to count."""
    return (f"{what}: {count}",) if count else ()


def all_counted(counts: Mapping[str, int]) -> tuple[str, ...]:
    return tuple(note for what, count in counts.items() for note in counted(what, count))

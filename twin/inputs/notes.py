"""What a reader tells the user it left out or assumed."""

import numpy as np


def counted(what: str, count: int | np.integer) -> tuple[str, ...]:
    """A note with its count, or none if there is nothing to count."""
    return (f"{what}: {count}",) if count else ()

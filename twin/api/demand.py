"""What fitting, forecasting and backtesting share across uploads, views and releases."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from pathlib import Path

from simulator.errors import TwinError
from twin.damage import DAMAGE
from twin.demand.model import Saved, load_saved

LONGEST_DAYS = 3660
logger = logging.getLogger("twin")


def note(notes: list[str], *sentences: str) -> None:
    """Says each once, and keeps it for the report."""
    for sentence in sentences:
        if sentence not in notes:
            logger.warning("%s", sentence)
            notes.append(sentence)


def checked_days(days: float, option: str) -> float:
    if not isinstance(days, Real) or not 0 < float(days) <= LONGEST_DAYS:
        raise TwinError(f"{option} {days!r}: give a number of days above 0, and at most {LONGEST_DAYS:,}.")
    return float(days)


def check_model(model: object) -> None:
    if not isinstance(model, str | Path):
        raise TwinError(f"Give a model's name or folder, not a {type(model).__name__}. Save a fitted one with `out=`.")


@contextmanager
def restoring(folder: Path, kind: str) -> Iterator[Saved]:
    """A part that the block misses, or cannot read, becomes one message."""
    saved = load_saved(folder, kind)
    try:
        yield saved
    except DAMAGE:
        raise TwinError(f"{folder}: not a whole model. Fit it again with `twin fit {kind}`.") from None

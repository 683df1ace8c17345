"""Checks of the options that fitting, forecasting and backtesting share."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from numbers import Real
from pathlib import Path

from simulator.errors import TwinError
from twin.options import option
from twin.section import nearest

LONGEST_DAYS = 3660


def checked_days(days: float, name: str) -> float:
    if not isinstance(days, Real) or not 0 < float(days) <= LONGEST_DAYS:
        raise TwinError(f"{option(name, days)}: give a number of days above 0, and at most {LONGEST_DAYS:,}.")
    return float(days)


def check_choice(name: str, given: str, choices: Collection[str]) -> None:
    if given not in list(choices):
        raise TwinError(f"There is no {option(name, given)}. {nearest(str(given), choices)}")


def saved_folder(model: str | Path, names: Collection[str]) -> Path | None:
    """The folder that `model` gives, or None if it is one of the models' names."""
    if not isinstance(model, str | Path):
        raise TwinError(f"Give a model's name or folder, not a {type(model).__name__}. Save a fitted one with `out=`.")
    if model in list(names):
        return None
    if not Path(model).is_dir():
        raise TwinError(
            f"{option('model', str(model))} is neither a folder nor a model's name. {nearest(str(model), names)}"
        )
    return Path(model)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Start the message of any error in the block with the file that it is about."""
    try:
        yield
    except TwinError as error:
        raise TwinError(f"{path}: {error}") from None

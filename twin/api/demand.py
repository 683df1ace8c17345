"""What fitting, forecasting and backtesting share across uploads, views and releases."""

from numbers import Real
from pathlib import Path

from simulator.errors import TwinError
from twin.options import option

LONGEST_DAYS = 3660


def checked_days(days: float, name: str) -> float:
    if not isinstance(days, Real) or not 0 < float(days) <= LONGEST_DAYS:
        raise TwinError(f"{option(name, days)}: give a number of days above 0, and at most {LONGEST_DAYS:,}.")
    return float(days)


def check_model(model: object) -> None:
    if not isinstance(model, str | Path):
        raise TwinError(f"Give a model's name or folder, not a {type(model).__name__}. Save a fitted one with `out=`.")

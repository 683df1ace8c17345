"""Limits, as gates and a tuning's constraints write them."""

from typing import Annotated, Any, TypeAlias

from pydantic import BeforeValidator


def fraction(given: Any) -> float:
    """`1%` is 0.01."""
    text = str(given).strip()
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise ValueError("Give a number, or a percentage such as 1%") from None


def _limit(given: Any) -> float | str:
    """A percentage stays as written, since only some metrics take one."""
    if not abs(value := fraction(given)) < float("inf"):
        raise ValueError("Give a finite number")
    return str(given) if "%" in str(given) else value


def is_signed_percent(given: Any) -> bool:
    """Whether a limit is written as `-2%` or `+5%`, which makes it relative."""
    return isinstance(given, str) and given.strip().startswith(("-", "+"))


Limit: TypeAlias = Annotated[float | str, BeforeValidator(_limit)]

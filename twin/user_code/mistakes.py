"""What can be wrong with a user's code, whether it is compiled or not."""

from collections.abc import Callable
from typing import Any

from simulator.errors import TwinError
from simulator.jit import compiled

LONGEST_DELAY_S = 3600.0


class NotCompilable(Exception):
    """Valid Python, perhaps, but not for numba."""


class Mistake(TwinError):
    """An error in a user's code, whose message names the file already."""


class BadAnswer(TwinError):
    """Compiled code can raise values, but cannot format them."""

    def __str__(self) -> str:
        rung, rungs, delay_s = self.args
        if 0 <= rung < rungs:
            return f"`own.delay_s` is {delay_s}. Keep it from 0 to {LONGEST_DELAY_S:g}."
        return f"It returned rung {rung}. Return one from 0 to {rungs - 1}."


@compiled
def is_allowed(rung: int, rungs: int, delay_s: float) -> bool:
    return 0 <= rung < rungs and 0 <= delay_s <= LONGEST_DELAY_S


def refuse(rung: int, rungs: int, delay_s: float) -> None:
    raise BadAnswer(rung, rungs, delay_s)


class NoVmaf(TwinError):
    def __str__(self) -> str:
        return (
            "It reads `video.vmaf`, but the video has no VMAF scores. Name one that has in `video.files`, "
            "use `video.utility`, or test `math.isnan(video.vmaf[0, 0])` first."
        )


def place_of(function: Callable[..., Any]) -> str:
    return f"{function.__code__.co_filename}, line {function.__code__.co_firstlineno}"


def truncation(field: str | None) -> str:
    name = f"`own.{field}`" if field else "this list"
    return f"{name} cannot hold the value whole. Start it as 0.0, not 0 or False, or round the value with `int`."

"""A rule that Python runs, held to what numba would enforce: `own` keeps its types, and is all that it remembers."""

import numbers
import random
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from simulator.abr.rule import ABANDON, CHOOSE_RUNG, EVENTS, Player, Rule, Video
from simulator.arrays import Records
from simulator.errors import TwinError
from twin.user_code.constants import constants_of, reached_by
from twin.user_code.files import UserCode
from twin.user_code.mistakes import truncation

KEPT_CALLS = 30  # of n calls, the square root of n times this are asked again
Dice = list[tuple[Callable[[], Any], Callable[[Any], Any]]]  # how to get and set each random generator's state


@dataclass
class Interpreter:
    rule: Rule
    dice: Dice = field(default_factory=list)
    calls: int = 0
    kept: list[tuple[Any, ...]] = field(default_factory=list)

    def ask(self, event: int, player: Player, video: Video, record: Records) -> int:
        own, hook = Own(record), self.rule.hooks[EVENTS.index(event)]
        assert hook
        own.delay_s = own.refetch_s = 0.0
        rung = hook(player, video, own)
        if event not in (CHOOSE_RUNG, ABANDON):
            return 0
        if isinstance(rung, bool) or not isinstance(rung, numbers.Integral):
            raise TwinError(f"It returned {rung!r}. Return a rung, as an int.")
        return int(rung)

    def ask_and_keep(self, event: int, player: Player, video: Video, record: Records) -> int:
        self.calls += 1
        if len(self.kept) ** 2 > KEPT_CALLS * self.calls:
            return self.ask(event, player, video, record)
        before, rewind = record.copy(), self._rewinder()
        rung = self.ask(event, player, video, record)
        self.kept.append((rewind, event, player, video, before, rung, record.copy()))
        return rung

    def answers_alike(self) -> bool:
        """Backwards, so that a memory cannot build up as it did the first time. Each call gets the same draws."""
        resume = self._rewinder()
        try:
            for rewind, event, player, video, record, rung, after in reversed(self.kept):
                rewind()
                if self.ask(event, player, video, record) != rung or _values(record) != _values(after):
                    return False
            return True
        finally:
            resume()

    def _rewinder(self) -> Callable[[], Any]:
        states = [(restore, read()) for read, restore in self.dice]
        return lambda: [restore(state) for restore, state in states]


def _dice_of(rule: Rule) -> Dice:
    """The two global generators, which libraries draw from too, and the rule's own."""
    dice: Dice = [(random.getstate, random.setstate), (np.random.get_state, np.random.set_state)]
    for each in reached_by(rule):
        if type(each) is random.Random:
            dice.append((each.getstate, each.setstate))
        elif isinstance(each, np.random.RandomState):
            dice.append((each.get_state, each.set_state))
        elif isinstance(each, np.random.Generator):
            dice.append((partial(getattr, each.bit_generator, "state"), partial(setattr, each.bit_generator, "state")))
    return dice


watched: ContextVar[Interpreter | None] = ContextVar("watched", default=None)


@contextmanager
def refusing_leaks(code: UserCode, rule: Rule) -> Iterator[None]:
    """What plays inside this uses `rule`. A count or a memo changes no answer, and so passes."""
    interpreter, before = Interpreter(rule, _dice_of(rule)), constants_of(rule)
    token = watched.set(interpreter)
    try:
        yield
    finally:
        watched.reset(token)
    draws = re.search("random|secrets", f"{code.text}{code.neighbours}")  # perhaps in a way that cannot be rewound
    if not (draws and constants_of(rule) == before) and not interpreter.answers_alike():
        raise TwinError(
            "Asked the same again, it answers otherwise: it remembers something outside `own`, such as a global, "
            "which all sessions would share. Declare that in `@twin.rule(state={...})`, and keep it in `own`. "
            "If it is meant to vary, draw from `random`, or from a generator made at the top of the file."
        )


def _values(record: Records) -> list[bytes]:
    """Without the padding between fields."""
    return [record[name].tobytes() for name in record.dtype.names or ()]


class Own:
    """The rule's record for interpreted code, as strict as the compiled one."""

    def __init__(self, record: Records) -> None:
        vars(self)["_record"] = record

    def _field(self, name: str) -> Records:
        if name not in self._record.dtype.names:
            raise TwinError(f"`own.{name}` is not declared. Add it to `parameters` or `state`.")
        field: Records = self._record[name]
        return field

    def __getattr__(self, name: str) -> Any:
        value = self._field(name)[0]
        if not value.ndim:
            return value.item()
        return value if value.dtype.kind == "f" else value.view(WholeNumbers)

    def __setattr__(self, name: str, value: Any) -> None:
        field = self._field(name)
        _refuse_truncation(name, field, value)
        field[0] = value


class WholeNumbers(np.ndarray[Any, Any]):
    """numpy would silently drop the fraction of a float stored here, or in a copy of it."""

    def __setitem__(self, index: Any, value: Any) -> None:
        _refuse_truncation(None, self, value)
        super().__setitem__(index, value)

    def fill(self, value: Any) -> None:
        self[...] = value

    def __array_wrap__(self, array: Any, *_: Any) -> Any:
        """A sum is a plain number."""
        return array[()]


def _refuse_truncation(name: str | None, place: Any, value: Any) -> None:
    kind = place.dtype.kind
    if kind != "f" and (np.asarray(value).dtype.kind == "f" or (kind == "b" and value not in (0, 1))):
        raise TwinError(truncation(name))

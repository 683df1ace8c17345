"""A rule that Python runs, held to what numba would enforce: `own` keeps its types, and is all that it remembers."""

import functools
import math
import numbers
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

import numpy as np

from simulator import jit
from simulator.abr.rule import (
    ABANDON,
    CHOOSE_RUNG,
    EVENTS,
    Player,
    Rule,
    Video,
    example_arguments,
    observe,
)
from simulator.arrays import Floats, Record, Records
from simulator.errors import TwinError
from twin.user_code.compiling import Compiler, is_jitted
from twin.user_code.files import UserCode
from twin.user_code.mistakes import NoVmaf, is_allowed, refuse, truncation
from twin.user_code.reach import Reach
from twin.user_code.rules import load_user_rule, takes_shared

KEPT_CALLS = 30  # of n calls, the square root of n times this are asked again


class Interpreter:
    """Calls a rule's hooks, and keeps a sample of the calls so that it can ask them again."""

    def __init__(self, rule: Rule) -> None:
        self.rule, self.own_type = rule, rule.new_own({}).dtype
        self.generators = [random, np.random, *Reach(rule).generators]  # libraries draw from the first two
        self.calls = 0
        self.kept: list[tuple[Any, ...]] = []

    def ask_and_keep(self, event: int, player: Player, video: Video, record: Records) -> int:
        self.calls += 1
        if len(self.kept) ** 2 > KEPT_CALLS * self.calls:
            return self.ask(event, player, video, record)
        before, rewinds = record.copy(), list(map(_rewinder, self.generators))
        rung = self.ask(event, player, video, record)
        self.kept.append((rewinds, event, player, video, before, rung, record.copy()))
        return rung

    def ask(self, event: int, player: Player, video: Video, record: Records) -> int:
        own, hook = Own(record), self.rule.hooks[EVENTS.index(event)]
        assert hook
        own.delay_s = own.refetch_s = own.discard_s = 0.0
        arguments = player, video._replace(vmaf=NO_SCORES) if math.isnan(video.vmaf[0, 0]) else video, own
        rung = hook(*arguments, self.rule.shared) if takes_shared(hook) else hook(*arguments)
        if event not in (CHOOSE_RUNG, ABANDON):
            return 0
        if isinstance(rung, bool) or not isinstance(rung, numbers.Integral):
            raise TwinError(f"It returned {rung!r}. Return a rung, as an int.")
        if not is_allowed(int(rung), len(video.ladder_kbps), own.delay_s):
            refuse(int(rung), len(video.ladder_kbps), own.delay_s)
        return int(rung)

    def answers_alike(self) -> bool:
        """Ask the kept calls again with the same draws: backwards, so that a memory cannot build up as it first did."""
        resumes = list(map(_rewinder, self.generators))
        for rewinds, event, player, video, record, rung, after in reversed(self.kept):
            for rewind in rewinds:
                rewind()
            if self.ask(event, player, video, record) != rung or _values(record) != _values(after):
                return False
        for resume in resumes:
            resume()
        return True


_interpreter: ContextVar[Interpreter] = ContextVar("interpreter")


@contextmanager
def interpreting(code: UserCode) -> Iterator[None]:
    """Sessions that play inside this call the rule. It can change its globals, so its file is run anew."""
    fresh, compiler = replace(code), Compiler()
    interpreter = Interpreter(load_user_rule(fresh))
    for names in fresh.namespaces:
        names |= {name: compiler.checked(value) for name, value in names.items() if is_jitted(value)}
    with fresh.importable():  # for an `import` inside a function
        token = _interpreter.set(interpreter)
        try:
            yield
        finally:
            _interpreter.reset(token)
        # A function is given for one session, which shares its globals with none.
        if not (code.function or interpreter.answers_alike()):
            raise TwinError(
                "Asked the same again, it answers otherwise: it remembers something outside `own`, such as a global, "
                "which all sessions would share. Declare that in `@twin.rule(state={...})`, and keep it in `own`. "
                "If it is meant to vary, draw from `random`, or from a generator made at the top of the file."
            )


@functools.cache
def link_interpreter() -> int:
    """The address of a plug-in that hands each call to the rule that is being interpreted."""
    import numba

    def handle(event: int, session: Record, settings: Record, videos: Floats, memory: Records) -> int:
        player, video = observe(session, settings, videos)
        with numba.objmode(rung="int64"):
            rung = _in_python(event, player, video, memory)
        return rung  # noqa: RET504 (objmode gives its result only by assignment)

    return jit.link(handle, example_arguments(), name=None)


def _in_python(event: int, player: Player, video: Video, memory: Records) -> int:
    interpreter = _interpreter.get()
    return interpreter.ask_and_keep(
        event, player, video, memory[: interpreter.own_type.itemsize].view(interpreter.own_type)
    )


def _rewinder(generator: Any) -> Callable[[], Any]:
    """A function that returns a random generator to the state that it has now."""
    if isinstance(generator, np.random.Generator):
        return functools.partial(setattr, generator.bit_generator, "state", generator.bit_generator.state)
    if hasattr(generator, "get_state"):
        return functools.partial(generator.set_state, generator.get_state())
    return functools.partial(generator.setstate, generator.getstate())


class _NoScores:
    """`video.vmaf` of a video without scores. Only the test for that may read it."""

    def __getitem__(self, index: Any) -> float:
        if type(index) is not tuple or [each for each in index if type(each) is int] != [0, 0]:
            raise NoVmaf
        return math.nan

    def __getattr__(self, name: str) -> Any:
        raise NoVmaf


NO_SCORES: Any = _NoScores()


def _values(record: Records) -> list[bytes]:
    """A record's bytes, without the padding between fields."""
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

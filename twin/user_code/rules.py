"""A user's own rule: compiled like ours if numba can, and otherwise run by Python in the same loop."""

import functools
import logging
import numbers
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, cast

import numpy as np

from simulator import jit
from simulator.abr import too_slow
from simulator.abr.rule import (
    ABANDON,
    CHOOSE_RUNG,
    EVENTS,
    Hook,
    Player,
    Rule,
    Video,
    adapter,
    example_arguments,
    see_player,
    see_video,
)
from simulator.arrays import Floats, Record, Records
from simulator.errors import TwinError
from simulator.jit import compiled
from twin.user_code.compiling import NotCompilable, allow_helpers, compile_function, truncation
from twin.user_code.declaring import declared_fields, declared_in
from twin.user_code.files import UserCode

log = logging.getLogger("twin")

LONGEST_DELAY_S = 3600.0


def rule(
    choose: Hook | None = None,
    *,
    parameters: Mapping[str, float] | None = None,
    state: Mapping[str, Any] | None = None,
    downloaded: Hook | None = None,
    ran_dry: Hook | None = None,
    seeked: Hook | None = None,
    abandon: Hook | None = None,
) -> Callable[[Hook], Rule]:
    """Declare `choose(player, video, own)` as an ABR rule. It returns the next segment's rung.

    `parameters` are numbers that a scenario may set or sweep. `state` holds numbers or lists of them,
    fresh for each session. Both are attributes of `own`.
    """
    declared, initial = declared_fields(parameters, state, reserved=("name", "delay_s", "refetch_s"))

    def decorate(function: Hook) -> Rule:
        return Rule(
            function,
            declared,
            initial,
            downloaded=downloaded,
            ran_dry=ran_dry,
            seeked=seeked,
            abandon=abandon or too_slow.abandon,
        )

    return cast(Any, decorate(choose)) if choose else decorate  # it may be used without brackets


def load_user_rule(code: UserCode) -> Rule:
    found = declared_in(code, Rule, rule)
    for hook in filter(None, found.hooks):
        if hook.__code__.co_argcount != 3:
            raise TwinError(f"{code.at(hook)}: `{hook.__name__}` must take (player, video, own). Change its arguments.")
    return found


class Linked(NamedTuple):
    address: int
    python_hooks: dict[int, Hook | None]  # by event; empty unless it is interpreted


def link_user_rule(code: UserCode) -> Linked:
    linked = _link(code, code.constants)
    if linked.python_hooks:  # they may use more of their file than its constants, so the latest reading counts
        linked.python_hooks.update(zip(EVENTS, load_user_rule(code).hooks, strict=True))
    return linked


@functools.cache
def _link(code: UserCode, constants: str) -> Linked:
    """numba freezes the constants into the code, so they are part of the cache's key."""
    declared = load_user_rule(code)
    own = declared.new_own({})
    _, session, settings, videos, _ = examples = example_arguments()
    seen = see_player(session, settings), see_video(session.title, videos), own
    answering = (declared.choose, declared.abandon)
    if jit.is_disabled():
        return _interpreted(declared, own.dtype)
    allow_helpers(code)
    try:
        choose, *notices, abandon = (
            hook and compile_function(code, hook, seen, returns="an int" if hook in answering else None)
            for hook in declared.hooks
        )
    except NotCompilable as obstacle:
        log.warning("%s runs interpreted, which is far slower, because numba cannot compile it: %s", code, obstacle)
        return _interpreted(declared, own.dtype)
    handle = adapter((_checked(choose), *notices, _checked(abandon)), own.dtype)
    return Linked(jit.link(handle, examples, name=None, no_cpython_wrapper=True, **jit.LEAN), {})


class BadAnswer(TwinError):
    """Compiled code can raise values, but cannot format them."""

    def __str__(self) -> str:
        rung, rungs, delay_s = self.args
        if 0 <= rung < rungs:
            return f"`own.delay_s` is {delay_s}. Keep it from 0 to {LONGEST_DELAY_S:g}."
        return f"It returned rung {rung}. Return one from 0 to {rungs - 1}."


@compiled
def is_allowed(rung: int, video: Video, own: Record) -> bool:
    return 0 <= rung < len(video.ladder_kbps) and 0 <= own.delay_s <= LONGEST_DELAY_S


def refuse(rung: int, rungs: int, delay_s: float) -> None:
    raise BadAnswer(rung, rungs, delay_s)


def _checked(hook: Any) -> Hook:
    refuse_apart = jit.dispatcher(refuse, cache=True, _nrt=True)  # raising allocates

    @compiled
    def checked(player: Player, video: Video, own: Record) -> int:
        rung: int = hook(player, video, own)
        if not is_allowed(rung, video, own):
            refuse_apart(rung, len(video.ladder_kbps), own.delay_s)
        return rung

    return checked


def _interpreted(declared: Rule, own_type: np.dtype[Any]) -> Linked:
    import numba

    hooks = dict(zip(EVENTS, declared.hooks, strict=True))

    def in_python(event: int, player: Player, video: Video, memory: Records) -> tuple[int, float, float]:
        own, hook = Own(memory.view(own_type)), hooks[event]
        assert hook
        own.delay_s = own.refetch_s = 0.0
        rung = hook(player, video, own)
        if event not in (CHOOSE_RUNG, ABANDON):
            return 0, 0.0, 0.0
        if isinstance(rung, bool) or not isinstance(rung, numbers.Integral):
            raise TwinError(f"It returned {rung!r}. Return a rung, as an int.")
        if not is_allowed(int(rung), video, own):
            refuse(int(rung), len(video.ladder_kbps), own.delay_s)
        return int(rung), own.delay_s, own.refetch_s

    def handle(event: int, session: Record, settings: Record, videos: Floats, memory: Records) -> int:
        player, video = see_player(session, settings), see_video(session.title, videos)
        with numba.objmode(rung="int64", delay_s="float64", refetch_s="float64"):
            rung, delay_s, refetch_s = in_python(event, player, video, memory)
        session.delay_s, session.refetch_s = delay_s, refetch_s
        return rung

    return Linked(jit.link(handle, example_arguments(), name=None), hooks)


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
        return value if value.ndim else value.item()

    def __setattr__(self, name: str, value: Any) -> None:
        field = self._field(name)
        if isinstance(value, float) and field.dtype.kind != "f":
            raise TwinError(truncation(f"`own.{name}`"))
        field[0] = value

"""A user's own rule: compiled like ours if numba can, and otherwise run by Python in the same loop."""

import dis
import functools
import logging
import math
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from itertools import pairwise
from types import CodeType
from typing import Any, NamedTuple, cast

import numpy as np

from simulator import jit
from simulator.abr import too_slow
from simulator.abr.rule import (
    ABANDON,
    CHOOSE_RUNG,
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
from twin.user_code.compiling import allow_helpers, check_jitted_helpers, compile_function
from twin.user_code.constants import reached_by
from twin.user_code.declaring import declared_fields, declared_in
from twin.user_code.files import UserCode
from twin.user_code.interpreting import Interpreter, Own, refusing_leaks, watched
from twin.user_code.mistakes import LONGEST_DELAY_S, BadAnswer, NotCompilable, NoVmaf

log = logging.getLogger("twin")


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
    interpreter: Interpreter | None


def link_user_rule(code: UserCode) -> Linked:
    linked = _link(code, code.constants)
    if linked.interpreter:  # it may use more of its file than the constants, so the latest reading counts
        check_jitted_helpers(code)
        linked.interpreter.rule = load_user_rule(code)
    return linked


def playing_user_rule(code: UserCode) -> AbstractContextManager[None]:
    """An interpreted rule can change its globals, so it plays from a new reading, and is watched."""
    if not link_user_rule(code).interpreter:
        return nullcontext()
    fresh = replace(code)
    check_jitted_helpers(fresh)
    return refusing_leaks(fresh, load_user_rule(fresh))


@functools.cache
def _link(code: UserCode, constants: str) -> Linked:
    """numba freezes the constants into the code, so they are part of the cache's key."""
    declared = load_user_rule(code)
    own, needs_vmaf = declared.new_own({}), _needs_vmaf(declared)
    _, session, settings, videos, _ = examples = example_arguments()
    seen = see_player(session, settings), see_video(session.title, videos), own
    answering = (declared.choose, declared.abandon)
    if jit.is_disabled():
        return _interpreted(declared, own.dtype, needs_vmaf)
    allow_helpers(code)
    try:
        choose, *notices, abandon = (
            hook and compile_function(code, hook, seen, returns="an int" if hook in answering else None)
            for hook in declared.hooks
        )
    except NotCompilable as obstacle:
        log.warning("%s runs interpreted, which is far slower, because numba cannot compile it: %s", code, obstacle)
        return _interpreted(declared, own.dtype, needs_vmaf)
    handle = adapter((_checked(choose, needs_vmaf), *notices, _checked(abandon, needs_vmaf)), own.dtype)
    return Linked(jit.link(handle, examples, name=None, no_cpython_wrapper=True, **jit.LEAN), None)


def _needs_vmaf(declared: Rule) -> bool:
    """Does it read `video.vmaf`, and nowhere test that for NaN?"""
    readers = [
        each
        for each in reached_by(declared)
        if isinstance(each, CodeType)
        for owner, step in pairwise(dis.get_instructions(each))
        if (step.opname, step.argval) == ("LOAD_ATTR", "vmaf") and owner.argval not in ("own", "self")
    ]
    return bool(readers) and not any({"isnan", "isfinite"} & set(each.co_names) for each in readers)


@compiled
def require_vmaf(video: Video) -> None:
    if math.isnan(video.vmaf[0, 0]):
        raise NoVmaf


@compiled
def is_allowed(rung: int, video: Video, own: Record) -> bool:
    return 0 <= rung < len(video.ladder_kbps) and 0 <= own.delay_s <= LONGEST_DELAY_S


def refuse(rung: int, rungs: int, delay_s: float) -> None:
    raise BadAnswer(rung, rungs, delay_s)


def _checked(hook: Any, needs_vmaf: bool) -> Hook:
    refuse_apart = jit.dispatcher(refuse, cache=True, _nrt=True)  # raising allocates

    @compiled
    def checked(player: Player, video: Video, own: Record) -> int:
        if needs_vmaf:
            require_vmaf(video)
        rung: int = hook(player, video, own)
        if not is_allowed(rung, video, own):
            refuse_apart(rung, len(video.ladder_kbps), own.delay_s)
        return rung

    return checked


def _interpreted(declared: Rule, own_type: np.dtype[Any], needs_vmaf: bool) -> Linked:
    import numba

    unwatched = Interpreter(declared)

    def in_python(event: int, player: Player, video: Video, memory: Records) -> tuple[int, float, float]:
        if needs_vmaf:
            require_vmaf(video)
        record, interpreter = memory.view(own_type), watched.get()
        rung = (interpreter.ask_and_keep if interpreter else unwatched.ask)(event, player, video, record)
        if event not in (CHOOSE_RUNG, ABANDON):
            return 0, 0.0, 0.0
        own = Own(record)
        if not is_allowed(rung, video, own):
            refuse(rung, len(video.ladder_kbps), own.delay_s)
        return rung, own.delay_s, own.refetch_s

    def handle(event: int, session: Record, settings: Record, videos: Floats, memory: Records) -> int:
        player, video = see_player(session, settings), see_video(session.title, videos)
        with numba.objmode(rung="int64", delay_s="float64", refetch_s="float64"):
            rung, delay_s, refetch_s = in_python(event, player, video, memory)
        session.delay_s, session.refetch_s = delay_s, refetch_s
        return rung

    return Linked(jit.link(handle, example_arguments(), name=None), unwatched)

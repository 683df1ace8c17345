"""A user's own rule: compiled like ours if numba can, and otherwise run by Python in the same loop."""

import functools
import logging
import math
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, cast

from numpy.typing import ArrayLike

from simulator import jit
from simulator.abr import too_slow
from simulator.abr.rule import OPTIONAL_ACTION, Hook, Player, Rule, Video, adapter, example_arguments, observe
from simulator.arrays import Record
from simulator.errors import TwinError
from simulator.jit import compiled
from twin.user_code.compiling import compile_hook
from twin.user_code.declaring import declared_fields, declared_in, shared_record
from twin.user_code.files import UserCode
from twin.user_code.mistakes import NotCompilable, NoVmaf, is_allowed, place_of, refuse

log = logging.getLogger("twin")


@dataclass(eq=False)
class UserRule(Rule):
    arrays: Mapping[str, ArrayLike] = field(default_factory=dict)  # the user's own, of which `shared` is a copy

    def with_current_arrays(self) -> "UserRule":
        """The rule with its arrays as they are now, since a training loop changes them in place."""
        return replace(self, shared=shared_record(self.arrays)) if self.arrays else self


def rule(
    choose: Hook | None = None,
    *,
    parameters: Mapping[str, float] | None = None,
    state: Mapping[str, Any] | None = None,
    shared: Mapping[str, ArrayLike] | None = None,
    downloaded: Hook | None = None,
    ran_dry: Hook | None = None,
    seeked: Hook | None = None,
    abandon: Hook | None = None,
) -> Callable[[Hook], Rule]:
    """Declare `choose(player, video, own)` as an ABR rule. It returns the next segment's rung.

    `parameters` are numbers that a scenario may set or sweep. `state` holds numbers or lists of them,
    fresh for each session. Both are attributes of `own`. `shared` holds arrays that all sessions read, such as
    weights, and is given to each hook that takes a fourth argument.
    """
    declared, initial = declared_fields(parameters, state, reserved=("name", *OPTIONAL_ACTION, "shared_address"))

    def decorate(function: Hook) -> Rule:
        return UserRule(
            function,
            declared,
            initial,
            downloaded=downloaded,
            ran_dry=ran_dry,
            seeked=seeked,
            abandon=abandon or too_slow.abandon,
            arrays=shared or {},
        ).with_current_arrays()

    return cast(Any, decorate(choose)) if choose else decorate  # it may be used without brackets


def load_user_rule(code: UserCode) -> Rule:
    found = declared_in(code, Rule, rule)
    for hook in filter(None, found.hooks):
        if hook.__code__.co_argcount != 3 and not (takes_shared(hook) and found.shared is not None):
            raise TwinError(
                f"{place_of(hook)}: `{hook.__name__}` must take (player, video, own). Change its arguments."
            )
    return found


def takes_shared(hook: Hook) -> bool:
    return hook.__code__.co_argcount == 4


@contextmanager
def guarding_shared(rule: Rule) -> Iterator[None]:
    """Refuse what played inside this if it changed the rule's shared arrays, which numba cannot make read-only."""
    before = rule.shared is not None and zlib.crc32(rule.shared.base)
    yield
    if rule.shared is not None and zlib.crc32(rule.shared.base) != before:
        raise TwinError("It changed `shared`, which all sessions read. Keep what changes in `state=`.")


def link_user_rule(code: UserCode) -> int | None:
    """The address of the compiled rule, or None if Python must run it."""
    return _link(code, code.reach.code_digest)


@functools.cache
def _link(code: UserCode, digest: str) -> int | None:
    """numba freezes globals into the code, so their digest is part of the cache's key."""
    declared = load_user_rule(code)
    if jit.is_disabled():
        return None
    own = declared.new_own({})
    _, session, settings, videos, _ = examples = example_arguments()
    seen = *observe(session, settings, videos), own
    answering = (declared.choose, declared.abandon)
    tests_for_nan: list[bool] = []  # for each function that reads `video.vmaf`
    try:
        choose, *notices, abandon = (
            hook and _compiled(hook, seen, declared.shared, "an int" if hook in answering else None, tests_for_nan)
            for hook in declared.hooks
        )
    except NotCompilable as obstacle:
        log.warning("%s runs interpreted, which is far slower, because numba cannot compile it: %s", code, obstacle)
        return None
    needs_vmaf = bool(tests_for_nan) and not any(tests_for_nan)
    handle = adapter((_checked(choose, needs_vmaf), *notices, _checked(abandon, needs_vmaf)), own.dtype)
    return jit.link(handle, examples, name=None, no_cpython_wrapper=True, **jit.LEAN)


def _compiled(hook: Hook, seen: tuple[Any, ...], shared: Record, returns: str | None, vmaf_readers: list[bool]) -> Any:
    """The hook, compiled, as a function of the player, the video and `own`."""
    if not takes_shared(hook):
        return compile_hook(hook, seen, returns, vmaf_readers)
    inner, shared_type = compile_hook(hook, (*seen, shared), returns, vmaf_readers), shared.dtype
    return compiled(
        lambda player, video, own: inner(player, video, own, jit.record_at(own.shared_address, shared_type))
    )


def _checked(hook: Any, needs_vmaf: bool) -> Hook:
    refuse_apart = jit.dispatcher(refuse, cache=True, _nrt=True)  # raising allocates

    @compiled
    def checked(player: Player, video: Video, own: Record) -> int:
        if needs_vmaf and math.isnan(video.vmaf[0, 0]):
            raise NoVmaf
        rung: int = hook(player, video, own)
        if not is_allowed(rung, len(video.ladder_kbps), own.delay_s):
            refuse_apart(rung, len(video.ladder_kbps), own.delay_s)
        return rung

    return checked

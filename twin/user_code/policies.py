"""A user's own cache policy: a priority for each object, compiled into the same request routine as ours."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, cast

from simulator import jit
from simulator.arrays import Record
from simulator.cdn import policy as policies
from simulator.cdn.policy import Policy
from simulator.cdn.ranked import ranked_policy
from simulator.cdn.store import OWN_BYTES, Cache
from simulator.errors import TwinError
from simulator.jit import compiled
from twin.user_code.compiling import compile_hook
from twin.user_code.declaring import declared_fields, declared_in
from twin.user_code.files import UserCode
from twin.user_code.mistakes import NotCompilable


class Item(NamedTuple):
    key: int
    bytes: float
    hits: int  # since it was stored; 0 on a miss
    priority: float  # as you last returned it; 0 on a miss


class CacheView(NamedTuple):
    time_s: float
    requests: int  # so far, this one included
    capacity_bytes: float
    used_bytes: float
    last_evicted_priority: float


Function = Callable[[Item, CacheView, Record], Any]


def policy(
    priority: Function | None = None,
    /,
    *,
    parameters: Mapping[str, float] | None = None,
    state: Mapping[str, Any] | None = None,
    admit: Function | None = None,
) -> Callable[[Function], Policy]:
    """Declare `priority(item, cache, own)` as a cache policy. It is asked at every request, and the lowest is evicted.

    `admit`, with the same arguments, says whether to store an object that missed.
    """
    declared, initial = declared_fields(parameters, state, reserved=("name",))

    def decorate(function: Any) -> Policy:
        made = ranked_policy("", function, parameters=declared, state=initial)
        if made.new_own({}).nbytes > OWN_BYTES:
            raise TwinError(f"A policy's parameters and state hold at most {OWN_BYTES // 8 - 1} numbers. Keep fewer.")
        return replace(made, admit=cast(Any, admit)) if admit else made

    return cast(Any, decorate(priority)) if priority else decorate  # it may be used without brackets


def load_user_policy(code: UserCode) -> Policy:
    return declared_in(code, Policy, policy)


def link_user_policy(code: UserCode) -> int:
    return _link(code, code.reach.code_digest)


@functools.cache
def _link(code: UserCode, digest: str) -> int:
    declared = load_user_policy(code)
    examples = Item(0, 0.0, 0, 0.0), CacheView(0.0, 0, 0.0, 0.0, 0.0), declared.new_own({})
    try:
        rank = _hook(compile_hook(declared.rank, examples, "a number"))
        admit = declared.admit
        if admit is not policies.no_hook:
            admit = _hook(compile_hook(admit, examples, "true or false"))
    except NotCompilable as obstacle:
        raise TwinError(
            f"{code.path}: numba cannot compile `{code.name}` ({obstacle}). "
            "Use numbers, constant lists, arrays and `math`, and keep what changes in `state=`."
        ) from None
    handle = policies.adapter(declared, rank, admit)
    return jit.link(handle, policies.example_arguments(), name=None, no_cpython_wrapper=True, **jit.LEAN)


def _hook(function: Function) -> policies.Hook:
    @compiled
    def hook(cache: Cache, index: int, own: Record) -> Any:
        entry, store = cache.entries[index], cache.store[0]
        item = Item(entry.key, entry.bytes, entry.hits + 0, entry.rank if entry.stored else 0.0)
        answer = function(
            item, CacheView(store.now_s, store.requests, store.capacity_bytes, store.used_bytes, store.last_rank), own
        )
        if answer != answer:
            raise ValueError("it returned NaN")
        return answer

    return hook

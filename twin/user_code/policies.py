"""A user's own cache policy, compiled into the same request routine as ours. It ranks objects, or queues them."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np

from simulator import jit
from simulator.arrays import Record
from simulator.cdn import fifo
from simulator.cdn import policy as policies
from simulator.cdn.policy import Policy, no_hook
from simulator.cdn.ranked import ranked_policy
from simulator.cdn.store import OWN_BYTES, Cache, dequeue
from simulator.errors import TwinError
from simulator.jit import compiled
from twin.queues import entry as checked_entry
from twin.user_code.compiling import compile_hook
from twin.user_code.declaring import declared_fields, declared_in
from twin.user_code.files import UserCode
from twin.user_code.mistakes import NotCompilable

RETURNS = {"rank": "a number", "admit": "true or false", "evict": "an int"}  # the others return nothing


class Item(NamedTuple):
    """The object that was requested."""

    key: int
    bytes: float
    hits: int  # since it was stored; 0 on a miss
    priority: float  # as you last returned it; 0 on a miss
    slot: int


class CacheView(NamedTuple):
    time_s: float
    requests: int  # so far, this one included
    capacity_bytes: float
    used_bytes: float
    last_evicted_priority: float
    tables: Cache  # for `twin.queues`


Function = Callable[[Item, CacheView, Record], Any]


@dataclass(frozen=True)
class UserPolicy:
    base: Policy  # with the user's parameters and state, and our hooks where they gave none
    hooks: Mapping[str, Function]  # by the name of the field of Policy that each stands for


def policy(
    priority: Function | None = None,
    /,
    *,
    parameters: Mapping[str, float] | None = None,
    state: Mapping[str, Any] | None = None,
    admit: Function | None = None,
) -> Callable[[Function], UserPolicy]:
    """Declare `priority(item, cache, own)` as a cache policy. It is asked at every request, and the lowest is evicted.

    `admit`, with the same arguments, says whether to store an object that missed.
    """
    decorate = _declaring("rank", ranked_policy("", policies.no_rank), parameters, state, admit=admit)
    return cast(Any, decorate(priority)) if priority else decorate  # it may be used without brackets


def queue_policy(
    evict: Function | None = None,
    /,
    *,
    parameters: Mapping[str, float] | None = None,
    state: Mapping[str, Any] | None = None,
    hit: Function | None = None,
    insert: Function | None = None,
    admit: Function | None = None,
) -> Callable[[Function], UserPolicy]:
    """Declare `evict(item, cache, own)` as a cache policy. It returns the slot to free, until there is room for `item`.

    A new object joins queue 1 of `twin.queues`, and `insert` is then told of it. `hit` is told of each hit.
    """
    base = Policy("", no_hook, fifo.insert, fifo.evict)
    decorate = _declaring("evict", base, parameters, state, hit=hit, insert=insert, admit=admit)
    return cast(Any, decorate(evict)) if evict else decorate


def _declaring(
    decorated: str, base: Policy, parameters: Any, state: Any, **hooks: Function | None
) -> Callable[[Function], UserPolicy]:
    declared, initial = declared_fields(parameters, state, reserved=("name",))
    base = replace(base, parameters=declared, state=initial)
    if base.new_own({}).nbytes > OWN_BYTES:
        raise TwinError(f"A policy's parameters and state hold at most {OWN_BYTES // 8 - 1} numbers. Keep fewer.")
    given = {name: hook for name, hook in hooks.items() if hook}
    return lambda function: UserPolicy(base, {decorated: function} | given)


def load_user_policy(code: UserCode) -> Policy:
    return declared_in(code, UserPolicy, policy).base


def link_user_policy(code: UserCode) -> int:
    return _link(code, code.reach.code_digest)


@functools.cache
def _link(code: UserCode, digest: str) -> int:
    declared, arguments = declared_in(code, UserPolicy, policy), policies.example_arguments()
    examples = Item(0, 0.0, 0, 0.0, 0), CacheView(0.0, 0, 0.0, 0.0, 0.0, arguments[1]), declared.base.new_own({})
    try:
        hooks: dict[str, Any] = {
            name: _as_hook(name, compile_hook(function, examples, RETURNS.get(name)))
            for name, function in declared.hooks.items()
        }
    except NotCompilable as obstacle:
        raise TwinError(
            f"{code.path}: numba cannot compile `{code.name}` ({obstacle}). "
            "Use numbers, constant lists, arrays and `math`, and keep what changes in `state=`."
        ) from None
    handle = policies.adapter(replace(declared.base, **hooks))
    return jit.link(handle, arguments, name=None, no_cpython_wrapper=True, **jit.LEAN)


@compiled
def _item(cache: Cache, index: int) -> Item:
    entry = cache.entries[index]
    return Item(entry.key, entry.bytes, entry.hits + 0, entry.rank if entry.stored else 0.0, int(np.int64(index)))


@compiled
def _view(cache: Cache) -> CacheView:
    store = cache.store[0]
    time_s = store.age_s + store.now_s
    return CacheView(time_s, store.requests, store.capacity_bytes, store.used_bytes, store.last_rank, cache)


def _as_hook(name: str, function: Function) -> policies.Hook:
    """The user's function, with the arguments and the duties of our hook of that name."""

    def tell(cache: Cache, index: int, own: Record) -> Any:
        return function(_item(cache, index), _view(cache), own)

    def rank(cache: Cache, index: int, own: Record) -> Any:
        answer = function(_item(cache, index), _view(cache), own)
        if answer != answer:
            raise ValueError("it returned NaN")
        return answer

    def insert(cache: Cache, index: int, own: Record) -> bool:
        fifo.insert(cache, index, own)
        function(_item(cache, index), _view(cache), own)
        return True

    def evict(cache: Cache, index: int, own: Record) -> int:
        slot = function(_item(cache, index), _view(cache), own)
        checked_entry(_view(cache), slot)
        return dequeue(cache, slot)

    return compiled({"rank": rank, "insert": insert, "evict": evict}.get(name, tell))

"""What a cache policy is, and how it is plugged into a cache."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from simulator import jit
from simulator.cdn.store import EVICT, HIT, INSERTED, Cache, cache_at, new_caches
from simulator.jit import compiled
from simulator.parameters import Parameter

Hook: TypeAlias = Callable[[Cache, int], Any]


@compiled
def no_hook(cache: Cache, index: int) -> None:
    pass


@dataclass(eq=False)
class Policy:
    """Each hook takes the cache and the entry that was requested."""

    about: str
    hit: Hook
    inserted: Hook
    evict: Hook  # lets go of an entry, and returns it
    rescored: Hook = no_hook  # every entry's worth has changed
    parameters: Mapping[str, Parameter] = field(default_factory=dict)


@functools.cache
def link_policy(name: str, policy: Policy) -> int:
    hit, inserted, evict, rescored = policy.hit, policy.inserted, policy.evict, policy.rescored

    def handle(event: int, cache: Cache, index: int) -> int:
        victim = 0
        if event == HIT:
            hit(cache, index)
        elif event == INSERTED:
            inserted(cache, index)
        elif event == EVICT:
            victim = evict(cache, index)
        else:
            rescored(cache, index)
        return victim

    examples = HIT, cache_at(new_caches(1, 0, 0.0), 0), 0
    return jit.link(handle, examples, name=f"policy_{name}", no_cpython_wrapper=True, **jit.LEAN)

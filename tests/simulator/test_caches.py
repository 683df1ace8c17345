from collections import OrderedDict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulator import jit
from simulator.cdn import POLICIES
from simulator.cdn.policy import link_policy
from simulator.cdn.store import cache_at, enlarged, is_cramped, new_caches, request

requests = st.lists(st.tuples(st.integers(0, 40), st.floats(0, 1)), min_size=30, max_size=300)
ask = jit.dispatcher(
    lambda caches, key, size, worth: request(cache_at(caches, 0), key, size, worth)[0], cache=False, **jit.LEAN
)


def size_of(key):
    return float(1 + key * 7 % 23)


def replay(policy, capacity, log):
    caches = new_caches(1, link_policy(policy, POLICIES[policy]), capacity, room=2)
    for key, worth in log:
        if is_cramped(cache_at(caches, 0)):
            caches = enlarged(caches)
        yield ask(caches, key, size_of(key), worth), caches.entries[0][caches.entries[0]["bytes"] > 0]


@pytest.mark.parametrize("policy", POLICIES)
@given(requests, st.integers(1, 300))
def test_a_cache_never_exceeds_its_size(policy, log, capacity):
    for _, held in replay(policy, capacity, log):
        assert held["bytes"].sum() <= capacity
        assert len(set(held["key"])) == len(held)


@given(requests, st.integers(1, 300))
def test_lru_is_lru(log, capacity):
    model = OrderedDict()
    for (key, _), (hit, _) in zip(log, replay("lru", capacity, log), strict=True):
        assert hit == (key in model)
        if size_of(key) <= capacity:
            model[key] = size_of(key)
            model.move_to_end(key)
        while sum(model.values()) > capacity:
            model.popitem(last=False)


@given(requests, st.integers(30, 300))
def test_predicted_evicts_what_is_worth_least(log, capacity):
    before = {}
    for (key, worth), (_, held) in zip(log, replay("predicted", capacity, log), strict=True):
        before[key] = worth
        evicted = [before.pop(gone) for gone in set(before) - set(held["key"])]
        assert max(evicted, default=0) <= min(before.values(), default=1)

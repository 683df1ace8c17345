from collections import OrderedDict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulator import jit
from simulator.cdn import POLICIES
from simulator.cdn.policy import REQUEST, ask
from simulator.cdn.store import cache_at, enlarged, is_table_full, new_caches
from tests.helpers import write
from twin import TwinError
from twin.experiment.world.plugins import choose_policy
from twin.section import Choice

requests = st.lists(st.tuples(st.integers(0, 40), st.floats(0, 1)), min_size=30, max_size=300)
request = jit.dispatcher(
    lambda caches, key, size, score: ask(cache_at(caches, 0), REQUEST, key, size, score)[0], cache=False, **jit.LEAN
)
LOG = [(key * key % 37, 0.0) for key in range(400)]


def size_of(key):
    return float(1 + key * 7 % 23)


def replay(policy, capacity, log, admission="all"):
    chosen = choose_policy(Choice(name=policy))
    caches = new_caches(chosen.new_stores(admission, [capacity]), room=8)
    for key, score in log:
        if is_table_full(cache_at(caches, 0)):
            caches = enlarged(caches)
        yield request(caches, key, size_of(key), score), caches.entries[0][caches.entries[0]["stored"]]


@pytest.mark.parametrize("policy", POLICIES)
@given(requests, st.integers(1, 300), st.sampled_from(["all", "second-hit"]))
def test_a_cache_never_exceeds_its_size(policy, log, capacity, admission):
    for _, held in replay(policy, capacity, log, admission):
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
    for (key, score), (_, held) in zip(log, replay("predicted", capacity, log), strict=True):
        before[key] = score
        if key not in held["key"]:  # refused, so nothing made way
            del before[key]
            assert set(before) == set(held["key"])
        evicted = [before.pop(gone) for gone in set(before) - set(held["key"])]
        assert max(evicted, default=0) <= min(before.values(), default=1)


def hits(policy, **keys):
    return [hit for hit, _ in replay(policy, 120, LOG, **keys)]


def test_second_hit_keeps_one_off_objects_out_of_a_full_cache():
    log = [(0, 0.0), (23, 0.0), (0, 0.0), (23, 0.0), (23, 0.0)]
    assert [hit for hit, _ in replay("lru", 1, log, "second-hit")] == [False, False, True, False, True]


def test_a_users_policy_ranks_and_admits():
    write(
        "mine.py",
        """import twin

def priority(item, cache, own):
    return cache.requests

@twin.policy(parameters={"most_bytes": 10}, admit=lambda item, cache, own: item.bytes <= own.most_bytes)
def small_only(item, cache, own):
    return cache.requests
""",
    )
    assert hits("mine.py") == hits("lru") != hits("fifo")
    assert {size_of(key) <= 10 for (key, _), hit in zip(LOG, hits("mine.py:small_only"), strict=True) if hit} == {True}


@pytest.mark.parametrize(("body", "says"), [("pass", "Return a number"), ("return open('x')", "cannot compile")])
def test_a_users_mistakes_are_clear_errors(body, says):
    write("bad.py", f"def priority(item, cache, own):\n    {body}\n")
    with pytest.raises(TwinError, match=says):
        hits("bad.py")

"""Policies written with queues do what the built-in ones of those names do."""

import re
from pathlib import Path

import numpy as np
import pytest

import twin
from tests.helpers import SERVICE, write

DOCS = Path(__file__).parents[2] / "docs" / "cdn.md"
SIEVE = re.search(r"# my_sieve\.py\n(.*?)```", DOCS.read_text(encoding="utf-8"), re.DOTALL)[1]
HEAD = "import twin\nfrom twin import queues\n"
LRU = """
def hit(item, cache, own): queues.move(cache, item.slot, 2)
def insert(item, cache, own): queues.move(cache, item.slot, 2)

@twin.queue_policy(hit=hit, insert=insert)
def evict(item, cache, own): return queues.oldest(cache, 2)
"""


def replay(policies):
    objects = np.random.default_rng(0).zipf(1.1, 30_000) % 9000
    write("log.csv", "object,size\n" + "".join(f"{each},{1 + each % 7}\n" for each in objects))
    return twin.cache("log.csv", policy=policies, capacity="8000", score_from="start")["misses"].to_list()


@pytest.mark.parametrize(("name", "text"), [("sieve", SIEVE), ("lru", HEAD + LRU)], ids=["sieve", "lru"])
def test_it_misses_as_the_built_in_one_does(name, text):
    write("mine.py", text)
    mine, built_in, fifo = replay(f"mine.py:evict,{name},fifo")
    assert mine == built_in != fifo


def test_it_does_so_in_a_run_too():
    write("mine.py", SIEVE)
    sweep = {"cdn.policy": ["mine.py:evict", "sieve", "fifo"]}
    mine, built_in, fifo = twin.run(SERVICE | {"sweep": sweep}, {"demand.warmup_days": 0}).summary["origin_gb"]
    assert mine == built_in != fifo


@pytest.mark.parametrize(
    ("body", "says"),
    [
        ("return 0", "holds no object"),
        ("return item.slot", "holds no object"),
        ("return queues.newer(cache, 10**9)", "holds no object"),
        ("return queues.oldest(cache, 5)", "from 1 to 4"),
        ("return 1.5", "Return an int"),
    ],
)
def test_a_slot_or_a_queue_that_does_not_exist_is_refused(body, says):
    write("mine.py", f"{HEAD}@twin.queue_policy\ndef evict(item, cache, own): {body}")
    with pytest.raises(twin.TwinError, match=rf"mine\.py.*{says}"):
        replay("mine.py:evict")

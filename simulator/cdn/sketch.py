"""A count-min sketch of how often keys were requested lately, whether or not they are stored."""

from simulator.cdn.store import Cache, scramble
from simulator.jit import compiled

HASHES, MOST = 4, 15
SAMPLE = 10  # counts are halved after this many requests for each object that the cache holds
LINE = 64  # a key's counters share one line of the processor's cache


@compiled
def counter_of(cache: Cache, key: int, which: int) -> int:
    line = scramble(key) * LINE & (len(cache.sketch) - 1)
    # `scramble` is linear: without the XOR, keys that share a line would share their counters too.
    picks = scramble(scramble(key) ^ key)
    return line + (LINE // HASHES) * which + (picks >> (4 * which) & (LINE // HASHES - 1))


@compiled
def frequency(cache: Cache, key: int) -> int:
    least = MOST
    for which in range(HASHES):
        least = min(least, cache.sketch[counter_of(cache, key, which)])
    return least


@compiled
def count(cache: Cache, key: int) -> None:
    store = cache.store[0]
    for which in range(HASHES):
        counter = counter_of(cache, key, which)
        cache.sketch[counter] += cache.sketch[counter] < MOST
    store.sketched += 1
    if store.evictions and store.sketched > SAMPLE * max(store.stored, LINE):
        store.sketched //= 2
        for counter in range(len(cache.sketch)):
            cache.sketch[counter] >>= 1

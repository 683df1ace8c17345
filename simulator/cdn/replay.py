"""Recorded requests against one cache a site. Unlike a player's, they do not react to a miss."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simulator.arrays import Floats, Ints, Records, record_type
from simulator.cdn.policy import PUSH, REQUEST, RESCORED, ask
from simulator.cdn.steadiness import NEARLY_ALL, steadiness
from simulator.cdn.store import (
    NOWHERE,
    Caches,
    bucket_of,
    cache_at,
    enlarged,
    find,
    holds,
    is_table_full,
    new_caches,
)
from simulator.jit import AHEAD, entry, prefetch

LEAST_TO_TAILOR = 2**17  # requests at once; a shorter log would not repay the compiling
PROMISED = math.inf  # the score of a pushed copy that is known to be needed, until it is requested
TALLY = record_type(
    requests=np.int64,
    bytes=np.float64,
    misses=np.int64,
    miss_bytes=np.float64,
    pushed_bytes=np.float64,
    cold_requests=np.int64,  # all the requests, if the cache had not filled when scoring began
)


class Requests(NamedTuple):
    """Columns of one length, in time order."""

    time_s: Floats
    key: Ints  # objects are numbered from 0
    bytes: Floats
    site: Ints
    pair: Ints  # so are pairs of a site and an object

    def part(self, start: int, stop: int) -> "Requests":
        return Requests._make(column[start:stop] for column in self)


class Copies(NamedTuple):
    """Objects to push to one cache, in order."""

    key: Ints
    bytes: Floats
    score: Floats

    def after(self, count: int) -> "Copies":
        return Copies._make(column[count:] for column in self)

    def unscored(self) -> "Copies":
        return self._replace(score=np.zeros(len(self.key)))


def rescore(caches: Caches, score_of: Callable[[Ints, Ints], Floats] | None) -> None:
    """Score what the caches hold anew, by its cache and key, but keep what is PROMISED. With None, all score 0."""
    entries = caches.entries
    if score_of is None:
        entries["score"] = 0
    else:
        at = np.nonzero(entries["stored"] & (entries["score"] != PROMISED))
        entries["score"][at] = score_of(at[0], entries["key"][at])
    announce_scores(caches)


def end_promises(caches: Caches) -> None:
    """Let the next `rescore` treat copies that were never requested like any other object."""
    caches.entries["score"][caches.entries["score"] == PROMISED] = 0


class Sites:
    """A cache for each of `stores`, and a tally of what each has served."""

    def __init__(self, stores: Records) -> None:
        self.caches = new_caches(stores)
        self.tallies = np.zeros(len(stores), TALLY)
        self._warmed = self.caches.stores.copy()

    def serve(self, requests: Requests, score: Floats) -> None:
        done, as_played = 0, Caches.tailored if len(score) >= LEAST_TO_TAILOR else lambda caches: caches
        while (done := _serve(as_played(self.caches), self.tallies, requests, score, done)) < len(score):
            self.caches = enlarged(self.caches)

    def push(self, site: int, copies: Copies, most_bytes: float, now_s: float) -> int:
        """Send copies until `most_bytes` have gone, and return how many were dealt with.

        A copy that the site already holds, or that the policy refuses, is not sent.
        """
        done, tally = 0, self.tallies[site]
        self.caches.stores["now_s"][site], until_bytes = now_s, tally["pushed_bytes"] + most_bytes
        while done < len(copies.key) and tally["pushed_bytes"] < until_bytes:
            if is_table_full(cache_at(self.caches, site)):
                self.caches = enlarged(self.caches)
            done = _push(self.caches, self.tallies, site, copies, done, until_bytes)
        return done

    def start_scoring(self) -> None:
        self.tallies[:], self._warmed = 0, self.caches.stores.copy()

    def count_cold_requests(self) -> None:
        """Count the requests that met a cold cache, at the end of a replay that had a warm-up."""
        is_cold = steadiness(self._warmed, self.caches.stores["used_bytes"], turnovers=1) < NEARLY_ALL
        self.tallies["cold_requests"] = self.tallies["requests"] * is_cold


@entry()
def _serve(caches: Caches, tallies: Records, requests: Requests, score: Floats, at: int) -> int:
    """Stops early at a site whose tables are full."""
    keys, at, end = requests.key, max(at, 0), len(score)  # numba then knows that no index is negative
    while at < end and not is_table_full(cache_at(caches, requests.site[at])):
        site, start = requests.site[at], at
        cache, misses, asked_bytes, miss_bytes = cache_at(caches, site), 0, 0.0, 0.0
        while at < end and requests.site[at] == site and not is_table_full(cache):
            if at + 2 * AHEAD < end and len(tallies) == 1:
                prefetch(cache.buckets, bucket_of(cache, keys[at + 2 * AHEAD]))
                prefetch(cache.entries, cache.buckets[bucket_of(cache, keys[at + AHEAD])])
            size, cache.store[0].now_s = requests.bytes[at], requests.time_s[at]
            missed = not ask(cache, REQUEST, keys[at], size, score[at])[0]
            at, misses = at + 1, misses + missed
            asked_bytes, miss_bytes = asked_bytes + size, miss_bytes + size * missed
        tally = tallies[site]
        tally.requests, tally.misses = tally.requests + at - start, tally.misses + misses
        tally.bytes, tally.miss_bytes = tally.bytes + asked_bytes, tally.miss_bytes + miss_bytes
    return at


@entry()
def _push(caches: Caches, tallies: Records, site: int, copies: Copies, at: int, until_bytes: float) -> int:
    cache, tally = cache_at(caches, site), tallies[site]
    while at < len(copies.key) and tally.pushed_bytes < until_bytes and not is_table_full(cache):
        if not holds(cache, find(cache, copies.key[at]), cache.store[0].now_s):
            is_stored = ask(cache, PUSH, copies.key[at], copies.bytes[at], copies.score[at])[1] != NOWHERE
            tally.pushed_bytes += copies.bytes[at] * is_stored
        at += 1
    return at


@entry()
def announce_scores(caches: Caches) -> None:
    for site in range(len(caches.stores)):
        ask(cache_at(caches, site), RESCORED, 0, 0.0, 0.0)

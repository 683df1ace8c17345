"""The requests so far, as a forecaster may see them. Memory follows the distinct objects, not the requests."""

from typing import NamedTuple

import numpy as np

from simulator.arrays import Floats, Ints
from simulator.cdn.replay import Requests
from simulator.units import DAY_S, HOUR_S
from twin.caching.forecast.counts import COUNT, COUNTS, WIDTH, Rows, count, describe
from twin.inputs.requests import RequestLog

# A row holds the object's counts at its site, then these, then its counts at all sites if there are several.
SIZE, SITE, SITE_SHARE, HOUR, POOLED = range(WIDTH, WIDTH + 5)
RECENT = 1 << 21  # requests kept to sample from
LEAST_AFFINITY = 0.001
HOLE_GAPS, SHORTEST_HOLE_S = 2000, 60  # a silence longer than this many mean gaps is missing data


class Objects(NamedTuple):
    """Each at one site."""

    site: Ints
    key: Ints
    pair: Ints  # the log's number for the two together, or -1

    def take(self, rows: Ints) -> "Objects":
        return Objects._make(column[rows] for column in self)


class Past:
    def __init__(self, log: RequestLog) -> None:
        self.log, sites = log, len(log.sites)
        self.at_site = np.zeros(len(log.pair_key) + 1, COUNTS)  # the last stays empty, like any not yet requested
        self.pooled = np.zeros(log.objects, COUNTS) if sites > 1 else None
        self.bytes = np.zeros(log.objects)
        self.recent_pairs = np.zeros(RECENT, np.int64)
        self.site_shares = np.full(sites, 1 / sites)  # lately
        self._step_requests, self._site_requests = np.zeros((2, sites))
        self.affinity, self._at_same_site, self._repeats = LEAST_AFFINITY, 0.0, 0
        self.now = self.pairs_seen = 0  # `now` is the number of the next request
        self.first_s = self.now_s = log.time_s(0)
        self.last_hole = -1  # the request that ended it
        codes = log.pair_site * log.objects + log.pair_key
        self._pairs = codes.argsort()
        self._codes = codes[self._pairs]

    def add(self, requests: Requests) -> Rows:
        """Each row tells of its request and earlier ones alone."""
        rows, numbers = self._new_rows(requests.site, requests.time_s), self.now + np.arange(len(requests.key))
        count(self.at_site, requests.pair, self.now, rows, 0)
        if self.pooled is not None:
            count(self.pooled, requests.key, self.now, rows, POOLED)
            here, anywhere = (rows[rows[:, POOLED + COUNT] > 1, column] - 1 for column in (COUNT, POOLED + COUNT))
            self._at_same_site += float((here / anywhere).sum(dtype=float))
            self._repeats += len(here)
        rows[:, SIZE] = self.bytes[requests.key] = requests.bytes
        self.recent_pairs[numbers % RECENT] = requests.pair
        self._step_requests += np.bincount(requests.site, minlength=len(self.site_shares))
        if self.log.has_clock:
            before_s = np.r_[self.now_s, requests.time_s[:-1]]
            longest_s = np.maximum(HOLE_GAPS * (before_s - self.first_s) / np.maximum(numbers, 1), SHORTEST_HOLE_S)
            self.last_hole = int(numbers[requests.time_s - before_s > longest_s].max(initial=self.last_hole))
        self.now, self.now_s = self.now + len(numbers), float(requests.time_s[-1])
        self.pairs_seen += int((rows[:, COUNT] == 1).sum())
        return rows

    def end_step(self) -> None:
        if self._step_requests.any():
            self.site_shares += 0.1 * (self._step_requests / self._step_requests.sum() - self.site_shares)
        self._site_requests += self._step_requests
        self._step_requests[:] = 0
        if self._repeats:
            # How much likelier than by chance two requests for an object are to be at one site, from 0 to 1.
            by_chance = float((self._site_requests**2).sum()) / self.now**2
            excess = (self._at_same_site / self._repeats - by_chance) / max(1 - by_chance, LEAST_AFFINITY)
            self.affinity = min(max(excess, LEAST_AFFINITY), 0.5)

    def share_at_site(self, rows: Rows) -> Floats | float:
        """The share of each row's object's coming requests that will be at its site, by a Dirichlet prior."""
        if self.pooled is None:
            return 1.0
        prior, usual = 1 / self.affinity - 1, self._site_requests + 1
        here = rows[:, COUNT] + prior * (usual / usual.sum())[rows[:, SITE].astype(int)]
        shares: Floats = here / (rows[:, POOLED + COUNT] + prior)
        return shares

    def find(self, site: Ints, key: Ints) -> Objects:
        codes = site * self.log.objects + key
        if len(self._codes) == len(self.log.sites) * self.log.objects:  # every pair is requested, as at a lone site
            return Objects(site, key, self._pairs[codes])
        places = np.minimum(self._codes.searchsorted(codes), len(self._codes) - 1)
        return Objects(site, key, np.where(self._codes[places] == codes, self._pairs[places], -1))

    def describe(self, objects: Objects) -> Rows:
        rows = self._new_rows(objects.site, self.now_s)
        describe(self.at_site, objects.pair, self.now, rows, 0)
        if self.pooled is not None:
            describe(self.pooled, objects.key, self.now, rows, POOLED)
        rows[:, SIZE] = self.bytes[objects.key]
        return rows

    def sample(self, size: int, random: np.random.Generator) -> Objects:
        """A sample of past requests, on every time scale. Some are moved to another site, as a pushed copy would be."""
        longest = min(self.now, RECENT)
        lags = np.exp(random.uniform(np.log(max(longest / 300, 1)), np.log(longest), size)).astype(int)
        pairs = self.recent_pairs[(self.now - lags) % RECENT]
        sites = self.log.pair_site[pairs]
        sites[: size // 10] = random.integers(len(self.site_shares), size=size // 10)
        return self.find(sites, self.log.pair_key[pairs])

    def _new_rows(self, sites: Ints, times_s: Floats | float) -> Rows:
        rows = np.zeros((len(sites), POOLED + WIDTH * (self.pooled is not None)), np.float32)
        rows[:, SITE], rows[:, SITE_SHARE] = sites, self.site_shares[sites]
        if self.log.has_clock:
            # Until the hour has come round again, trees would only learn the warm-up from it.
            rows[:, HOUR] = np.where(times_s - self.first_s > DAY_S, times_s % DAY_S / HOUR_S, -1)
        return rows

"""Daily rounds that push copies to a recorded log's sites, which also fill on demand.

A copy costs the same bytes as the miss that it saves, only at a quieter hour. So it pays only if it will very likely
be requested before it is evicted.
"""

import math
from collections.abc import Callable

import numpy as np

from simulator.arrays import Floats, Ints
from simulator.cdn.replay import Copies, Requests, Sites
from simulator.errors import TwinError
from simulator.units import DAY_S, HOUR_S
from twin.inputs.requests import RequestLog
from twin.section import nearest
from twin.storage.log_forecast import LogForecast
from twin.storage.log_forecast.guard import PROMISED
from twin.storage.log_forecast.past import PRIOR_REQUESTS

HOURS = 24
MOST_CANDIDATES = 500_000  # pairs of a site and an object, in one round
UNCONDITIONAL = 1e-9  # the score of a copy that is sent whether or not it pays


class LogPlacement:
    """One of PLACEMENTS, as a hook for the replay. `predicted` needs the replay's own `forecast`."""

    def __init__(
        self,
        log: RequestLog,
        name: str,
        forecast: LogForecast | None = None,
        *,
        copies: int = 2,
        least_chance: float = 0.9,
        capacity_share: float = 0.5,
    ) -> None:
        if name not in _WANTED:
            raise TwinError(f"No placement is called {name!r}. {nearest(name, PLACEMENTS)}")
        if len(log.sites) < 2:
            raise TwinError(f"{log.path}: placement needs several sites. Name their column: `--column site=THEIRS`.")
        self.due_s = log.time_s(0) + DAY_S
        if not log.has_clock or log.time_s(log.requests - 1) < self.due_s:
            raise TwinError(f"{log.path}: copies move daily, so times must span over a day. Use `--placement none`.")
        self.log, self.name, self.forecast = log, name, forecast
        self.copies_each, self.least_hits, self.capacity_share = copies, -math.log1p(-least_chance), capacity_share
        self.by_hour = np.zeros(HOURS)
        self.by_pair = np.zeros(len(log.pair_key))  # requests since the last round
        self.bytes = np.zeros(log.objects)
        self.turnover_bytes = np.zeros(len(log.sites))  # the distinct bytes of a day
        self.now = self.objects_seen = self.objects_at_round = 0

    def observe(self, requests: Requests) -> None:
        self.by_hour += np.bincount((requests.time_s // HOUR_S % HOURS).astype(int), requests.bytes, HOURS)
        np.add.at(self.by_pair, requests.pair, 1)
        self.bytes[requests.key] = requests.bytes
        self.now += len(requests.key)
        self.objects_seen = max(self.objects_seen, int(requests.key.max()) + 1)

    def plan(self, now_s: float) -> None:
        quietest_s = HOUR_S * int(self.by_hour.argmin())
        soonest_s = now_s + DAY_S / 2
        self.due_s = soonest_s + (quietest_s - soonest_s) % DAY_S
        # The first day, or a hole in the log, may end at a busy hour. But a site that closes has no quiet requests.
        quietest = self.by_hour.min()
        if quietest and self.by_hour[int(now_s // HOUR_S % HOURS)] > max(self.by_hour.mean(), 2 * quietest):
            self.wanted = self.ranked(np.zeros(0, np.int64), np.zeros((0, 0)))
            return
        self.day_requests = self.now * DAY_S / (now_s - self.log.time_s(0))
        self.wanted = _WANTED[self.name](self)
        asked_bytes = self.log.pair_bytes * (self.by_pair > 0)
        self.turnover_bytes = np.bincount(self.log.pair_site, asked_bytes, len(self.log.sites)).astype(float)
        self.by_pair[:], self.objects_at_round = 0, self.objects_seen

    def copies(self, sites: Sites) -> Copies:
        """The most wanted, within a share of each cache. They are sent last, so that LRU keeps them longest."""
        wanted, capacity_bytes = self.wanted, sites.caches.stores["capacity_bytes"]
        stay = np.minimum(capacity_bytes / np.maximum(self.turnover_bytes, 1), 1)  # in days, if never requested
        pays = (wanted.score * stay[wanted.site] >= self.least_hits) | (wanted.score == UNCONDITIONAL)
        pays &= wanted.bytes <= self.capacity_share * capacity_bytes[wanted.site]
        chosen = []
        for site, room_bytes in enumerate(self.capacity_share * capacity_bytes):
            rows = np.flatnonzero(pays & (wanted.site == site))
            chosen.append(rows[wanted.bytes[rows].cumsum() <= room_bytes][::-1])
        copies = Copies._make(column[np.concatenate(chosen)] for column in wanted)
        return copies._replace(score=np.where(copies.score == PROMISED, PROMISED, 0.0))

    def popular(self) -> tuple[Ints, Floats]:
        """The objects most requested since the last round, and their requests, [object, site]."""
        log = self.log
        totals = np.bincount(log.pair_key, self.by_pair, log.objects)
        keys = np.argsort(-totals, kind="stable")[: min(np.count_nonzero(totals), MOST_CANDIDATES // len(log.sites))]
        row = np.full(log.objects, -1)
        row[keys] = np.arange(len(keys))
        counts = np.zeros((len(keys) + 1, len(log.sites)))  # the last row takes all other objects
        counts[row[log.pair_key], log.pair_site] = self.by_pair
        return keys, counts[:-1]

    def ranked(self, keys: Ints, hits: Floats) -> Copies:
        """The copies to push, from the day's expected hits, [object, site]."""
        rows, sites = np.nonzero(hits)
        order = np.argsort(-hits[rows, sites], kind="stable")
        rows, sites = rows[order], sites[order]
        return Copies(sites, keys[rows], self.bytes[keys[rows]], hits[rows, sites])


def fixed(placement: LogPlacement) -> Copies:
    """Each object first seen since the last round goes to the same number of sites, as in HDFS; the newest first."""
    count = len(placement.log.sites)
    keys = np.arange(placement.objects_at_round, placement.objects_seen)[::-1][: MOST_CANDIDATES // count]
    return placement.ranked(
        keys, np.where((np.arange(count) - keys[:, None]) % count < placement.copies_each, UNCONDITIONAL, 0.0)
    )


def proportional(placement: LogPlacement) -> Copies:
    """Copies in proportion to the last day's requests, `copies` for the average object, where it was wanted most."""
    keys, counts = placement.popular()
    totals = counts.sum(axis=1, keepdims=True)
    shares = (counts + PRIOR_REQUESTS * counts.sum(axis=0) / counts.sum()) / (totals + PRIOR_REQUESTS)
    places = (-shares).argsort(axis=1, kind="stable").argsort(axis=1)
    return placement.ranked(keys, totals * shares * (places < np.rint(placement.copies_each * totals / totals.mean())))


def predicted(placement: LogPlacement) -> Copies:
    assert placement.forecast, "the placement `predicted` needs a forecast"
    keys, counts = placement.popular()
    rows, sites = np.indices(counts.shape).reshape(2, -1)
    # Rates fade, so a forecast of a shorter span is not stretched to the day.
    hits = placement.forecast.hits(sites, keys[rows]) * min(
        placement.day_requests / placement.forecast.model.span_requests, 1
    )
    return placement.ranked(keys, hits.reshape(counts.shape))


def foresight(placement: LogPlacement) -> Copies:
    """What each site will really be asked for before the next round, the soonest first."""
    log = placement.log
    coming = log.read(placement.now, min(placement.now + MOST_CANDIDATES, log.requests))
    coming = coming.part(0, int(coming.time_s.searchsorted(placement.due_s)))
    firsts = np.sort(np.unique(coming.pair, return_index=True)[1])
    return Copies(coming.site[firsts], coming.key[firsts], coming.bytes[firsts], np.full(len(firsts), PROMISED))


_WANTED: dict[str, Callable[[LogPlacement], Copies]] = {
    "fixed": fixed,
    "proportional": proportional,
    "predicted": predicted,
    "foresight": foresight,
}
PLACEMENTS = ("none", *_WANTED)

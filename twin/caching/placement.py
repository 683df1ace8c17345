"""Rounds that push copies to sites, which also fill on demand.

A copy costs the same bytes as the miss that it saves, only at a quieter hour. So it pays only if it will very likely
be requested before it is evicted.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simulator.arrays import Floats, Ints, Records
from simulator.cdn.replay import PROMISED, Copies, Requests
from simulator.service import span_s
from simulator.units import DAY_S, HOUR_S
from twin.caching import settings
from twin.caching.forecast import Forecast
from twin.inputs.requests import RequestLog

QUIET_HOURS = 8
PRIOR_REQUESTS = 8.0  # how many requests the sites' usual shares count for, for one object
MOST_CANDIDATES = 500_000  # pairs of a site and an object, in one round


class Wanted(NamedTuple):
    """What a placement asks for in one round."""

    keys: Ints
    hits: Floats  # expected before the next round, [object, site]; 0 where no copy is wanted
    unconditional: bool = False  # copy them whether or not it pays
    foreseen: bool = False  # the forecast cannot know of these hits, so the copies are PROMISED
    first_s: Floats | None = None  # when each is first requested, if the hits are certain


class Parts(NamedTuple):
    """The cached objects that some of the log's objects consist of: a video's segments, or each object itself."""

    row: Ints  # of the log's object, among those that were asked about
    key: Ints
    bytes: Floats
    share: Floats  # its requests for each of the whole's


class Placement:
    """A hook that decides at each round what is `wanted`, and then the `copies` for any caches.

    Rounds count requests from `start_s` on. A scenario gives its `library` of videos, which tells their uploads.
    """

    def __init__(
        self,
        log: RequestLog,
        keys: settings.Placement,
        forecast: Forecast | None,
        start_s: float | None = None,
        library: Records | None = None,
    ) -> None:
        self.log, self.keys, self.forecast, self.library = log, keys, forecast, library
        self.start_s = self.round_s = self.now_s = log.time_s(0) if start_s is None else start_s
        self.period_s, self.seen = keys.every_days * DAY_S, 0
        self.born_s, self.bytes = np.full(log.objects, np.inf), np.zeros(log.objects)
        if library is not None:
            self.born_s[: len(library)] = self.start_s + library["upload_s"]
        self.by_hour = np.zeros(24)
        self.by_pair, self.totals = np.zeros(len(log.pair_key)), np.zeros(log.objects)  # in this period; in all
        # Of the day, for the latest round's copies and for the next. The quietest take a whole day to learn.
        self.hours = (0.0, 24.0)
        self.next_hours = None if isinstance(keys.hours, str) else keys.hours or self.hours
        self.wanted = Wanted(np.zeros(0, np.int64), np.zeros((0, len(log.sites))))
        self.due_s = self.start_s + DAY_S
        if self.next_hours:
            self._schedule(self.start_s + (keys.policy != "announced") * DAY_S / 2)  # the others learn first

    def observe(self, requests: Requests) -> None:
        self.seen += len(requests.key)
        requests = requests.part(int(requests.time_s.searchsorted(self.start_s)), len(requests.key))
        self.by_hour += np.bincount((requests.time_s // HOUR_S % 24).astype(int), requests.bytes, 24)
        np.add.at(self.by_pair, requests.pair, 1)
        np.minimum.at(self.born_s, requests.key, requests.time_s)
        self.bytes[requests.key] = requests.bytes

    def act(self, now_s: float) -> None:
        self.now_s = now_s
        if not self.next_hours:
            self._schedule(now_s + 1)
            return
        self.hours = self.next_hours
        self._schedule(now_s + self.period_s - DAY_S / 2)
        self.totals += np.bincount(self.log.pair_key, self.by_pair, self.log.objects)
        self.wanted = PLACEMENTS[self.keys.policy](self)
        self.by_pair[:], self.round_s = 0, now_s

    def _schedule(self, soonest_s: float) -> None:
        """Set the next round at the opening of the hours for copying. Periods without a request have none."""
        if self.keys.hours == "quietest" or not self.next_hours:
            opens = float(np.argmin([np.roll(self.by_hour, -hour)[:QUIET_HOURS].sum() for hour in range(24)]))
            self.next_hours = (opens, (opens + QUIET_HOURS) % 24)
        soonest_s = max(soonest_s, self.log.time_s(self.seen) - self.period_s)
        self.due_s = soonest_s + (HOUR_S * self.next_hours[0] - soonest_s) % DAY_S

    def copies(self, stores: Records, parts_of: Callable[[Ints, Floats], Parts] | None = None) -> list[Copies]:
        """For each site, the copies that pay and fit its share of the cache, in the order of sending.

        `parts_of` takes objects and a least share for each, and returns their parts with at least that share.
        """
        evictions = stores["evictions"] * self.period_s / max(self.now_s - self.log.time_s(0), 1)  # in a period
        stays = np.minimum(np.maximum(stores["stored"], 1) / np.maximum(evictions, 1), 1)  # of one, if unrequested
        return [
            self._copies_at(site, stays[site], stores["capacity_bytes"][site], parts_of or self._themselves)
            for site in range(len(self.log.sites))
        ]

    def _copies_at(
        self, site: int, stay: float, capacity_bytes: float, parts_of: Callable[[Ints, Floats], Parts]
    ) -> Copies:
        wanted, room_bytes = self.wanted, self.keys.capacity_share * capacity_bytes
        rows = np.flatnonzero(wanted.hits[:, site])
        keys, hits, first_s = wanted.keys[rows], wanted.hits[rows, site], np.zeros(len(rows))
        log_miss = math.log1p(-self.keys.least_chance)
        if wanted.first_s is None:  # requests are Poisson
            least_share = np.zeros(len(rows)) if wanted.unconditional else -log_miss / (hits * stay)
        else:
            first_s = wanted.first_s[rows, site]
            least_share = np.where(first_s - self.now_s <= stay * self.period_s, -np.expm1(log_miss / hits), np.inf)
        parts = parts_of(keys, least_share)
        order = np.argsort(-hits[parts.row] * (1 if wanted.unconditional else parts.share), kind="stable")
        order = order[parts.bytes[order] <= room_bytes]
        order = order[parts.bytes[order].cumsum() <= room_bytes]
        order = order[np.argsort(first_s[parts.row[order]], kind="stable")]
        score = np.full(len(order), PROMISED if wanted.foreseen else 0.0)
        if self.forecast and not wanted.foreseen:
            sent, whole = np.unique(keys[parts.row[order]], return_inverse=True)
            score = self.forecast.scores(np.full(len(sent), site), sent)[whole]
        return Copies(parts.key[order], parts.bytes[order], score)

    def _themselves(self, keys: Ints, least_share: Floats) -> Parts:
        rows = np.flatnonzero(least_share <= 1)
        return Parts(rows, keys[rows], self.bytes[keys[rows]], np.ones(len(rows)))

    def popular(self) -> tuple[Ints, Floats]:
        """The objects most requested since the last round, and their requests there in a period, [object, site]."""
        log = self.log
        totals = np.bincount(log.pair_key, self.by_pair, log.objects)
        keys = np.argsort(-totals, kind="stable")[: min(np.count_nonzero(totals), MOST_CANDIDATES // len(log.sites))]
        row = np.full(log.objects, -1)
        row[keys] = np.arange(len(keys))
        counts = np.zeros((len(keys) + 1, len(log.sites)))  # the last row takes all other objects
        counts[row[log.pair_key], log.pair_site] = self.by_pair
        return keys, counts[:-1] * min(self.period_s / (self.now_s - self.round_s), 1)

    def site_shares(self) -> Floats:
        counts = np.bincount(self.log.pair_site, self.by_pair, len(self.log.sites)) + 1
        shares: Floats = counts / counts.sum()
        return shares


def fixed(placement: Placement) -> Wanted:
    """Each object that is new since the last round goes to the same number of sites, as in HDFS; the newest first."""
    born_s, sites = placement.born_s, len(placement.log.sites)
    keys = np.flatnonzero((born_s >= placement.round_s) & (born_s < placement.now_s))
    keys = keys[np.argsort(born_s[keys], kind="stable")][::-1][: MOST_CANDIDATES // sites]
    chosen = (np.arange(sites) - keys[:, None]) % sites < placement.keys.copies
    return Wanted(keys, chosen.astype(float), unconditional=True)


def proportional(placement: Placement) -> Wanted:
    """Copies in proportion to the last period's requests, `copies` for the average object, where it was wanted most."""
    keys, counts = placement.popular()
    totals = counts.sum(axis=1, keepdims=True)
    shares = (counts + PRIOR_REQUESTS * placement.site_shares()) / (totals + PRIOR_REQUESTS)
    places = (-shares).argsort(axis=1, kind="stable").argsort(axis=1)
    copies = np.rint(placement.keys.copies * len(keys) * totals / max(totals.sum(), 1))
    return Wanted(keys, totals * shares * (places < copies))


def predicted(placement: Placement) -> Wanted:
    assert placement.forecast, "the placement `predicted` needs a forecast"
    keys, _ = placement.popular()
    return Wanted(keys, placement.forecast.hits(keys, placement.period_s))


def releases(placement: Placement) -> Wanted:
    """Titles due in the period, by their chance of being hot. Their metadata is known, and their views are not."""
    from twin.caching.releases import first_day_views

    library, now_s = placement.library, placement.now_s - placement.start_s
    assert library is not None, "the placement `releases` needs titles"
    coming = np.flatnonzero((library["upload_s"] >= now_s) & (library["upload_s"] < now_s + placement.period_s))
    views = placement.keys.every_days * first_day_views(library, placement.totals[: len(library)], now_s, coming)
    return Wanted(coming, np.outer(views, placement.site_shares()), foreseen=True)


def announced(placement: Placement) -> Wanted:
    """Premieres that open before the next round's copies would have arrived, by the views that are expected of them."""
    library, now_s = placement.library, placement.now_s - placement.start_s
    assert library is not None, "the placement `announced` needs titles"
    until_s = placement.due_s - placement.start_s + span_s(placement.hours)
    coming = np.flatnonzero(
        (library["announced_views"] > 0) & (library["upload_s"] >= now_s) & (library["upload_s"] < until_s)
    )
    return Wanted(coming, np.outer(library["announced_views"][coming], placement.site_shares()), foreseen=True)


def foresight(placement: Placement) -> Wanted:
    """What each site will really be asked for before the next round."""
    log = placement.log
    coming = log.read(placement.seen, min(placement.seen + MOST_CANDIDATES, log.requests))
    coming = coming.part(0, int(coming.time_s.searchsorted(placement.due_s)))
    keys, rows = np.unique(coming.key, return_inverse=True)
    hits, first_s = np.zeros((len(keys), len(log.sites))), np.full((len(keys), len(log.sites)), np.inf)
    np.add.at(hits, (rows, coming.site), 1)
    np.minimum.at(first_s, (rows, coming.site), coming.time_s)
    placement.bytes[coming.key] = coming.bytes
    return Wanted(keys, hits, foreseen=True, first_s=first_s)


PLACEMENTS: dict[str, Callable[[Placement], Wanted]] = {
    "fixed": fixed,
    "proportional": proportional,
    "predicted": predicted,
    "releases": releases,
    "announced": announced,
    "foresight": foresight,
}

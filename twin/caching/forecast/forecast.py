"""The forecast hook: it feeds a model, and keeps each object's latest score.

Under `twin cache` its log is the one that is replayed. Under `twin run` it is the views, and an object is a video.
"""

import math
from typing import Protocol

import numpy as np

from simulator.arrays import Floats, Ints
from simulator.cdn.replay import Requests
from simulator.units import DAY_S
from twin.caching import settings
from twin.caching.forecast.counts import Rows
from twin.caching.forecast.learned import Learned
from twin.caching.forecast.past import Objects, Past
from twin.caching.forecast.rates import Daily, Decayed
from twin.inputs.requests import RequestLog

# A step between refreshes grows with the requests and the objects seen, so that long logs stay quick.
SHORTEST_STEP, STEPS_A_PAST, OBJECTS_A_REQUEST = 500, 256, 128
STALE_SHARE = 0.125  # of an object's idle time, after which its score is worked out again


class Model(Protocol):
    refreshes: int  # in the usual step
    refresh_s: float  # the longest time between refreshes

    def score(self, requests: Requests, rows: Rows, step: int) -> Floats:
        """Take in a stretch, and return each object's score just after its request."""

    def scores(self, objects: Objects, rows: Rows) -> Floats:
        """The objects' scores now. A score is proportional to the hits expected soon."""

    def hits_per_score(self, period_s: float) -> float: ...

    def learn(self, now_s: float) -> bool:
        """Learn at the end of a step, and return whether the model changed."""


class Forecast:
    """Each object's hits at each site, from earlier requests alone.

    A model of daily views learns from `start_s` on, and may use `attributes`, which has a row for each object.
    """

    def __init__(
        self, log: RequestLog, keys: settings.Forecast, start_s: float | None = None, attributes: Floats | None = None
    ) -> None:
        self.log, self.past = log, Past(log)
        self.start_s = log.time_s(0) if start_s is None else start_s
        self.model: Model
        if keys.model == settings.LEARNED:
            self.model = Learned(self.past)
        elif keys.model == settings.DECAYED:
            self.model = Decayed(self.past, keys)
        else:
            self.model = Daily(self.past, keys, self.start_s, attributes)
        self.latest = np.zeros(0)  # the scores of the stretch that was observed last
        self._scores = np.zeros(len(self.past.at_site))
        self._fresh_until = np.full(len(self._scores), -1)
        self._schedule(log.time_s(0))

    def observe(self, requests: Requests) -> None:
        self.latest = np.require(self.model.score(requests, self.past.add(requests), self.step), float, ["C", "W"])
        self._fresh_until[requests.pair] = -1

    def act(self, now_s: float) -> None:
        self.past.end_step()
        if self.model.learn(now_s):
            self._fresh_until[:] = -1
        self._schedule(now_s)

    def scores(self, site: Ints, key: Ints) -> Floats:
        """The scores now, of pairs that may never have been requested."""
        objects = self.past.find(site, key)
        return self.model.scores(objects, self.past.describe(objects))

    def scores_after_refresh(self, site: Ints, key: Ints) -> Floats:
        """As `scores`, but one that can hardly have changed is not worked out again."""
        past, objects = self.past, self.past.find(site, key)
        stale = np.flatnonzero(self._fresh_until[objects.pair] < past.now)
        scores, due = self._scores[objects.pair], objects.take(stale)
        scores[stale] = self._scores[due.pair] = self.model.scores(due, past.describe(due))
        counts = past.at_site[due.pair]
        until = past.now + (STALE_SHARE * (past.now - counts["last"])).astype(int)
        self._fresh_until[due.pair] = np.where(counts["requests"] > 0, until, -1)
        return scores

    def scores_everywhere(self, keys: Ints) -> Floats:
        """The scores now, [object, site]."""
        rows, sites = np.indices((len(keys), len(self.log.sites)))
        return self.scores(sites.ravel(), keys[rows.ravel()]).reshape(rows.shape)

    def hits(self, keys: Ints, period_s: float) -> Floats:
        """The hits expected in the coming period, [object, site]."""
        return self.scores_everywhere(keys) * self.model.hits_per_score(period_s)

    def _schedule(self, now_s: float) -> None:
        past, log = self.past, self.log
        self.step = max(SHORTEST_STEP, past.now // STEPS_A_PAST, past.pairs_seen // OBJECTS_A_REQUEST)
        self.step //= self.model.refreshes
        last = past.now + self.step - 1
        # As soon as the clock moves on from the step's last request, which reveals nothing before then.
        self.due_s = math.nextafter(log.time_s(last), math.inf) if last < log.requests else math.inf
        if self.model.refresh_s < math.inf:
            by_clock_s = min(now_s + self.model.refresh_s, DAY_S * (now_s // DAY_S + 1))
            next_day_s = DAY_S * (log.time_s(past.now) // DAY_S)  # days without a request need no refresh
            # The past before a run may be years long. Its steps shorten as the start comes near.
            self.due_s = min(self.due_s, max(by_clock_s, next_day_s, now_s + (self.start_s - now_s) / 2))

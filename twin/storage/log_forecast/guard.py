"""Caches that follow the forecast only while it is beating recency."""

import math

import numpy as np

from simulator.arrays import Floats, Records
from simulator.cdn import POLICIES
from simulator.cdn.policy import link_built_in
from simulator.cdn.replay import Copies, Requests, Sites
from twin.storage.log_forecast.forecast import LogForecast

KEEP = 0.98  # of the evidence, at each refresh
LEAD_DEVIATIONS = 2.5  # a lead from a few large objects never reaches this
PROMISED = math.inf  # the score of a pushed copy that is known to be needed


class GuardedSites(Sites):
    """The sites under the policy `predicted`.

    Two trial caches of its size see every request: one LRU, one led by the forecast. The real one is exactly LRU until
    the forecast has a clear lead in missed bytes, and again when it has none.
    """

    def __init__(self, stores: Records, forecast: LogForecast) -> None:
        super().__init__(stores)
        recency = stores.copy()
        recency["policy"] = link_built_in("lru", POLICIES["lru"])
        self.forecast, self.by_recency, self.by_forecast = forecast, Sites(recency), Sites(stores)
        self.follows_forecast = False
        self.lead_bytes = self.lead_variance = 0.0
        self.served = 0

    def serve(self, requests: Requests, score: Floats) -> None:
        self.by_recency.serve(requests, score)
        self.by_forecast.serve(requests, score)
        super().serve(requests, score if self.follows_forecast else self.served + np.arange(len(score), dtype=float))
        self.served += len(score)

    def push(self, copies: Copies) -> None:
        if self.follows_forecast:
            score = np.maximum(copies.score, self.forecast.hits(copies.site, copies.key))
        else:
            score = np.full(len(copies.key), self.served - 0.5)
        super().push(copies._replace(score=score))

    def rescore(self, score: Floats) -> None:
        tried = self.by_forecast.stored()
        self.by_forecast.rescore(self.forecast.scores_now(tried.site, tried.key))
        followed, self.follows_forecast = self.follows_forecast, self._judge()
        if self.follows_forecast:
            entries = self.caches.entries
            super().rescore(np.where(entries["score"][entries["stored"]] == PROMISED, PROMISED, score))
        elif followed:
            held, past = self.stored(), self.forecast.past
            super().rescore(past.at_site["last"][past.find(held.site, held.key).pair].astype(float))

    def _judge(self) -> bool:
        saved_bytes = float((self.by_recency.tallies["miss_bytes"] - self.by_forecast.tallies["miss_bytes"]).sum())
        self.by_recency.start_scoring()
        self.by_forecast.start_scoring()
        self.lead_bytes = KEEP * self.lead_bytes + saved_bytes
        self.lead_variance = KEEP**2 * self.lead_variance + saved_bytes**2
        return self.lead_bytes > (0 if self.follows_forecast else LEAD_DEVIATIONS * math.sqrt(self.lead_variance))

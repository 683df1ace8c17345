"""The safeguard of the policy `predicted`: caches follow the forecast only while it is beating recency."""

import math

from simulator.arrays import Floats, Records
from simulator.cdn import POLICIES
from simulator.cdn.policy import link_built_in
from simulator.cdn.replay import Requests, Sites, rescore
from twin.caching.forecast.forecast import Forecast

KEEP = 0.98  # of the evidence, over the usual step between refreshes
LEAD_DEVIATIONS = 2.5  # a lead from a few large objects never reaches this


class Guard:
    """Two trial caches for each of `stores` see every request: one LRU, and one led by the forecast.

    The forecast is trusted once it has a clear lead in missed bytes, and until it has none. Otherwise every score is
    made 0, and a cache that evicts the least recent of equal scores is exactly LRU.
    """

    def __init__(self, stores: Records, forecast: Forecast) -> None:
        recency = stores.copy()
        recency["policy"] = link_built_in("lru", POLICIES["lru"])
        self.forecast, self.by_recency, self.by_forecast = forecast, Sites(recency), Sites(stores)
        self.trusts = False
        self.lead_bytes = self.lead_variance = 0.0

    def observe(self, requests: Requests, score: Floats) -> None:
        self.by_recency.serve(requests, score)
        self.by_forecast.serve(requests, score)

    def judge(self) -> None:
        """Weigh the step that has ended, just after the forecast was refreshed."""
        rescore(self.by_forecast.caches, self.forecast.scores_after_refresh)
        saved_bytes = float((self.by_recency.tallies["miss_bytes"] - self.by_forecast.tallies["miss_bytes"]).sum())
        self.by_recency.start_scoring()
        self.by_forecast.start_scoring()
        keep = KEEP ** (1 / self.forecast.model.refreshes)
        self.lead_bytes = keep * self.lead_bytes + saved_bytes
        self.lead_variance = keep**2 * self.lead_variance + saved_bytes**2
        self.trusts = self.lead_bytes > (0 if self.trusts else LEAD_DEVIATIONS * math.sqrt(self.lead_variance))

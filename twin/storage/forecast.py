"""Hits forecast from past requests alone."""

import math

import numpy as np

from simulator.cdn.edges import Hits

PRIOR_REQUESTS = 20.0  # how many requests the pooled pattern counts for, at one segment
SHORTEST_LIFE_S = 3600.0  # a video just seen is taken to have been out this long


class DecayedHits:
    """A video's view rate is its decayed count over the time it has been seen for.

    Requests a view fall along a video as viewers leave, and favour some rungs; both are counted.
    """

    def __init__(self, hits: Hits, half_life_hours: float, refresh_minutes: float) -> None:
        self.refresh_s = 60 * refresh_minutes
        self.memory_s = 3600 * half_life_hours / math.log(2)
        self.views, self.requests = np.zeros_like(hits.views), np.zeros_like(hits.requests)
        self.watched_s = np.zeros_like(hits.views)  # decayed like the views

    def refresh(self, hits: Hits, now_s: float) -> None:
        keep = math.exp(-self.refresh_s / self.memory_s)
        self.views = keep * self.views + hits.views
        self.requests = keep * self.requests + hits.requests
        self.watched_s = keep * self.watched_s + self.refresh_s * (self.views > 0)
        hits.views[:], hits.requests[:] = 0, 0

        hits.rate_step[:] = 1 / (self.watched_s + SHORTEST_LIFE_S + self.memory_s / 2)
        hits.view_rate[:] = self.views * hits.rate_step
        by_segment = self.requests.sum(axis=2, keepdims=True)
        by_rung = self.requests.sum(axis=1, keepdims=True) + 1
        rung_share = (self.requests + PRIOR_REQUESTS * by_rung / by_rung.sum(axis=2, keepdims=True)) / (
            by_segment + PRIOR_REQUESTS
        )
        hits.requests_per_view[:] = rung_share * (by_segment + 1) / (by_segment[:, :1] + 1)

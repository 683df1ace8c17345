"""Hits from one of the forecasters of daily views."""

from collections import deque

import numpy as np

from simulator.arrays import Floats, Ints
from simulator.cdn.replay import Requests
from simulator.units import DAY_S
from twin.demand.views import MODELS
from twin.demand.views.panel import Panel
from twin.storage.log_forecast.counts import COUNT, DECAYED, MEMORY_REQUESTS, Rows
from twin.storage.log_forecast.past import POOLED, PRIOR_REQUESTS, Objects, Past

MOST_DAYS, MOST_MODELLED = 56, 2000


class Daily:
    """The most requested objects are modelled. The rest, and those new today, go by their count over about a day."""

    def __init__(self, past: Past, model: str) -> None:
        self.past, self.model = past, MODELS[model]
        self.span_requests = float(MEMORY_REQUESTS[3])  # a guess, for the first day
        self.days: deque[tuple[Ints, Ints] | None] = deque(maxlen=MOST_DAYS)  # keys and their views; None in a hole
        self.today = np.zeros(past.log.objects, np.int64)
        self.day = self.day_start = 0
        self.modelled, self.modelled_day = np.full(past.log.objects, np.nan), 0

    def hits(self, objects: Objects, rows: Rows) -> Floats:
        scale = int(np.abs(np.log(MEMORY_REQUESTS / self.span_requests)).argmin())
        decayed = rows[:, DECAYED + scale] * self.span_requests / MEMORY_REQUESTS[scale]
        views = self.modelled[objects.key]
        if self.past.pooled is not None:
            here = rows[:, COUNT] + PRIOR_REQUESTS * self.past.site_shares[objects.site]
            views *= here / (rows[:, POOLED + COUNT] + PRIOR_REQUESTS)
        return np.where(np.isnan(views), decayed, views)

    def observe(self, requests: Requests, rows: Rows, step: int) -> None:
        days = (requests.time_s - self.past.first_s) // DAY_S
        for day in np.unique(days):
            self._turn_to(int(day))
            np.add.at(self.today, requests.key[days == day], 1)

    def learn(self, now_s: float) -> bool:
        self._turn_to(int((now_s - self.past.first_s) // DAY_S))
        known = [day for day in self.days if day]
        if self.modelled_day == self.day or not known:
            return False
        totals = np.bincount(*map(np.concatenate, zip(*known, strict=True)))
        keys = np.argsort(-totals, kind="stable")[: min(MOST_MODELLED, np.count_nonzero(totals))]
        views = np.full((len(keys), len(self.days)), np.nan)
        for column, day in enumerate(self.days):
            if day:
                views[:, column] = np.bincount(*day, len(totals))[keys]
        views[np.nancumsum(views, axis=1) == 0] = np.nan  # not out yet
        panel = Panel(keys.astype(str), views)
        self.modelled[:], self.modelled_day = np.nan, self.day
        self.modelled[keys] = self.model().fit(panel).predict(panel, 1).mean[:, 0]
        self.span_requests = float(known[-1][1].sum())
        return True

    def _turn_to(self, day: int) -> None:
        if day > self.day:
            keys = np.flatnonzero(self.today)
            whole = len(keys) and self.past.last_hole < self.day_start
            self.days.extend(
                [(keys, self.today[keys]) if whole else None] + [None] * min(day - self.day - 1, MOST_DAYS)
            )
            self.day, self.day_start = day, self.day_start + int(self.today.sum())
            self.today[:] = 0

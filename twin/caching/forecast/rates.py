"""Hits from each object's rate of requests: its decayed count, or the forecast of a model of daily views."""

import math
from collections import deque

import numpy as np

from simulator.arrays import Floats, Ints, Records, record_type
from simulator.cdn.replay import Requests
from simulator.jit import entry
from simulator.units import DAY_S, HOUR_S
from twin.caching import settings
from twin.caching.forecast.counts import Rows
from twin.caching.forecast.past import Objects, Past
from twin.demand.views import MODELS

DECAYING = record_type(count=np.float64, first_s=np.float64, last_s=np.float64)
MOST_DAYS, MOST_MODELLED = 56, 2000
MOST_MISSING_S = HOUR_S  # of the first day, for a model to learn from it. Part of a day would pass for a quiet one.


class Decayed:
    """A score is an object's requests a day at all sites, with old ones counting less, times the site's share."""

    refreshes = 1

    def __init__(self, past: Past, keys: settings.Forecast) -> None:
        self.past, self.refresh_s = past, HOUR_S * keys.refresh_hours
        self.memory_s = HOUR_S * keys.half_life_hours / math.log(2)
        self.table = np.zeros(past.log.objects, DECAYING)

    def score(self, requests: Requests, rows: Rows, step: int) -> Floats:
        counts = np.empty(len(rows))
        _count(self.table, requests.key, requests.time_s, self.memory_s, counts)
        return self.daily_rates(requests.key, counts, requests.time_s) * self.past.share_at_site(rows)

    def scores(self, objects: Objects, rows: Rows) -> Floats:
        held, now_s = self.table[objects.key], self.past.now_s
        counts = held["count"] * np.exp(np.minimum(held["last_s"] - now_s, 0) / self.memory_s)
        return self.daily_rates(objects.key, counts, now_s) * self.past.share_at_site(rows)

    def daily_rates(self, keys: Ints, counts: Floats, now_s: Floats | float) -> Floats:
        """A young object's count took less time. One just seen is taken to have been out for some hours."""
        age_s = np.maximum(now_s - self.table["first_s"][keys], 0) + HOUR_S + self.memory_s / 10
        rates: Floats = DAY_S * counts / (self.memory_s * -np.expm1(-age_s / self.memory_s))
        return rates

    def hits_per_score(self, period_s: float) -> float:
        return period_s / DAY_S

    def learn(self, now_s: float) -> bool:
        return True


@entry()
def _count(table: Records, keys: Ints, times_s: Floats, memory_s: float, counts: Floats) -> None:
    for at in range(len(keys)):
        held = table[keys[at]]
        if not held.count:
            held.first_s = held.last_s = times_s[at]
        counts[at] = held.count = held.count * math.exp((held.last_s - times_s[at]) / memory_s) + 1
        held.last_s = times_s[at]


class Daily(Decayed):
    """The most requested objects are modelled anew each day. The rest, and those new today, go by decayed counts."""

    def __init__(self, past: Past, keys: settings.Forecast, start_s: float, attributes: Floats | None) -> None:
        super().__init__(past, keys)
        self.model, self.attributes = MODELS[str(keys.model)], attributes
        self.days: deque[tuple[Ints, Ints] | None] = deque(maxlen=MOST_DAYS)  # keys and their views; None in a hole
        self.today = np.zeros(past.log.objects, np.int64)
        self.day = math.ceil((start_s - MOST_MISSING_S) / DAY_S)  # days begin at midnight
        self.modelled = np.full(past.log.objects, np.nan)

    def score(self, requests: Requests, rows: Rows, step: int) -> Floats:
        np.add.at(self.today, requests.key[requests.time_s >= DAY_S * self.day], 1)
        return super().score(requests, rows, step)

    def daily_rates(self, keys: Ints, counts: Floats, now_s: Floats | float) -> Floats:
        return np.where(np.isnan(self.modelled[keys]), super().daily_rates(keys, counts, now_s), self.modelled[keys])

    def learn(self, now_s: float) -> bool:
        """The forecast is refreshed at each midnight, so `today` never holds more than one day."""
        if (days := int(now_s // DAY_S) - self.day) > 0:
            keys = np.flatnonzero(self.today)
            is_whole = len(keys) and self.past.last_hole < self.past.now - self.today.sum()
            self.days.extend([(keys, self.today[keys]) if is_whole else None] + [None] * min(days - 1, MOST_DAYS))
            self.day, self.today[:] = self.day + days, 0
            if known := [day for day in self.days if day]:
                self._model(np.bincount(*map(np.concatenate, zip(*known, strict=True))))
        return True

    def _model(self, totals: Ints) -> None:
        from twin.demand.views.panel import Panel

        keys = np.argsort(-totals, kind="stable")[: min(MOST_MODELLED, np.count_nonzero(totals))]
        views = np.full((len(keys), len(self.days)), np.nan)
        for column, day in enumerate(self.days):
            if day:
                views[:, column] = np.bincount(*day, len(totals))[keys]
        is_out = np.arange(self.day - len(self.days), self.day) >= self.table["first_s"][keys, None] // DAY_S
        attributes = None if self.attributes is None else self.attributes[keys % len(self.attributes)]
        panel = Panel(keys.astype(str), np.where(is_out, views, np.nan), attributes=attributes)
        self.modelled[:] = np.nan
        self.modelled[keys] = self.model().fit(panel).predict(panel, 1).mean[:, 0]

"""Hits forecast from past requests alone."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from simulator.arrays import Floats, Ints, Records
from simulator.cdn.hits import Hits
from simulator.units import DAY_S, HOUR_S

DECAYED = "decayed"
PRIOR_REQUESTS = 20.0  # how many requests the pooled pattern counts for, at one segment
PRIOR_VIEWS = 8.0  # and how many views an even split over the edges does, for one video
MOST_MISSING_S = 3600.0  # of the first day, for a model of daily views to learn from it
SHORTEST_LIFE_S = 3600.0  # a video just seen is taken to have been out this long


class History:
    """The views that have started so far, by day and by edge. `clock_s` is the time of day at time 0."""

    def __init__(self, library: Records, edges: int, length_s: float, clock_s: float) -> None:
        self.library, self.clock_s = library, clock_s
        self.by_day = np.zeros((len(library), math.ceil((clock_s + length_s) / DAY_S) + 1), np.float32)
        self.by_edge = np.zeros((len(library), edges), np.float32)

    def day_of(self, time_s: Any) -> Any:
        """The day of a time, or of each in an array. Days begin at midnight, and the run begins on day 0."""
        return np.floor_divide(self.clock_s + time_s, DAY_S).astype(int)

    def midnight_s(self, day: int) -> float:
        return day * DAY_S - self.clock_s

    def add(self, plans: Records) -> None:
        np.add.at(self.by_day, (plans["video"], self.day_of(plans["start_s"])), 1)
        np.add.at(self.by_edge, (plans["video"], plans["edge"]), 1)

    def edge_shares(self, videos: Ints) -> Floats:
        """Where each video's views will be, [video, edge]."""
        everywhere = (self.by_edge.sum(axis=0) + 1) / (self.by_edge.sum() + self.by_edge.shape[1])
        counts = self.by_edge[videos] + PRIOR_VIEWS * everywhere
        shares: Floats = counts / counts.sum(axis=1, keepdims=True)
        return shares


class HitForecast:
    """A video's view rate, from decayed counts or from a model of daily views, and the requests that a view makes.

    Those fall along a video as viewers leave, and favour some rungs; both are counted.
    """

    def __init__(self, hits: Hits, history: History, model: str, half_life_hours: float) -> None:
        self.hits, self.history, self.model = hits, history, model
        self.memory_s = HOUR_S * half_life_hours / math.log(2)
        self.views, self.requests = np.zeros_like(hits.views), np.zeros_like(hits.requests)
        self.watched_s = np.zeros_like(hits.views)  # decayed like the views
        self.refreshed_s = 0.0
        self.by_day: dict[int, Floats] = {}  # what was forecast as each day began
        self._modelled = lru_cache(maxsize=2)(self._run_model)

    def refresh(self, now_s: float) -> None:
        if now_s == self.refreshed_s > 0:
            return
        hits, span_s, self.refreshed_s = self.hits, now_s - self.refreshed_s, now_s
        keep = math.exp(-span_s / self.memory_s)
        self.views = keep * self.views + hits.views
        self.requests = keep * self.requests + hits.requests
        self.watched_s = keep * self.watched_s + span_s * (self.views > 0)
        hits.views[:], hits.requests[:] = 0, 0

        hits.rate_step[:] = 1 / (self.watched_s + SHORTEST_LIFE_S + self.memory_s / 10)
        hits.view_rate[:] = self.views * hits.rate_step
        day = self.history.day_of(now_s)
        if self.model != DECAYED and day > 0:
            # A model of whole days knows nothing of videos first seen today.
            modelled = self._modelled(day, 1) / DAY_S
            hits.view_rate[:] = np.where(np.isnan(modelled), hits.view_rate, modelled)
        by_segment = self.requests.sum(axis=2, keepdims=True)
        by_rung = self.requests.sum(axis=1, keepdims=True) + 1
        pooled = PRIOR_REQUESTS * by_rung / by_rung.sum(axis=2, keepdims=True)
        rung_share = (self.requests + pooled) / (by_segment + PRIOR_REQUESTS)
        hits.requests_per_view[:] = rung_share * (by_segment + 1) / (by_segment[:, :1] + 1)
        if day > 0 and now_s == self.history.midnight_s(day):
            self.by_day[day] = self.expected_views(now_s, 1)

    def expected_views(self, now_s: float, days: int) -> Floats:
        """The expected views of each video in the library, at all edges.

        `hits` may go on to those of the distant past.
        """
        current = slice(len(self.history.library))
        decayed = days * DAY_S * self.views[current] / (self.watched_s[current] + SHORTEST_LIFE_S)
        if self.model == DECAYED:
            return decayed
        modelled = self._modelled(self.history.day_of(now_s), days)[current]
        return np.where(np.isnan(modelled), decayed, modelled)

    def error(self, start_s: float, end_s: float) -> tuple[float, float]:
        """The absolute error of the daily forecasts over whole days in this span, and the views in them."""
        days = [day for day in self.by_day if start_s <= self.history.midnight_s(day) <= end_s - DAY_S]
        actual = self.history.by_day
        return sum(np.abs(self.by_day[day] - actual[:, day]).sum() for day in days), float(actual[:, days].sum())

    def _run_model(self, day: int, days: int) -> Floats:
        from twin.demand.views import MODELS
        from twin.demand.views.panel import Panel

        first = int(self.history.clock_s > MOST_MISSING_S)  # part of a day would pass for a quiet one
        counts, expected = self.history.by_day[:, first:day], np.full(len(self.views), np.nan)
        seen = np.flatnonzero(counts.any(axis=1))
        if len(seen):
            library = self.history.library[seen]
            exists = np.arange(first, day) >= self.history.day_of(library["upload_s"])[:, None]
            traits = [library["genre"][:, None] == np.unique(library["genre"]), np.log1p(library["budget"])]
            panel = Panel(
                seen.astype(str),
                np.where(exists, counts[seen], np.nan).astype(float),
                attributes=np.column_stack(traits),
            )
            expected[seen] = MODELS[self.model]().fit(panel).predict(panel, days).mean.sum(axis=1)
        return expected

"""The replay's forecast hook: it feeds a model, and keeps each object's latest score."""

import math
from typing import Protocol

import numpy as np

from simulator.arrays import Floats, Ints
from simulator.cdn.replay import Requests
from simulator.errors import TwinError
from simulator.units import DAY_S
from twin.demand.views import MODELS
from twin.inputs.requests import RequestLog
from twin.section import nearest
from twin.storage.log_forecast.counts import Rows
from twin.storage.log_forecast.learned import Learned
from twin.storage.log_forecast.past import Objects, Past

LEARNED = "learned"
FORECASTERS = (LEARNED, *MODELS)
FEWEST_DAYS = 2
# A step between refreshes grows with the requests and the objects seen, so that long logs stay quick.
SHORTEST_STEP, STEPS_A_PAST, PAIRS_A_REQUEST = 500, 256, 128
STALE_SHARE = 0.125  # of an object's idle time, after which its score is worked out again


class Model(Protocol):
    span_requests: float  # of the whole log, in which `hits` would come at a steady rate

    def hits(self, objects: Objects, rows: Rows) -> Floats: ...

    def observe(self, requests: Requests, rows: Rows, step: int) -> None: ...

    def learn(self, now_s: float) -> bool:
        """Learn at the end of a step, and return whether the model changed."""


class LogForecast:
    """Each object's hits at each site, from earlier requests alone. `forecaster` is one of FORECASTERS."""

    def __init__(self, log: RequestLog, forecaster: str = LEARNED) -> None:
        self.log, self.past = log, Past(log)
        self.model = _new_model(self.past, forecaster)
        self.scores = np.zeros(len(self.past.at_site))
        self.fresh_until = np.full(len(self.scores), -1)
        self._schedule()

    def score(self, requests: Requests) -> Floats:
        rows = self.past.add(requests)
        self.model.observe(requests, rows, self.step)
        self.fresh_until[requests.pair] = -1
        return self.model.hits(Objects(requests.site, requests.key, requests.pair), rows)

    def refresh(self, now_s: float) -> None:
        self.past.end_step()
        if self.model.learn(now_s):
            self.fresh_until[:] = -1
        self._schedule()

    def scores_now(self, site: Ints, key: Ints) -> Floats:
        past, objects = self.past, self.past.find(site, key)
        stale = np.flatnonzero(self.fresh_until[objects.pair] < past.now)
        scores, due = self.scores[objects.pair], objects.take(stale)
        scores[stale] = self.scores[due.pair] = self.model.hits(due, past.describe(due))
        counts = past.at_site[due.pair]
        until = past.now + (STALE_SHARE * (past.now - counts["last"])).astype(int)
        self.fresh_until[due.pair] = np.where(counts["requests"] > 0, until, -1)
        return scores

    def hits(self, site: Ints, key: Ints) -> Floats:
        """The expected hits in the log's next `model.span_requests`, at any moment."""
        objects = self.past.find(site, key)
        return self.model.hits(objects, self.past.describe(objects))

    def _schedule(self) -> None:
        past = self.past
        self.step = max(SHORTEST_STEP, past.now // STEPS_A_PAST, past.pairs_seen // PAIRS_A_REQUEST)
        last = past.now + self.step - 1
        # As soon as the clock moves on from the step's last request, which reveals nothing before then.
        self.due_s = math.nextafter(self.log.time_s(last), math.inf) if last < self.log.requests else math.inf


def _new_model(past: Past, forecaster: str) -> Model:
    if forecaster == LEARNED:
        return Learned(past)
    if forecaster not in MODELS:
        raise TwinError(f"No forecaster is called {forecaster!r}. {nearest(forecaster, FORECASTERS)}")
    log = past.log
    if not log.has_clock or log.time_s(log.requests - 1) - past.first_s < FEWEST_DAYS * DAY_S:
        raise TwinError(
            f"{log.path}: `{forecaster}` forecasts daily views, so it needs times that span {FEWEST_DAYS} days. "
            f"Use the forecaster `{LEARNED}`."
        )
    from twin.storage.log_forecast.daily import Daily

    return Daily(past, forecaster)

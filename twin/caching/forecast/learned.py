"""Hits forecast by boosted trees, which learn as the log goes by from what has already happened."""

import math
import statistics
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from simulator.arrays import Floats, Ints
from simulator.cdn.replay import Requests
from twin.caching.forecast.counts import COUNT, DECAYED, IDLE, MEMORY_REQUESTS, Rows
from twin.caching.forecast.past import Objects, Past

# A small cache wants the next hits and a large one later ones too, so hits are summed over several horizons.
HORIZONS = (0.5, 2, 12)  # in median gaps between an object's requests; each counts in inverse proportion
SHORTEST_HORIZON = 200  # requests
MOST_HITS = 3  # an object with more stays cached anyway, and would take all the trees' attention
CASES_A_STEP, FEWEST_STEPS, MOST_STEPS = 400, 10, 600
RETRAIN_GROWTH = 1.4  # of the requests seen
UNTRAINED_SCALE = 3
ROUNDS, BINS = 40, 64
CASES_FOR_BINS = 10_000  # finding the bins from all of them would take as long as the training
TREES = {
    "objective": "reg:tweedie",
    "tweedie_variance_power": 1.02,  # Poisson in effect, without the short steps of XGBoost's own Poisson loss
    "max_depth": 4,
    "eta": 0.22,
    "min_child_weight": 100,
    "colsample_bynode": 0.25,
    "max_bin": BINS,
    "nthread": 1,
    "seed": 0,
}


class Waiting(NamedTuple):
    """Cases whose hits are still to come."""

    asked: int
    dues: list[int]
    pairs: Ints
    rows: Rows
    hits: Floats


class Learned:
    refreshes = 4  # its scores fall quickly after a request, and a small cache gains by hearing of it

    def __init__(self, past: Past) -> None:
        self.past, self.random, self.refresh_s = past, np.random.default_rng(0), math.inf
        self.span_requests = float(MEMORY_REQUESTS[UNTRAINED_SCALE])
        self.fresh: list[tuple[Ints, Rows]] = []
        self.waiting: list[Waiting] = []
        self.cases: deque[tuple[Rows, Floats]] = deque(maxlen=MOST_STEPS)
        self.gaps: deque[float] = deque(maxlen=MOST_STEPS)
        self.booster: Any = None
        self.trained_at = self.step_start = 0

    def scores(self, objects: Objects, rows: Rows) -> Floats:
        if self.booster is None or not len(rows):
            return rows[:, DECAYED + UNTRAINED_SCALE].astype(float)
        return np.asarray(self.booster.inplace_predict(rows), float)

    def score(self, requests: Requests, rows: Rows, step: int) -> Floats:
        every = max(step // CASES_A_STEP, 1)
        chosen = slice((len(rows) - self.past.now) % every, None, every)  # however the log is cut into stretches
        self.fresh.append((requests.pair[chosen].copy(), rows[chosen].copy()))
        return self.scores(Objects(requests.site, requests.key, requests.pair), rows)

    def hits_per_score(self, period_s: float) -> float:
        """A score is the hits in `span_requests` of the log. Rates fade, so it is not stretched to a longer period."""
        past = self.past
        return min(past.now * period_s / max(past.now_s - past.first_s, 1) / self.span_requests, 1)

    def learn(self, now_s: float) -> bool:
        past = self.past
        self._label()
        pairs, rows = map(np.concatenate, zip(*self.fresh, strict=True))
        pairs, rows, self.fresh = pairs[-2 * CASES_A_STEP :], rows[-2 * CASES_A_STEP :], []
        if len(gaps := -rows[rows[:, COUNT] > 1, IDLE]):
            self.gaps.append(float(np.median(gaps)))
        horizon = max(int(statistics.median(self.gaps or [0])), SHORTEST_HORIZON)
        # Objects are scored both as they are requested and as they lie idle, so both kinds are learnt.
        idle = past.sample(CASES_A_STEP, self.random)
        pairs, rows = np.r_[pairs, idle.pair], np.vstack([rows, past.describe(idle)])
        dues = [past.now + int(horizon * times) for times in HORIZONS]
        self.waiting.append(Waiting(self.step_start, dues, pairs, rows, np.zeros(len(rows))))
        self.step_start = past.now
        if past.now < RETRAIN_GROWTH * self.trained_at or len(self.cases) < FEWEST_STEPS:
            return False
        self._train()
        self.span_requests = len(HORIZONS) * horizon
        return True

    def _label(self) -> None:
        past = self.past
        self.waiting = [cases for cases in self.waiting if cases.asked >= past.last_hole]
        for cases in self.waiting:
            while cases.dues and cases.dues[0] <= past.now:
                hits = past.at_site["requests"][cases.pairs] - cases.rows[:, COUNT]
                cases.hits[:] += np.clip(hits, 0, MOST_HITS) / HORIZONS[-len(cases.dues)]
                del cases.dues[0]
            if not cases.dues:
                self.cases.append((cases.rows, cases.hits))
        self.waiting = [cases for cases in self.waiting if cases.dues]

    def _train(self) -> None:
        import xgboost

        rows, hits = map(np.concatenate, zip(*self.cases, strict=True))
        bins = xgboost.QuantileDMatrix(rows[:: -(-len(rows) // CASES_FOR_BINS)], max_bin=BINS, nthread=1)
        table = xgboost.QuantileDMatrix(rows, hits, ref=bins, max_bin=BINS, nthread=1)
        self.booster = xgboost.train(TREES | {"base_score": hits.mean() + 1e-3}, table, ROUNDS)
        self.trained_at = self.past.now

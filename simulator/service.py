"""The platform, in SimPy: arrivals, forecast refreshes and the end of warm-up. Players run between its events."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import simpy
from simpy.events import ProcessGenerator

from simulator.arrays import Records
from simulator.cdn import edges
from simulator.cdn.edges import Hits
from simulator.crowd import Crowd
from simulator.session import PLAN

HOUR_S = 3600.0


class Forecaster(Protocol):
    refresh_s: float

    def refresh(self, hits: Hits, now_s: float) -> None:
        """Read the counts since the last call, clear them, and write a new forecast."""


class Served(NamedTuple):
    plans: Records
    outcomes: Records  # in the same order
    fill_after_warmup: float  # of the emptiest edge; 1 once it has had to evict


@dataclass
class Service:
    crowd: Crowd
    arrivals: Callable[[float], Records]  # the plans that start between the last call and this time
    length_s: float
    warmup_s: float
    forecaster: Forecaster | None

    def run(self) -> Served:
        self._due = np.zeros(0, PLAN)
        self._plans: list[Records] = []
        self._outcomes: list[Records] = []
        env = simpy.Environment()
        env.process(self._arrive(env))
        env.process(self._warm_up(env))
        if self.forecaster:
            env.process(self._forecast(env, self.forecaster))
        while env.peek() < math.inf:
            if env.peek() > env.now:
                self._play_until(env.peek())
            env.step()
        self._play_until(math.inf)  # those still watching at the end finish
        outcomes = np.concatenate(self._outcomes)
        return Served(np.concatenate(self._plans), outcomes[np.argsort(outcomes["session"])], self._fill)

    def _play_until(self, until_s: float) -> None:
        outcomes, started = self.crowd.advance(self._due, until_s)
        self._outcomes.append(outcomes)
        self._due = self._due[started:]

    def _arrive(self, env: simpy.Environment) -> ProcessGenerator:
        while env.now < self.length_s:
            self._due = self.arrivals(min(env.now + HOUR_S, self.length_s))
            self._plans.append(self._due)
            yield env.timeout(HOUR_S)

    def _warm_up(self, env: simpy.Environment) -> ProcessGenerator:
        yield env.timeout(self.warmup_s)
        stores = self.crowd.caches.stores
        self._fill = float(np.where(stores["evictions"], 1.0, stores["used_bytes"] / stores["capacity_bytes"]).min())

    def _forecast(self, env: simpy.Environment, forecaster: Forecaster) -> ProcessGenerator:
        while env.now < self.length_s:
            forecaster.refresh(self.crowd.hits, env.now)
            edges.rescore(self.crowd.caches, self.crowd.hits)
            yield env.timeout(forecaster.refresh_s)

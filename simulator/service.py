"""The platform, in SimPy: arrivals, forecast refreshes, copy transfers and outages. Players run between its events."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import simpy
from simpy.events import ProcessGenerator

from simulator.arrays import Floats, Ints, Records
from simulator.cdn import edges
from simulator.cdn.steadiness import steadiness
from simulator.cdn.store import new_caches
from simulator.coupled import CoupledSessions
from simulator.session import PLAN
from simulator.units import DAY_S, HOUR_S

BATCH_BYTES = 5e6  # copies join the links this much at a time
PACING = 0.8  # of the hours for copying, that they are spread over


class Service:
    """Add processes to `env`, then `run`."""

    def __init__(
        self, players: CoupledSessions, arrivals: Callable[[float], Records], length_s: float, clock_s: float
    ) -> None:
        """`arrivals` gives the plans that start between its last call and a time. `clock_s` is the time of day at 0."""
        self.env, self.players, self.length_s, self.clock_s = simpy.Environment(), players, length_s, clock_s
        self._blank_stores = self._warmed_stores = players.cdn.caches.stores.copy()
        self._lost_bytes = np.zeros(len(self._blank_stores))  # in outages
        self._failed_early = self._lost_bytes > 0
        self._due = np.zeros(0, PLAN)
        self.env.process(self._arrive(arrivals))
        self.env.process(self._warm_up())

    def run(self) -> Iterator[tuple[Records, Records]]:
        """Step by step: the plans that have started, and the outcomes of those that have ended."""
        while self.env.peek() < self.length_s:
            if self.env.peek() > self.env.now:
                yield self._play_until(self.env.peek())
            self.env.step()
        yield self._play_until(math.inf)  # those still watching at the end finish

    def _play_until(self, until_s: float) -> tuple[Records, Records]:
        outcomes, started = self.players.advance(self._due, until_s)
        plans, self._due = self._due[:started], self._due[started:]
        return plans, outcomes

    def _arrive(self, arrivals: Callable[[float], Records]) -> ProcessGenerator:
        while True:
            self._due = arrivals(min(self.env.now + HOUR_S, self.length_s))
            yield self.env.timeout(HOUR_S)

    def _warm_up(self) -> ProcessGenerator:
        yield self.env.timeout(float(self.players.cdn.layout.scored_from_s))
        self._warmed_stores = self.players.cdn.caches.stores.copy()
        self._failed_early, self._lost_bytes = self._lost_bytes > 0, np.zeros(len(self._lost_bytes))

    def steadiness(self, turnovers: float) -> Floats:
        """How steady each cache was when scoring began.

        Ask after the run. An edge that had failed is meant to be cold.
        """
        final_bytes = self.players.cdn.caches.stores["used_bytes"] + self._lost_bytes
        return np.where(self._failed_early, 1.0, steadiness(self._warmed_stores, final_bytes, turnovers))

    def refresh(self, period_s: float, forecast: Callable[[float], None], *, rescores: bool) -> ProcessGenerator:
        while True:
            forecast(self.env.now)
            if rescores:
                edges.rescore(self.players.cdn, float(self.env.now))
            yield self.env.timeout(min(period_s, DAY_S - (self.clock_s + self.env.now) % DAY_S))  # and at midnight

    def transfer(
        self, edge: int, keys: Ints, sizes: Floats, bps: float | None, hours: tuple[float, float], until_s: float
    ) -> ProcessGenerator:
        """Copy objects to an edge in order, only between these hours of the day, and not after `until_s`."""
        opens_s, open_s = hours[0] * HOUR_S, ((hours[1] - hours[0]) % 24 or 24) * HOUR_S
        bps = bps or 8 * sizes.sum() / (PACING * open_s)
        while len(keys) and self.env.now < until_s:
            cdn, into_s = self.players.cdn, (self.clock_s + self.env.now - opens_s) % DAY_S
            if into_s >= open_s:
                yield self.env.timeout(DAY_S - into_s + 1e-3)
            elif cdn.edges[edge].down:
                yield self.env.timeout(HOUR_S / 12)
            elif edges.needs_entries(cdn, edge):
                self.players.add_entries()
            else:
                done, sent = edges.push(cdn, edge, keys, sizes, float(self.env.now), BATCH_BYTES)
                keys, sizes = keys[done:], sizes[done:]
                # Copies wait for the links' backlog, so that they never crowd out more than their own rate.
                backlog_s = max(cdn.layout.origin.busy_until_s, cdn.edges[edge].inbound.busy_until_s) - self.env.now
                yield self.env.timeout(max(8 * sent / bps, backlog_s))

    def outage(self, edge: int, start_s: float, length_s: float) -> ProcessGenerator:
        yield self.env.timeout(start_s)
        cdn = self.players.cdn
        cdn.edges[edge].down = True
        self._lost_bytes[edge] += cdn.caches.stores["used_bytes"][edge]
        for table, blank in zip(
            cdn.caches, new_caches(self._blank_stores[[edge]], cdn.caches.entries.shape[1]), strict=True
        ):
            table[edge] = blank[0]
        yield self.env.timeout(length_s)
        cdn.edges[edge].down = False

"""The platform, in SimPy: the end of warm-up, copy transfers and outages. Players run between its events."""

import math

import numpy as np
import simpy
from simpy.events import ProcessGenerator

from simulator.arrays import Floats, Records
from simulator.cdn import edges
from simulator.cdn.replay import Copies
from simulator.cdn.steadiness import steadiness
from simulator.cdn.store import new_caches
from simulator.coupled import CoupledSessions
from simulator.session import OUTCOME
from simulator.units import DAY_S, HOUR_S

BATCH_BYTES = 5e6  # copies join the links this much at a time
RESCORE_S = 4 * HOUR_S
PACING = 0.8  # of the hours for copying, that they are spread over


def pace_bps(sizes: Floats, hours: tuple[float, float]) -> float:
    """The rate that spreads copies over most of these hours of the day."""
    return float(8 * sizes.sum() / (PACING * _length_s(hours)))


def _length_s(hours: tuple[float, float]) -> float:
    return ((hours[1] - hours[0]) % 24 or 24) * HOUR_S


class Service:
    """Add processes to `env`, then `run`. `plans` are in order of start, and `clock_s` is the time of day at 0."""

    def __init__(self, players: CoupledSessions, plans: Records, length_s: float, clock_s: float) -> None:
        self.env, self.players, self.plans = simpy.Environment(), players, plans
        self.length_s, self.clock_s = length_s, clock_s
        self._blank_stores = self._warmed_stores = players.cdn.caches.stores.copy()
        self._lost_bytes = np.zeros(len(self._blank_stores))  # in outages
        self._failed_early = self._lost_bytes > 0
        self.env.process(self._warm_up())

    def run(self) -> Records:
        """The outcome of each plan."""
        outcomes = np.empty(len(self.plans), OUTCOME)
        while self.env.peek() < self.length_s:
            if self.env.peek() > self.env.now:
                self.players.advance(self.plans, outcomes, self.env.peek())
            self.env.step()
        self.players.advance(self.plans, outcomes, math.inf)  # those still watching at the end finish
        return outcomes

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

    def rescore_by_future(self) -> ProcessGenerator:
        while True:
            edges.rescore_by_future(self.players.cdn, float(self.env.now))
            yield self.env.timeout(RESCORE_S)

    def transfer(
        self, edge: int, copies: Copies, bps: float | None, hours: tuple[float, float], until_s: float
    ) -> ProcessGenerator:
        """Copy objects to an edge in order, only between these hours of the day, and not after `until_s`."""
        bps = bps or pace_bps(copies.bytes, hours)
        yield self.env.timeout(-self.env.now % edges.LOAD_S)  # so that no earlier period is billed for them
        while len(copies.key) and self.env.now < until_s:
            cdn, into_s = self.players.cdn, (self.clock_s + self.env.now - hours[0] * HOUR_S) % DAY_S
            if into_s >= _length_s(hours):
                yield self.env.timeout(DAY_S - into_s + 1e-3)
            elif cdn.edges[edge].down:
                yield self.env.timeout(HOUR_S / 12)
            elif edges.needs_entries(cdn, edge):
                self.players.add_entries()
            else:
                done, sent = edges.push(cdn, edge, copies, float(self.env.now), BATCH_BYTES)
                copies = copies.after(done)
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

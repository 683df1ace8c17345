"""The platform, in SimPy: the end of warm-up, copy transfers, purges, outages and incidents.

Players run between its events.
"""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import simpy
from simpy.events import ProcessGenerator

from simulator.arrays import Floats, Ints, Record, Records
from simulator.cdn import edges
from simulator.cdn.hits import key_parts
from simulator.cdn.links import close_window
from simulator.cdn.replay import Copies
from simulator.cdn.routing import FOR_PROVIDER, place
from simulator.cdn.steadiness import steadiness
from simulator.cdn.store import new_caches, purge
from simulator.coupled import CoupledSessions
from simulator.session import PLAN
from simulator.units import DAY_S, HOUR_S

BATCH_BYTES = 5e6  # copies join the links this much at a time
RESCORE_S = 4 * HOUR_S
PACING = 0.8  # of the hours for copying, that they are spread over


def pace_bps(sizes: Floats, hours: tuple[float, float]) -> float:
    """The rate that spreads copies over most of these hours of the day."""
    return float(8 * sizes.sum() / (PACING * span_s(hours)))


def span_s(hours: tuple[float, float]) -> float:
    return ((hours[1] - hours[0]) % 24 or 24) * HOUR_S


class Service:
    """Add processes to `env`, then `run`. `clock_s` is the time of day at 0."""

    def __init__(self, players: CoupledSessions, clock_s: float) -> None:
        self.env, self.players, self.clock_s = simpy.Environment(), players, clock_s
        self._blank_stores = self._warmed_stores = players.cdn.caches.stores.copy()
        self._lost_bytes = np.zeros(len(self._blank_stores))  # in outages
        self._failed_early = self._lost_bytes > 0
        self._usual = players.cdn.edges["condition"].copy()
        self._incidents: dict[object, tuple[Ints, Record]] = {}
        self.env.process(self._warm_up())

    def run(self, batches: Iterable[tuple[Records, float]]) -> Iterator[tuple[Records, Records]]:
        """Play plans, which come in order of start, each batch with the time up to which it has them all.

        After each batch, yields the plans and outcomes of the sessions that have ended.
        """
        env, players = self.env, self.players
        for plans, until_s in batches:
            players.admit(plans)
            while env.peek() < until_s:
                if env.peek() > env.now:
                    players.advance(env.peek())
                env.step()
            players.advance(until_s)
            yield players.finished()
        players.admit(np.zeros(0, PLAN))
        players.advance(math.inf)  # those still watching at the end finish
        for meters in self.meters().values():
            for meter in meters:
                close_window(meter)
        yield players.finished()

    def meters(self) -> dict[str, Records]:
        """By kind of link: the origin's one, and one for each provider, edge or egress."""
        cdn = self.players.cdn
        kinds = {
            "origin": cdn.common.base["origin"],
            **{f"provider {name}": cdn.layouts[name] for name in ("origin", "shield", "neighbour")},
            "inbound": cdn.edges["inbound"],
            "egress": cdn.egress,
        }
        return {kind: links["meter"] for kind, links in kinds.items()}

    def _warm_up(self) -> ProcessGenerator:
        yield self.env.timeout(float(self.players.cdn.common.scored_from_s))
        self._warmed_stores = self.players.cdn.caches.stores.copy()
        self._failed_early, self._lost_bytes = self._lost_bytes > 0, np.zeros(len(self._lost_bytes))
        for meters in self.meters().values():
            meters["bytes"] = meters["variance"] = meters["peak_bps"] = meters["full_s"] = 0

    def steadiness(self, turnovers: Floats) -> Floats:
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
            if into_s >= span_s(hours):
                yield self.env.timeout(DAY_S - into_s + 1e-3)
            elif cdn.edges[edge].down:
                yield self.env.timeout(HOUR_S / 12)
            elif cdn.common.needs_entries:
                self.players.add_entries()
            else:
                done, sent = edges.push(cdn, edge, copies, float(self.env.now), BATCH_BYTES)
                copies = copies.after(done)
                # Copies wait for the links' backlog, so that they never crowd out more than their own rate.
                pipes = cdn.common.origin, cdn.layouts[cdn.edges[edge].provider].origin, cdn.edges[edge].inbound
                backlog_s = max(pipe.busy_until_s for pipe in pipes) - self.env.now
                yield self.env.timeout(max(8 * sent / bps, backlog_s))

    def purge(self, first: int, count: int, start_s: float, share: float) -> ProcessGenerator:
        """Let these caches' copies of a share of the videos expire."""
        yield self.env.timeout(start_s)
        purge(self.players.cdn.caches.part(first, count), lambda key: place(key_parts(key)[0], FOR_PROVIDER) < share)

    def outage(self, edge: int, start_s: float, length_s: float) -> ProcessGenerator:
        yield self.env.timeout(start_s)
        cdn = self.players.cdn
        cdn.edges[edge].down = True
        cdn.egress[cdn.edges[edge].egress].edges -= 1
        self._lost_bytes[edge] += cdn.caches.stores["used_bytes"][edge]
        for table, blank in zip(
            cdn.caches, new_caches(self._blank_stores[[edge]], cdn.caches.entries.shape[1]), strict=True
        ):
            table[edge] = blank[0]
        yield self.env.timeout(length_s)
        cdn.edges[edge].down = False
        cdn.egress[cdn.edges[edge].egress].edges += 1

    def incident(self, at: Ints, condition: Record, start_s: float, length_s: float) -> ProcessGenerator:
        """Add this CONDITION to those of some edges, for a while."""
        name = object()
        yield self.env.timeout(start_s)
        self._incidents[name] = at, condition
        self._settle_conditions()
        yield self.env.timeout(length_s)
        del self._incidents[name]
        self._settle_conditions()

    def _settle_conditions(self) -> None:
        now = self._usual.copy()
        for at, condition in self._incidents.values():
            spared = 1 - now["error_share"][at] - now["timeout_share"][at]
            now["rtt_s"][at] += condition.rtt_s
            now["bps"][at] = np.minimum(now["bps"][at], condition.bps)
            for name in ("error_share", "timeout_share"):
                now[name][at] += spared * condition[name]
        self.players.cdn.edges["condition"] = now

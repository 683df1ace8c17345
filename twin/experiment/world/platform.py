"""One replication of a service with a CDN: its links, caches, forecasts, copies and outages."""

import math
from dataclasses import dataclass, replace

import numpy as np

from simulator.arrays import Floats, Record, Records, new_record
from simulator.cdn import edges
from simulator.cdn.admission import SECOND_HIT_TURNOVERS
from simulator.cdn.hits import Hits, at_cache, audio_rung, new_hits, object_key
from simulator.cdn.steadiness import overall
from simulator.cdn.store import new_caches
from simulator.coupled import CoupledSessions
from simulator.journal import Journal, with_journal
from simulator.service import Service
from simulator.session import World
from simulator.units import DAY_S, HOUR_S
from twin.experiment.scenario import cdn_schema
from twin.experiment.world.arrivals import Arrivals
from twin.experiment.world.control import Control
from twin.experiment.world.past import draw_past
from twin.experiment.world.plugins import choose_policy
from twin.experiment.world.setup import Setup
from twin.section import Choice

ENOUGH_OF_TURNOVERS = 0.5  # a policy is then near its steady state. A drawn past aims at them all, by an estimate.


@dataclass(frozen=True)
class CdnStats:
    """What is known of the CDN as a whole."""

    load: Floats  # [five minutes, LOADS]
    stored_bytes: float  # the capacity of all caches
    fill_after_warmup: float  # below 1 only if a steady state was wanted and not reached
    forecast_error: tuple[float, float]  # absolute, and the views that it is of


class Platform:
    def __init__(self, setup: Setup, world: World, activity: Floats, replication: int, journal: Journal) -> None:
        keys, demand, catalogue = setup.scenario.cdn, setup.demand, setup.catalogue
        assert keys and keys.edges and demand and setup.policy
        self.setup, self.keys, self.demand, self.edges = setup, keys, demand, keys.edges
        self.arrivals = Arrivals(setup, activity, replication)
        titles, foresight = self.arrivals.titles, setup.policy.policy.foresight

        sites = [keys.sites.get(name) for name in demand.sites or map(str, range(keys.edges))]
        capacities = [(site and site.capacity) or keys.capacity for site in sites] + (
            [keys.shield.capacity] if keys.shield else []
        )
        served_bytes = self._served_bytes(len(capacities))
        stores = setup.policy.new_stores(keys.admission, [*map(cdn_schema.capacity_bytes, capacities, served_bytes)])
        self.turnovers = max(setup.policy.policy.turnovers, SECOND_HIT_TURNOVERS * (keys.admission == "second-hit"))
        self.past, videos = None, len(titles)
        if demand.warmup_s and not demand.log:
            self.past = draw_past(self.arrivals, world, keys.edges, stores["capacity_bytes"], self.turnovers)
            videos = max(videos, self.past.views["video"].max(initial=0) + 1)
        shapes = np.resize(catalogue.shapes[titles], videos)  # each generation of forerunners repeats them
        plans = self.arrivals.plans()
        hits = new_hits(shapes, catalogue.titles["segments"].max(), catalogue.table.shape[1], len(plans))
        if foresight == "future":
            hits = self._with_future(hits, world, activity, replication)
        links = np.zeros(keys.edges, edges.EDGE)
        links["inbound"] = _pipe(0, None, keys.link_mbps)
        load = np.zeros((math.ceil(demand.length_s / edges.LOAD_S) + 1, len(edges.LOADS)))
        cdn = edges.Cdn(self._layout(), links, new_caches(stores), hits, load)
        self.service = service = Service(CoupledSessions(world, journal, cdn), plans, demand.length_s, demand.clock_s)

        if self.past and len(self.past.views):
            cdn.layout.caches_age_s = DAY_S * math.ceil(-self.past.views["time_s"][0] / DAY_S)
        self.control = None
        if len(plans) and (foresight == "forecast" or keys.placement.policy != "none"):
            self.control = Control(service, self.arrivals, self.past)
            service.env.process(self.control.run())
        elif self.past:
            service.players.warm(self.past.views, self.past.patterns)
        if foresight == "future":
            service.env.process(service.rescore_by_future())
        for outage in keys.outages:
            edge = demand.edge_number(outage.edge)
            service.env.process(service.outage(edge, demand.time_s(outage.day), outage.hours * HOUR_S))

    def run(self) -> tuple[Records, Records, CdnStats]:
        """The plans, their outcomes in the same order, and the rest."""
        outcomes, plans = self.service.run(), self.service.plans
        cdn, check = self.service.players.cdn, self.control and self.control.check
        stored_bytes = float(cdn.caches.stores["capacity_bytes"].sum())
        error = check.error(plans) if check else (0.0, 0.0)
        return plans, outcomes, CdnStats(cdn.load, stored_bytes, self._steadiness(), error)

    def _served_bytes(self, caches: int) -> Floats:
        """For each cache, what a capacity in percent is a share of: the starting catalogue, or its site's videos."""
        log = self.demand.log
        sizes = self.setup.reference.title_bytes[self.arrivals.titles[: self.demand.videos]]
        served = np.full(caches, sizes.sum())
        if log and log.site_of is not None:
            videos, sites = np.divmod(np.unique(log.video_of * self.edges + log.site_of), self.edges)
            served[: len(log.sites)] = np.bincount(sites, sizes[videos], len(log.sites))
        return served

    def _steadiness(self) -> float:
        """The steadiness of the edges or of the shield, whichever is less. A cold start asks for none."""
        if not self.demand.warmup_s:
            return 1.0
        shares = self.service.steadiness(max(self.turnovers * ENOUGH_OF_TURNOVERS, 1))
        if self.past:
            shares[self.past.holds_catalogue] = 1
        views = np.bincount(self.service.plans["edge"], minlength=self.edges).astype(float)
        return min(
            overall(shares[: self.edges], views), overall(shares[self.edges :], np.ones(len(shares) - self.edges))
        )

    def _layout(self) -> Record:
        keys = self.keys
        layout = new_record(edges.LAYOUT, has_neighbours=bool(keys.neighbours), scored_from_s=self.demand.warmup_s)
        layout["origin"] = _pipe(keys.miss_rtt_ms, keys.miss_mbps, keys.origin_mbps)
        for name, link in (("shield", keys.shield), ("neighbour", keys.neighbours)):
            if link:
                layout[name] = _pipe(link.rtt_ms, link.mbps, link.total_mbps)
        return layout

    def _with_future(self, hits: Hits, world: World, activity: Floats, replication: int) -> Hits:
        """Requests depend on the cache, so the future is taken from a rehearsal with LRU."""
        logging_all = replace(
            self.setup.variant, scenario=self.setup.scenario.model_copy(update={"record": "segments"})
        )
        rehearsal = replace(self.setup, policy=choose_policy(Choice(name="lru")), variant=logging_all, spotlight=())
        room = math.ceil(self.setup.sessions * self.setup.segments_per_session) + 1000
        (plans, _, _), journal = with_journal(
            lambda journal: Platform(rehearsal, world, activity, replication, journal).run(), room, 0
        )
        requests = journal.requests
        if self.setup.catalogue.audio_kbps:
            requests = np.concatenate([requests, requests])
            requests["rung"][len(journal.requests) :] = audio_rung(hits)
        session = requests["session"]
        keys = object_key(plans["video"][session], requests["segment"], requests["rung"])
        rows = [plans["edge"][session], *[np.full(len(session), self.edges)] * bool(self.keys.shield)]
        keys = np.concatenate([at_cache(keys, row) for row in rows])
        times_s = np.tile(plans["start_s"][session] + requests["request_s"], len(rows))
        order = np.lexsort((times_s, keys))
        return hits._replace(future_keys=keys[order], future_s=times_s[order])


def _pipe(rtt_ms: float, download_mbps: float | None, total_mbps: float | None) -> Record:
    download_bps, total_bps = (1e6 * (mbps or math.inf) for mbps in (download_mbps, total_mbps))
    return new_record(edges.PIPE, rtt_s=rtt_ms / 1000, download_bps=download_bps, total_bps=total_bps)

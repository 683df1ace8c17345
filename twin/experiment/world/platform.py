"""One replication of a service with a CDN: its links, caches, forecasts, copies and outages."""

import math
from dataclasses import dataclass, replace

import numpy as np
from simpy.events import ProcessGenerator

from simulator.arrays import Floats, Record, Records, new_record
from simulator.cdn import edges
from simulator.cdn.admission import SECOND_HIT_TURNOVERS
from simulator.cdn.hits import Hits, at_cache, new_hits, object_key
from simulator.cdn.steadiness import overall
from simulator.cdn.store import new_caches
from simulator.coupled import CoupledSessions
from simulator.journal import Journal, with_journal
from simulator.service import Service
from simulator.session import World
from simulator.units import DAY_S, HOUR_S
from twin.experiment.scenario import cdn_schema
from twin.experiment.world.arrivals import Arrivals
from twin.experiment.world.past import Past, draw_past
from twin.experiment.world.plugins import choose_policy
from twin.experiment.world.setup import Setup
from twin.section import Choice
from twin.storage.copies import objects_for
from twin.storage.forecast import History, HitForecast
from twin.storage.placement import PLACEMENTS, Round

MOST_EARLIER_FORECASTS = 8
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

        catalogue_bytes = setup.reference.title_bytes[titles[: demand.videos]].sum()
        capacities = [keys.capacity] * keys.edges + ([keys.shield.capacity] if keys.shield else [])
        stores = setup.policy.new_stores(
            keys.admission, [cdn_schema.capacity_bytes(each, catalogue_bytes) for each in capacities]
        )
        self.turnovers = max(setup.policy.policy.turnovers, SECOND_HIT_TURNOVERS * (keys.admission == "second-hit"))
        self.past, videos = None, len(titles)
        if demand.warmup_s and not demand.log:
            self.past = draw_past(self.arrivals, world, keys.edges, stores["capacity_bytes"], self.turnovers)
            videos = max(videos, self.past.views["video"].max(initial=0) + 1)
        shapes = np.resize(catalogue.shapes[titles], videos)  # each generation of forerunners repeats them
        hits = new_hits(shapes, catalogue.titles["segments"].max(), catalogue.table.shape[1])
        if foresight == "future":
            hits = self._with_future(hits, world, activity, replication)
        sites = np.zeros(keys.edges, edges.EDGE)
        sites["inbound"] = _pipe(0, None, keys.link_mbps)
        load = np.zeros((math.ceil(demand.length_s / edges.LOAD_S) + 1, len(edges.LOADS)))
        cdn = edges.Cdn(self._layout(), sites, new_caches(stores), hits, load)
        self.service = service = Service(
            CoupledSessions(world, journal, cdn), self.arrivals, demand.length_s, demand.clock_s
        )

        self.history = History(self.arrivals.library, keys.edges, demand.length_s, demand.clock_s)
        self.forecast = HitForecast(hits, self.history, keys.forecast.model, keys.forecast.half_life_hours)
        forecasts = bool(foresight) or keys.placement.policy != "none"
        if self.past and len(self.past.views):
            self._warm(self.past, forecasts=forecasts, rescores=foresight == "forecast")
        if forecasts:
            service.env.process(
                service.refresh(HOUR_S * keys.forecast.refresh_hours, self.forecast.refresh, rescores=bool(foresight))
            )
        if keys.placement.policy != "none":
            service.env.process(self._place(Arrivals(setup, activity, replication)))
        for outage in keys.outages:
            edge = demand.edge_number(outage.edge)
            service.env.process(service.outage(edge, demand.time_s(outage.day), outage.hours * HOUR_S))

    def run(self) -> tuple[Records, Records, CdnStats]:
        """The plans, their outcomes in the same order, and the rest."""
        started, ended = [], []
        for plans, outcomes in self.service.run():
            if len(plans):
                self.history.add(plans)
            started.append(plans)
            ended.append(outcomes)
        cdn, outcomes = self.service.players.cdn, _joined(ended)
        error = self.forecast.error(self.demand.warmup_s, self.demand.length_s)
        operated = CdnStats(cdn.load, float(cdn.caches.stores["capacity_bytes"].sum()), self._steadiness(), error)
        return _joined(started), outcomes.take(np.argsort(outcomes["session"])), operated

    def _warm(self, past: Past, *, forecasts: bool, rescores: bool) -> None:
        """Replay the past. A forecast learns from it as from the run, but in longer steps."""
        players, views, start_s = self.service.players, past.views, float(past.views["time_s"][0])
        players.cdn.layout.caches_age_s = DAY_S * math.ceil(-start_s / DAY_S)
        if forecasts:
            self.forecast.refreshed_s = start_s
            steps = min(math.ceil(-start_s / (HOUR_S * self.keys.forecast.refresh_hours)), MOST_EARLIER_FORECASTS)
            for end_s in np.linspace(start_s, 0, steps + 1)[1:-1]:
                due, views = np.split(views, [np.searchsorted(views["time_s"], end_s)])
                players.warm(due, past.patterns)
                self.forecast.refresh(end_s)
                if rescores:
                    edges.rescore(players.cdn, end_s)
        if not (rescores or self.keys.shield):  # nothing ties the edges together, and one at a time is faster
            views = views[np.argsort(views["edge"], kind="stable")]
        players.warm(views, past.patterns)

    def _steadiness(self) -> float:
        """The steadiness of the edges or of the shield, whichever is less. A cold start asks for none."""
        if not self.demand.warmup_s:
            return 1.0
        shares = self.service.steadiness(max(self.turnovers * ENOUGH_OF_TURNOVERS, 1))
        if self.past:
            shares[self.past.holds_catalogue] = 1
        views = self.history.by_edge.sum(axis=0, dtype=float)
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

    def _place(self, ahead: Arrivals) -> ProcessGenerator:
        """A round begins when the hours for copying do, once there is half a day's history."""
        env, keys, hits = self.service.env, self.keys.placement, self.forecast.hits
        period_s, hours = keys.every_days * DAY_S, keys.hours or (0.0, 24.0)
        opens_s = DAY_S / 2 + (hours[0] * HOUR_S - self.demand.clock_s - DAY_S / 2) % DAY_S
        yield env.timeout(edges.LOAD_S * math.ceil(opens_s / edges.LOAD_S))  # so no earlier period is billed for it
        while True:
            self.forecast.refresh(env.now)
            wanted = PLACEMENTS[keys.policy](
                Round(self.forecast, env.now, keys.every_days, keys.copies, lambda: self._views_ahead(ahead, period_s))
            )
            hits.planned_rate[:] = 0
            hits.planned_rate[wanted.videos] = wanted.foreseen * wanted.views.sum(axis=1) / period_s
            for edge in range(self.edges):
                most_bytes = keys.capacity_share * self.service.players.cdn.caches.stores["capacity_bytes"][edge]
                objects = objects_for(wanted, edge, hits, self._sizes_of, keys.least_chance, most_bytes)
                env.process(
                    self.service.transfer(edge, *objects, keys.mbps and keys.mbps * 1e6, hours, env.now + period_s)
                )
            yield env.timeout(period_s)

    def _sizes_of(self, video: int) -> Floats:
        catalogue = self.setup.catalogue
        title = catalogue.titles[self.arrivals.titles[video]]
        lengths_s = np.minimum(title.duration_s - title.segment_s * np.arange(title.segments), title.segment_s)
        audio_bytes = np.rint(125 * self.setup.catalogue.audio_kbps * lengths_s)[:, None]
        sizes: Floats = catalogue.table[title.bytes_row : title.bytes_row + title.segments, : title.rungs] + audio_bytes
        return sizes

    def _views_ahead(self, ahead: Arrivals, period_s: float) -> Floats:
        """`ahead` draws the same views as the run will, hour by hour, only sooner."""
        views, now_s = np.zeros(self.history.by_edge.shape), self.service.env.now
        for plans in ahead.hourly(min(now_s + period_s, self.demand.length_s)):
            coming = plans[plans["start_s"] >= now_s]
            np.add.at(views, (coming["video"], coming["edge"]), 1)
        return views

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
        session = journal.requests["session"]
        keys = object_key(plans["video"][session], journal.requests["segment"], journal.requests["rung"])
        rows = [plans["edge"][session], *[np.full(len(session), self.edges)] * bool(self.keys.shield)]
        keys = np.concatenate([at_cache(keys, row) for row in rows])
        times_s = np.tile(plans["start_s"][session] + journal.requests["request_s"], len(rows))
        order = np.lexsort((times_s, keys))
        return hits._replace(future_keys=keys[order], future_s=times_s[order])


def _pipe(rtt_ms: float, download_mbps: float | None, total_mbps: float | None) -> Record:
    download_bps, total_bps = (1e6 * (mbps or math.inf) for mbps in (download_mbps, total_mbps))
    return new_record(edges.PIPE, rtt_s=rtt_ms / 1000, download_bps=download_bps, total_bps=total_bps)


def _joined(parts: list[Records]) -> Records:
    """The records, joined as bytes, since numpy joins records field by field."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)

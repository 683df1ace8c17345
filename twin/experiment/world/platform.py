"""One replication of a service with a CDN: its caches' past, steering, forecasts, copies and troubles."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from simulator.arrays import Floats, Records, new_record
from simulator.cdn import routing
from simulator.cdn.admission import SECOND_HIT_TURNOVERS
from simulator.cdn.edges import CONDITION
from simulator.cdn.hits import Hits, at_cache, audio_rung, new_hits, object_key
from simulator.cdn.links import bps
from simulator.cdn.steadiness import overall
from simulator.coupled import CoupledSessions
from simulator.journal import Journal, with_journal
from simulator.service import Service
from simulator.session import World
from simulator.units import DAY_S, HOUR_S
from twin.experiment.world.arrivals import BATCH_VIEWS, Arrivals
from twin.experiment.world.control import Control
from twin.experiment.world.past import Past, draw_past
from twin.experiment.world.plugins import choose_policy
from twin.experiment.world.providers import Provider
from twin.experiment.world.setup import Setup
from twin.experiment.world.steering import Steering
from twin.experiment.world.topology import new_cdn
from twin.section import Choice

ENOUGH_OF_TURNOVERS = 0.5  # a policy is then near its steady state. A drawn past aims at them all, by an estimate.
LIVE_SCORE = 1e30  # a live segment is about to be requested by all, which no count of earlier views foretells


@dataclass(frozen=True)
class CdnStats:
    """What is known of the CDN as a whole."""

    load: Floats  # [provider, five minutes, LOADS]
    capacities_bytes: Floats  # [cache]
    meters: dict[str, Records]  # by kind of link
    fill_after_warmup: float  # below 1 only if a steady state was wanted and not reached
    forecast_error: tuple[float, float]  # absolute, and the views that it is of


class Platform:
    """`run` it, and then take its `stats`."""

    def __init__(self, setup: Setup, world: World, activity: Floats, replication: int, journal: Journal) -> None:
        keys, demand, providers = setup.scenario.cdn, setup.demand, setup.providers
        assert keys and demand
        self.setup, self.demand = setup, demand
        self.arrivals = arrivals = Arrivals(setup, activity, replication)
        cdn = new_cdn(arrivals, new_hits(np.zeros(1, np.int64), 0, 0, 0))
        self.service = service = Service(
            CoupledSessions(world, journal, cdn, is_tailored=setup.is_large), demand.clock_s
        )
        if len(providers) > 1:
            regions = demand.sites or list(map(str, range(len(cdn.shares))))
            steering = Steering(service, providers, setup.steering or keys.steering, regions, demand.length_s)
            if keys.steering != "fixed":
                service.env.process(steering.run())
        self.shares = cdn.shares.mean(axis=0)
        self.pasts = [self._past(world, *each) for each in zip(providers, self.shares, strict=True)]

        # A forecast reads the views as a log, so then they are all drawn at once.
        is_whole = setup.logs_all or any(each.needs_control for each in providers)
        self.plans = arrivals.plans() if is_whole else None
        hits = self._new_hits()
        if sees_future := any(each.policy.policy.foresight == "future" for each in providers):
            hits = self._with_future(hits, world, activity, replication)
        service.players.cdn = cdn._replace(hits=hits)
        self.controls = [control for index in range(len(providers)) if (control := self._warm(index))]
        if sees_future:
            service.env.process(service.rescore_by_future())
        for provider in providers:
            self._add_troubles(provider)

    def run(self) -> Iterator[tuple[Records, Records]]:
        """The plans of the sessions as they finish, and their outcomes."""
        if self.plans is None:
            return self.service.run(self.arrivals.batches())
        batches = np.split(self.plans, range(BATCH_VIEWS, len(self.plans), BATCH_VIEWS))
        ends_s = [*(later["start_s"][0] for later in batches[1:]), self.demand.length_s]
        return self.service.run(zip(batches, ends_s, strict=True))

    def stats(self) -> CdnStats:
        cdn = self.service.players.cdn
        capacities_bytes = cdn.caches.stores["capacity_bytes"]
        error, views = np.sum([control.forecast_error() for control in self.controls] or [(0.0, 0.0)], axis=0)
        return CdnStats(cdn.load, capacities_bytes, self.service.meters(), self._steadiness(), (error, views))

    def _past(self, world: World, provider: Provider, share: float) -> Past | None:
        if not (self.demand.warmup_s and share) or self.demand.log:
            return None
        stores = self.service.players.cdn.caches.part(provider.first_edge, provider.caches).stores
        past = draw_past(self.arrivals, world, provider.edges, share, stores["capacity_bytes"], _turnovers(provider))
        past.views["edge"] += provider.first_edge
        if len(past.views):
            stores["age_s"] = DAY_S * math.ceil(-past.views["time_s"][0] / DAY_S)
        return past

    def _new_hits(self) -> Hits:
        catalogue, titles = self.setup.catalogue, self.arrivals.titles
        videos = max([len(titles), *(past.views["video"].max(initial=0) + 1 for past in self.pasts if past)])
        shapes = np.resize(catalogue.shapes[titles], videos)  # each generation of forerunners repeats them
        sessions = 0 if self.plans is None else len(self.plans)
        hits = new_hits(shapes, catalogue.titles["segments"].max(), catalogue.table.shape[1], sessions)
        if self.plans is not None:
            hits.view_scores[self.setup.is_live(self.plans)] = LIVE_SCORE
        return hits

    def _warm(self, index: int) -> Control | None:
        """Pass a provider's past through its caches, under a control if it has a forecast or a placement."""
        provider, past, service = self.setup.providers[index], self.pasts[index], self.service
        if self.plans is not None and provider.needs_control and len(plans := self._first_choices(self.plans, index)):
            control = Control(service, self.arrivals, provider, plans, past)
            service.env.process(control.run())
            return control
        if past:
            service.players.warm(past.views, past.patterns)
        return None

    def _first_choices(self, plans: Records, index: int) -> Records:
        """The views on demand that the steering service at first sends to a provider, with its own edges."""
        shares, provider = self.service.players.cdn.shares, self.setup.providers[index]
        if len(self.setup.providers) == 1 and not self.setup.scenario.live:
            return plans
        above = routing.place(plans["session"], routing.FOR_PROVIDER) - shares[:, :index].sum(axis=1)[plans["edge"]]
        plans = plans.compress((above >= 0) & (above < shares[plans["edge"], index]) & ~self.setup.is_live(plans))
        within = routing.place(plans["session"], routing.FOR_EDGE)
        plans["edge"] = routing.nearest_edge(plans["edge"], within, len(shares), provider.edges)
        return plans

    def _add_troubles(self, provider: Provider) -> None:
        service, demand, keys, first = self.service, self.demand, provider.keys, provider.first_edge
        for purge in keys.purges:
            service.env.process(service.purge(first, provider.caches, demand.time_s(purge.day), purge.share))
        for outage in keys.outages:
            edge = first + demand.edge_number(outage.edge)
            service.env.process(service.outage(edge, demand.time_s(outage.day), outage.hours * HOUR_S))
        for each in keys.incidents:
            at = first + (np.arange(provider.edges) if each.edge is None else np.array([demand.edge_number(each.edge)]))
            shares = {"error_share": each.error_share, "timeout_share": each.timeout_share}
            condition = new_record(CONDITION, rtt_s=each.rtt_ms / 1000, bps=bps(each.mbps), **shares)
            service.env.process(service.incident(at, condition, demand.time_s(each.day), each.hours * HOUR_S))

    def _steadiness(self) -> float:
        """That of the least steady tier of caches. A cold start asks for none, and nor does a provider on stand-by."""
        if not self.demand.warmup_s:
            return 1.0
        cdn, tiers = self.service.players.cdn, [1.0]
        turnovers = np.array([_turnovers(each) for each in self.setup.providers])[cdn.edges["provider"]]
        steady = self.service.steadiness(np.maximum(turnovers * ENOUGH_OF_TURNOVERS, 1))
        for provider, past, share in zip(self.setup.providers, self.pasts, self.shares, strict=True):
            rows, edges = slice(provider.first_edge, provider.first_edge + provider.caches), provider.edges
            own = np.where(past.holds_catalogue if past else not share, 1.0, steady[rows])
            requests = cdn.caches.stores["requests"][rows].astype(float)
            tiers += [overall(own[:edges], requests[:edges]), overall(own[edges:], requests[edges:])]
        return min(tiers)

    def _with_future(self, hits: Hits, world: World, activity: Floats, replication: int) -> Hits:
        """Requests depend on the cache, so the future is taken from a rehearsal with LRU."""
        setup, (provider,) = self.setup, self.setup.providers
        rehearsal = replace(
            setup,
            variant=replace(setup.variant, scenario=setup.scenario.model_copy(update={"record": "segments"})),
            providers=(replace(provider, policy=choose_policy(Choice(name="lru"))),),
            spotlight=(),
        )

        def rehearse(journal: Journal) -> Records:
            platform = Platform(rehearsal, world, activity, replication, journal)
            for _ in platform.run():
                pass
            assert platform.plans is not None
            return platform.plans

        plans, journal = with_journal(rehearse, math.ceil(setup.sessions * setup.segments_per_session) + 1000, 0)
        requests = journal.requests
        if setup.catalogue.audio_kbps:
            requests = np.concatenate([requests, requests])
            requests["rung"][len(journal.requests) :] = audio_rung(hits)
        session = requests["session"]
        keys = object_key(plans["video"][session], requests["segment"], requests["rung"])
        rows = [plans["edge"][session], *[np.full(len(session), provider.edges)] * bool(provider.keys.shield)]
        keys = np.concatenate([at_cache(keys, row) for row in rows])
        times_s = np.tile(plans["start_s"][session] + requests["request_s"], len(rows))
        order = np.lexsort((times_s, keys))
        return hits._replace(future_keys=keys[order], future_s=times_s[order])


def _turnovers(provider: Provider) -> float:
    return max(provider.policy.policy.turnovers, SECOND_HIT_TURNOVERS * (provider.keys.admission == "second-hit"))

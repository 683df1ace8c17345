"""The engine's tables for a variant's providers: their links, edges and caches."""

import math
from statistics import NormalDist

import numpy as np

from simulator.arrays import Floats, Record, Records, joined, new_record
from simulator.cdn import edges
from simulator.cdn.hits import Hits
from simulator.cdn.links import PEAK_S, bps, new_pipe
from simulator.cdn.sharing import EGRESS
from simulator.cdn.store import new_caches
from twin.experiment.scenario.cdn_schema import capacity_bytes
from twin.experiment.world.arrivals import Arrivals
from twin.experiment.world.providers import Provider, alike_edges
from twin.experiment.world.setup import Setup


def new_cdn(arrivals: Arrivals, hits: Hits) -> edges.Cdn:
    setup, demand, keys = arrivals.setup, arrivals.setup.demand, arrivals.setup.scenario.cdn
    assert demand and keys and keys.edges
    providers, pools, window_s = setup.providers, egress_pools(setup), peak_window_s(setup)
    common = new_record(
        edges.COMMON,
        shares_egress=any(each.shares_egress for each in providers),
        players_move=keys.steering != "fixed",
        steering_ttl_s=keys.steering_ttl_s,
        scored_from_s=demand.warmup_s,
        seed=np.random.default_rng([setup.scenario.seed, arrivals.replication]).integers(2**62),
        origin=new_pipe(0, None, keys.origin_mbps, window_s),
    )
    table = joined([_edges(index, each) for index, each in enumerate(providers)])
    egress = np.zeros(len(pools), EGRESS)
    for index, (provider, members) in enumerate(pools):
        table["egress"][provider.first_edge + np.array(members)] = index
        egress[index].edges, egress[index].meter.limit_bps = len(members), bps(provider.edges_mbps[members[0]])
    egress["meter"]["window_s"] = window_s
    # The expected largest of so many normal draws, by Blom's formula
    egress["meter"]["deviations"] = [NormalDist().inv_cdf((n - 0.375) / (n + 0.25)) for n in egress["edges"]]
    return edges.Cdn(
        common,
        np.array([_layout(each) for each in providers], edges.LAYOUT),
        table,
        egress,
        np.tile([each.share for each in providers], (keys.edges, 1)),
        new_caches(joined([_stores(arrivals, each) for each in providers])),
        hits,
        np.zeros((len(providers), math.ceil(demand.length_s / edges.LOAD_S) + 1, len(edges.LOADS))),
    )


def egress_pools(setup: Setup) -> list[tuple[Provider, list[int]]]:
    """The edges that share one egress. Each has its own, unless the run is sampled.

    Then a session's viewers are spread over as many edges that are alike, so a pool has the smooth load of one.
    """
    assert setup.demand
    size, pools = int(setup.demand.most_weight), []
    for provider in setup.providers:
        for alike in alike_edges(setup.scenario.cdn, setup.demand, setup.providers, provider):
            pools += [(provider, part.tolist()) for part in np.array_split(alike, math.ceil(len(alike) / size))]
    return sorted(pools, key=lambda pool: pool[0].first_edge + pool[1][0])


def peak_window_s(setup: Setup) -> float:
    """A scale model's load is lumpier than the service's, so without a crowd its peak is over a longer time."""
    assert setup.demand
    return PEAK_S if setup.demand.keys.events else min(PEAK_S * round(setup.demand.weight), edges.LOAD_S)


def _layout(provider: Provider) -> Record:
    keys = provider.keys
    layout = new_record(
        edges.LAYOUT,
        first_edge=provider.first_edge,
        edges=provider.edges,
        has_shield=bool(keys.shield),
        has_neighbours=bool(keys.neighbours),
        failover_rtt_s=keys.failover_rtt_ms / 1000,
        origin=new_pipe(keys.miss_rtt_ms, keys.miss_mbps, keys.origin_mbps if provider.name else None),
    )
    for name, link in (("shield", keys.shield), ("neighbour", keys.neighbours)):
        layout[name] = new_pipe(link.rtt_ms, link.mbps, link.total_mbps) if link else new_pipe(0, None, None)
    return layout


def _edges(index: int, provider: Provider) -> Records:
    keys, table = provider.keys, np.zeros(provider.caches, edges.EDGE)
    table["provider"], table["inbound"] = index, new_pipe(0, None, keys.link_mbps)
    for edge, site in zip(table, provider.sites.values(), strict=False):
        edge.condition.rtt_s = (keys.rtt_ms if site.rtt_ms is None else site.rtt_ms) / 1000
        edge.condition.bps = bps(site.download_mbps or keys.download_mbps)
    table["failover_share"][: provider.edges] = provider.edges_mbps if all(provider.edges_mbps) else 1
    return table


def _stores(arrivals: Arrivals, provider: Provider) -> Records:
    capacities = list(map(capacity_bytes, provider.capacities, _served_bytes(arrivals, provider.caches)))
    return provider.policy.new_stores(provider.keys.admission, capacities, provider.keys.ttl_s)


def _served_bytes(arrivals: Arrivals, caches: int) -> Floats:
    """For each cache, what a capacity in percent is a share of: the starting catalogue, or its site's videos."""
    setup, demand = arrivals.setup, arrivals.setup.demand
    assert demand
    sizes = demand.weight * setup.reference.title_bytes[arrivals.titles[: demand.videos]]
    served, log = np.full(caches, sizes.sum()), demand.log
    if log and log.site_of is not None:
        videos, sites = np.divmod(np.unique(log.video_of * len(log.sites) + log.site_of), len(log.sites))
        served[: len(log.sites)] = np.bincount(sites, sizes[videos], len(log.sites))
    return served

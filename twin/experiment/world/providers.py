"""The CDNs that serve a variant: `cdn` itself, or each of `cdn.providers` with the keys that it leaves to `cdn`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from simulator.arrays import Floats
from twin.experiment.scenario.cdn_schema import OF_ALL_PROVIDERS, Cdn, Incident, Outage, Site
from twin.experiment.scenario.sweep import merged
from twin.experiment.scenario.validation import validated
from twin.experiment.world.demand import MAX_SITES, LoadedDemand
from twin.experiment.world.plugins import ChosenPolicy, Reader, choose_policy
from twin.section import KeyedError, nearest

MOST_PROVIDERS = 16


@dataclass(frozen=True)
class Provider:
    name: str  # empty if it is the only one
    share: float
    keys: Cdn  # with its own incidents alone
    policy: ChosenPolicy
    first_edge: int  # among all providers' caches
    sites: dict[str, Site]  # each of its edges, by name

    @property
    def edges(self) -> int:
        return len(self.sites)

    @property
    def caches(self) -> int:
        return self.edges + bool(self.keys.shield)

    @property
    def capacities(self) -> list[str]:
        """Of its edges, and then of its shield."""
        shield = [self.keys.shield.capacity] if self.keys.shield else []
        return [site.capacity or self.keys.capacity for site in self.sites.values()] + shield

    @property
    def edges_mbps(self) -> list[float | None]:
        return [site.edge_mbps or self.keys.edge_mbps for site in self.sites.values()]

    @property
    def needs_control(self) -> bool:
        """Whether it forecasts views or places copies."""
        return self.policy.policy.foresight == "forecast" or self.keys.placement.policy != "none"

    @property
    def shares_egress(self) -> bool:
        """Whether its downloads must be followed as they flow, since they may be slowed or broken."""
        return any(self.edges_mbps) or bool(self.keys.outages)


def providers_of(cdn: Cdn, demand: LoadedDemand, folder: Path, read: Reader) -> tuple[Provider, ...]:
    if len(cdn.providers) > MOST_PROVIDERS:
        raise KeyedError("cdn.providers", f"There may be at most {MOST_PROVIDERS}. Remove some.")
    for index, incident in enumerate(cdn.incidents):
        if incident.provider and incident.provider not in cdn.providers:
            problem = f"There is no such provider. {nearest(incident.provider, cdn.providers)}"
            raise KeyedError(("cdn", "incidents", index, "provider"), problem)
    providers: list[Provider] = []
    for name, share in _shares(cdn).items():
        with blaming_provider(cdn, name):
            keys = _own_keys(cdn, name) if name else cdn
            names = demand.sites or map(str, range(demand.edges(keys.edges)))
            demand.edges(keys.edges)  # for its refusals
            sites = {site: keys.sites.get(site, Site()) for site in names}
            first = sum(each.caches for each in providers)
            providers.append(Provider(name, share, keys, choose_policy(keys.policy, folder, read), first, sites))
    if sum(each.edges for each in providers) > MAX_SITES:
        raise KeyedError("cdn.providers", f"They have over {MAX_SITES:,} edges in all. Give them fewer.")
    return tuple(providers)


def _shares(cdn: Cdn) -> dict[str, float]:
    """Those without a share split what the others leave."""
    given = {name: each.share for name, each in cdn.providers.items()} or {"": 1.0}
    left, unset = 1 - sum(filter(None, given.values())), list(given.values()).count(None)
    shares = {name: max(left, 0) / unset if share is None else share for name, share in given.items()}
    if not np.isclose(whole := sum(shares.values()), 1, atol=0.011):
        raise KeyedError("cdn.providers", f"Their shares add up to {whole:g}. Make that 1, or leave one out.")
    return {name: share / whole for name, share in shares.items()}


def _own_keys(cdn: Cdn, name: str) -> Cdn:
    own = cdn.providers[name].model_extra or {}
    for key in own.keys() & OF_ALL_PROVIDERS:
        raise KeyedError(("cdn", key), "This is the same for all providers. Set it under `cdn`.")
    # The origin's own link is shared by all of them, so a provider's `origin_mbps` is a further limit.
    shared = cdn.model_dump(exclude_unset=True, exclude={"providers", "incidents", "origin_mbps"})
    keys = validated({"cdn": merged(shared, own, "cdn")}).cdn
    assert keys
    if any(site.share != cdn.sites.get(name, Site()).share for name, site in keys.sites.items()):
        raise KeyedError(
            "cdn.sites", "A site's share of the viewers is the same for all providers. Set it under `cdn`."
        )
    if any(each.provider not in (None, name) for each in keys.incidents):
        raise KeyedError("cdn.incidents", "One of these names another provider. Move it to `cdn.incidents`.")
    incidents = [each for each in cdn.incidents if each.provider in (None, name)]
    return keys.model_copy(update={"incidents": incidents + keys.incidents})


@contextmanager
def blaming_provider(cdn: Cdn, name: str) -> Iterator[None]:
    """An error in a key of `cdn` is the provider's, if the provider sets that key."""
    try:
        yield
    except KeyedError as error:
        if not name or error.key[0] != "cdn":
            raise
        if error.key[1] in (cdn.providers[name].model_extra or {}):
            raise KeyedError(("cdn", "providers", name, *error.key[1:]), error.problem) from None
        raise KeyedError(error.key, f"For the provider `{name}`: {error.problem}") from None


def region_shares(cdn: Cdn | None, demand: LoadedDemand | None) -> Floats:
    """Each edge's share of the drawn views: by default alike, or as in the log."""
    if not (cdn and cdn.edges and demand):
        return np.ones(1)
    usual = np.ones(cdn.edges)
    if demand.log and demand.log.site_of is not None:
        usual = np.bincount(demand.log.site_of, minlength=cdn.edges).astype(float)
    given = np.array([cdn.sites.get(name, Site()).share or 0 for name in demand.sites or map(str, range(cdn.edges))])
    usual[given > 0] = 0
    if given.sum() > 1.011 - 0.011 * usual.any():
        raise KeyedError("cdn.sites", f"Their shares add up to {given.sum():g}. Lower them.")
    shares: Floats = given + (1 - given.sum()) * usual / max(usual.sum(), 1)
    return shares / float(shares.sum())


def alike_edges(
    cdn: Cdn | None, demand: LoadedDemand, providers: Sequence[Provider], provider: Provider
) -> list[list[int]]:
    """A provider's edges, in groups that have the same limit and expect the same load at all times."""
    assert cdn
    if cdn.regional_share or demand.sites or ".py" in cdn.steering:
        return [[edge] for edge in range(provider.edges)]
    shares = region_shares(cdn, demand)
    groups: dict[str, list[int]] = {}
    for edge in range(provider.edges):
        regions = _overlapping(edge, provider.edges, len(shares))
        # Steering moves a region's viewers by how every provider serves it.
        served = [
            _peculiarities(each, at, demand)
            for region in regions
            for each in providers
            if each is not provider
            for at in _overlapping(region, len(shares), each.edges)
        ]
        own = _peculiarities(provider, edge, demand), sorted({*shares[regions]}), sorted({*served})
        groups.setdefault(repr(own), []).append(edge)
    return list(groups.values())


def _overlapping(part: int, parts: int, others: int) -> range:
    """Of two even divisions of the viewers, those of the `others` that share some with this one of the `parts`."""
    return range(part * others // parts, -(-(part + 1) * others // parts))


def _peculiarities(provider: Provider, edge: int, demand: LoadedDemand) -> str:
    troubles: list[Outage | Incident] = [*provider.keys.outages, *provider.keys.incidents]
    own = [each for each in troubles if each.edge is not None and demand.edge_number(each.edge) == edge]
    site = provider.sites[str(edge)].model_dump(exclude={"capacity", "share"})
    return repr((provider.name, site, [each.model_dump(exclude={"edge"}) for each in own]))

"""Keys of `cdn` that can be judged only once its edges and the demand are known."""

from simulator.encoding import MAX_RUNGS
from twin.experiment.scenario.cdn_schema import Cdn, Prices
from twin.experiment.world.demand import TROUBLES, LoadedDemand, refuse_day_outside
from twin.experiment.world.providers import Provider, blaming_provider, region_shares
from twin.experiment.world.setup import Setup
from twin.section import Key, KeyedError, nearest


def refuse_unsupported_cdn(setup: Setup) -> None:
    cdn, demand, is_alone = setup.scenario.cdn, setup.demand, len(setup.providers) == 1
    assert cdn and demand
    if setup.catalogue.audio_kbps and setup.catalogue.titles["rungs"].max() >= MAX_RUNGS:
        raise KeyedError("video", f"A CDN holds {MAX_RUNGS} tracks of a title, audio included. Drop a rung.")
    region_shares(cdn, demand)  # for its refusals
    for provider in setup.providers:
        with blaming_provider(cdn, provider.name):
            _refuse_provider(provider, demand, is_alone)
            _refuse_idle_price(cdn, provider)
            _refuse_troubles(cdn, provider, demand, is_alone)
    if any(each.keys.incidents for each in setup.providers):
        for player in (each.scenario.player for each in setup.players):
            if not (player.timeout_s or player.first_byte_timeout_s):
                raise KeyedError("player.timeout_s", "In an incident it might wait for ever. Give it a timeout.")


def _refuse_provider(provider: Provider, demand: LoadedDemand, is_alone: bool) -> None:
    keys, names = provider.keys, provider.sites
    for name in (name for name in keys.sites if name not in names):
        raise KeyedError(
            ("cdn", "sites", name), f"There is no such site. {nearest(name, names, offer=len(names) < 50)}"
        )
    if keys.placement.policy == "releases" and demand.log:
        raise KeyedError("cdn.placement", "A log has no metadata and no schedule of releases. Use `predicted`.")
    if keys.placement.policy == "announced" and all(event.kind != "premiere" for event in demand.keys.events):
        raise KeyedError("cdn.placement", "Nothing is announced. Add an event of `kind: premiere` to `demand.events`.")
    if provider.policy.policy.foresight == "future" and not is_alone:
        raise KeyedError("cdn.policy", "It cannot foresee which provider a request will go to. Choose another.")
    if keys.prices.commit_gb_month and keys.prices.p95_mbps_month is not None:
        raise KeyedError("cdn.prices", "A bill at the 95th percentile has no commitment in GB. Keep one of them.")


def _refuse_idle_price(cdn: Cdn, provider: Provider) -> None:
    """A provider that is billed at the 95th percentile may inherit a price by the GB, but not set one."""
    prices = provider.keys.prices
    if prices.p95_mbps_month is not None and prices.edge_gb != (cdn.prices if provider.name else Prices()).edge_gb:
        raise KeyedError("cdn.prices", "A bill at the 95th percentile has no `edge_gb`. Keep one of them.")


def _refuse_troubles(cdn: Cdn, provider: Provider, demand: LoadedDemand, is_alone: bool) -> None:
    for name in TROUBLES:
        for index, each in enumerate(getattr(provider.keys, name)):
            key = ("cdn", name, getattr(cdn, name).index(each) if each in getattr(cdn, name) else index)
            if getattr(each, "edge", None) is not None:
                _refuse_unknown_edge((*key, "edge"), each.edge, provider.edges, demand.sites)
            refuse_day_outside((*key, "day"), each.day, demand)
    outages = provider.keys.outages
    for index, outage in enumerate(outages):
        down = [
            demand.edge_number(each.edge) for each in outages if each.day <= outage.day <= each.day + each.hours / 24
        ]
        if (is_alone and len(down) >= provider.edges) or len(set(down)) < len(down):
            raise KeyedError(
                ("cdn", "outages", index),
                "No edge would be left, or one would fail while it is down. Space the outages out.",
            )


def _refuse_unknown_edge(key: Key, edge: int | str, edges: int, sites: list[str]) -> None:
    if isinstance(edge, str):
        if not sites:
            raise KeyedError(key, f"Only the sites of a `demand.log` have names. Give a number from 0 to {edges - 1}.")
        if edge not in sites:
            raise KeyedError(key, f"The log has no site {edge!r}. {nearest(edge, sites, offer=len(sites) < 50)}")
    elif str(edge) in sites and sites.index(str(edge)) != edge:
        raise KeyedError(key, f'Edge {edge} is not the log\'s site of that name. Put the site in quotes, as "{edge}".')
    elif edge >= edges:
        raise KeyedError(key, f"There are {edges} edges. Give one from 0 to {edges - 1}.")

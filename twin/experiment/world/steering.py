"""The steering service: each minute it probes every provider from every region, and says where players should go."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
from simpy.events import ProcessGenerator

from simulator.arrays import Floats
from simulator.cdn.edges import LOAD_S, asked_bytes
from simulator.cdn.routing import nearest_edge
from simulator.cdn.sharing import PROBE_BPS
from simulator.errors import TwinError
from simulator.service import Service
from simulator.units import DAY_S, MONTH_S
from twin.experiment.scenario.cdn_schema import Prices
from twin.experiment.world.plugins import SteeringMistake
from twin.experiment.world.providers import Provider
from twin.user_code.files import UserCode

PROBE_S, PROBE_MBIT = 60.0, 8.0
HEALTHY_ERRORS, AS_FAST = 0.05, 1.1
RETRY_S = 1.0  # what an error costs a probe


class Probe(NamedTuple):
    """How a provider looked from one region, over the last minute."""

    name: str
    share: float  # as the scenario gives it
    error_share: float  # of requests, that fail or time out
    rtt_ms: float  # that it adds
    mbps: float  # of one download, on a link of 50 Mbit/s
    price_gb: float  # of one more GB: 0 until a commitment is used up


Steer: TypeAlias = Callable[[str, float, list[Probe]], str | Mapping[str, float]]  # of the region, the day and probes


def _by_share(chosen: list[Probe]) -> dict[str, float]:
    """Those without a share stand by: they are used only if no other is chosen."""
    return {each.name: each.share if any(other.share for other in chosen) else 1.0 for each in chosen}


def _healthy(providers: list[Probe]) -> list[Probe]:
    most = max(HEALTHY_ERRORS, min(each.error_share for each in providers))
    return [each for each in providers if each.error_share <= most]


def fixed(region: str, day: float, providers: list[Probe]) -> dict[str, float]:
    return _by_share(providers)


def failover(region: str, day: float, providers: list[Probe]) -> dict[str, float]:
    return _by_share(_healthy(providers))


def performance(region: str, day: float, providers: list[Probe]) -> dict[str, float]:
    def took_s(probe: Probe) -> float:
        retries = probe.error_share / max(1 - probe.error_share, 1e-9)
        return probe.rtt_ms / 1000 + PROBE_MBIT / probe.mbps + RETRY_S * retries

    return _by_share([each for each in providers if took_s(each) <= AS_FAST * min(map(took_s, providers))])


def cheapest(region: str, day: float, providers: list[Probe]) -> dict[str, float]:
    healthy = _healthy(providers)
    return _by_share([each for each in healthy if each.price_gb == min(other.price_gb for other in healthy)])


STEERING: dict[str, Steer] = {each.__name__: each for each in (fixed, failover, performance, cheapest)}


class Steering:
    """It sets the CDN's `shares` at once. Add `run()` to the service's processes."""

    def __init__(
        self,
        service: Service,
        providers: tuple[Provider, ...],
        steer: str | UserCode,
        regions: list[str],
        length_s: float,
    ) -> None:
        self.service, self.providers, self.steer, self.regions = service, providers, steer, regions
        self.length_s = length_s
        nearest = [
            nearest_edge(np.arange(len(regions)), 0.5, len(regions), each.edges) + each.first_edge for each in providers
        ]
        self.edges = np.column_stack(nearest).astype(np.int64)  # [region, provider]
        self.probed = np.zeros(0)
        self.act()

    def run(self) -> ProcessGenerator:
        while True:
            yield self.service.env.timeout(PROBE_S)
            self.act()

    def act(self) -> None:
        before, self.probed = self.probed, self._probe()
        if isinstance(self.steer, str) and np.array_equal(before, self.probed):
            return
        day = (self.service.clock_s + self.service.env.now) / DAY_S
        for at, region in enumerate(self.regions):
            seen = self.probed[at]
            probes = [
                Probe(each.name, each.share, *own.tolist()) for each, own in zip(self.providers, seen, strict=True)
            ]
            self.service.players.cdn.shares[at] = self._ask(region, day, probes)

    def _ask(self, region: str, day: float, probes: list[Probe]) -> Floats:
        if isinstance(self.steer, str):
            return _as_shares(STEERING[self.steer](region, day, probes), probes)
        try:
            return _as_shares(self.steer.named(region, day, probes), probes)
        except Exception as error:
            raise SteeringMistake(str(self.steer.explain(error))) from None

    def _probe(self) -> Floats:
        """[region, provider, the measured fields of a Probe]"""
        cdn = self.service.players.cdn
        edges, egress, condition = cdn.edges, cdn.egress, cdn.edges["condition"]
        shared_bps = np.divide(
            egress["probe_bits"], egress["probe_s"], out=np.full(len(egress), PROBE_BPS), where=egress["probe_s"] > 0
        )
        egress["probe_bits"] = egress["probe_s"] = 0
        seen = np.column_stack(
            [
                condition["error_share"] + condition["timeout_share"],
                1000 * condition["rtt_s"],
                np.minimum(condition["bps"], shared_bps[edges["egress"]]).round(-3).clip(1e3) / 1e6,
                np.array([self._price_gb(at, each.keys.prices) for at, each in enumerate(self.providers)])[
                    edges["provider"]
                ],
            ]
        )
        for each in self.providers if edges["down"].any() else ():  # a failed edge's probes go to the others
            own, down = (table[each.first_edge :][: each.edges] for table in (seen, edges["down"]))
            own[down, :3] = [1, 0, PROBE_BPS / 1e6] if down.all() else own[~down, :3].mean(axis=0)
            own[down, 1] += each.keys.failover_rtt_ms
        probed: Floats = seen[self.edges]
        return probed

    def _price_gb(self, provider: int, prices: Prices) -> float:
        cdn, now_s = self.service.players.cdn, self.service.env.now
        billed = slice(math.ceil(cdn.common.scored_from_s / LOAD_S), math.ceil(now_s / LOAD_S))
        if prices.p95_mbps_month is not None:  # for traffic that is as uneven as the service's has been
            sizes = asked_bytes(cdn.load[:, billed]).sum(axis=0)[:-1]
            unevenness = max(float(np.quantile(sizes, 0.95) / sizes.mean()), 1.0) if sizes.any() else 1.0
            return prices.p95_mbps_month * unevenness / (MONTH_S / 8000)
        months = (self.length_s - cdn.common.scored_from_s) / MONTH_S
        is_prepaid = prices.commit_gb_month and asked_bytes(cdn.load[provider, billed]).sum() < (
            1e9 * prices.commit_gb_month * months
        )
        return 0.0 if is_prepaid else prices.edge_gb


def _as_shares(answer: object, probes: list[Probe]) -> Floats:
    weights, names = {answer: 1.0} if isinstance(answer, str) else answer, [each.name for each in probes]
    if isinstance(weights, Mapping) and weights.keys() <= set(names):
        shares: Floats = np.array([weights.get(name, 0.0) for name in names], float)
        if shares.min() >= 0 and 0 < shares.sum() < math.inf:
            return shares / float(shares.sum())
    raise TwinError(f"It returned {answer!r}. Return one of {', '.join(names)}, or a dict of their weights, not all 0.")

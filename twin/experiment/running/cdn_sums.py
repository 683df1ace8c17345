"""The sums that belong to a replication's CDN as a whole: its peaks, its copies and its bill."""

import math
from collections.abc import Mapping

import numpy as np

from simulator.arrays import Floats
from simulator.cdn.edges import LOAD_S, LOADS, asked_bytes
from simulator.request import SOURCES
from simulator.units import MONTH_S
from twin.experiment.judging.delivery import LINK_SUMS, PROVIDER_SUMS
from twin.experiment.judging.tally import Tally
from twin.experiment.scenario.cdn_schema import Prices
from twin.experiment.world.platform import CdnStats
from twin.experiment.world.setup import Setup

BY_SOURCE = ("hit_bytes", "neighbour_bytes", "shield_bytes", "origin_bytes")  # in the order of SOURCES


class CdnSums:
    """From the CDN's own counts, and `whole`: the sessions' sums, over all of the replication."""

    def __init__(self, setup: Setup, cdn: CdnStats, whole: Mapping[str, float]) -> None:
        assert setup.demand
        self.setup, self.cdn, self.is_sampled = setup, cdn, setup.demand.is_sampled
        self.months = (setup.demand.length_s - setup.demand.warmup_s) / MONTH_S
        self.load = cdn.load[:, math.ceil(setup.demand.warmup_s / LOAD_S) :]
        self.by_provider = dict(zip(LOADS, self.load.sum(axis=1).T, strict=True))
        self.by_provider["origin"] = self.by_provider["origin"] - self.by_provider["pushed_from_origin"]
        self.by_provider["asked"] = asked_bytes(self.load).sum(axis=1)
        self.whole = {name: np.array([size]) for name, size in whole.items()}

    def sums(self, sums: Mapping[str, Floats]) -> dict[str, Floats]:
        """The CDN's, spread over clusters of sessions by their own sums."""
        share, total = sums["replications"], {name: sizes.sum() for name, sizes in self.by_provider.items()}
        sources, egress = self._sources(sums), self.cdn.meters["egress"]
        origin_mbps = _mbps(self.load[..., LOADS.index("origin")].sum(axis=0))
        return dict(zip(BY_SOURCE, sources, strict=True)) | {
            "asked_bytes": np.sum(sources, axis=0),
            "origin_bytes": sources[-1] + share * total["pushed_from_origin"],
            "origin_p95_mbps": share * np.quantile(origin_mbps, 0.95),
            "origin_peak_mbps": share * self.cdn.meters["origin"]["peak_bps"][0] / 1e6,
            "edge_peak_mbps": share * egress["peak_bps"].max() / 1e6,
            "edge_load": share * (egress["peak_bps"] / egress["limit_bps"]).max(),
            "pushed_bytes": share * total["pushed"],
            "unused_bytes": share * max(total["pushed"] - total["copies_used"], 0),
            "forecast_miss": share * self.cdn.forecast_error[0],
            "forecast_views": share * self.cdn.forecast_error[1],
            "cost": np.sum([self._bill(at, sums)["cost"] for at in range(len(self.load))], axis=0),
        }

    def tally(self) -> Tally:
        """What is kept of each period, provider and link."""
        meters = np.concatenate(list(self.cdn.meters.values()))
        was_full = meters["full_s"] > 0
        links = {name: meters[name] * was_full for name in ("first_full_s", "last_full_s")}
        links |= {"peak_bps": meters["peak_bps"], "full_s": meters["full_s"], "was_full": was_full}
        bills = [self._bill(at, self.whole) for at in range(len(self.load))]
        return {
            "load": self.cdn.load.sum(axis=0),
            "capacities": self.cdn.capacities_bytes,
            "links": np.array([links[name] for name in LINK_SUMS], float),
            "providers": np.array([[bill[name][0] for bill in bills] for name in PROVIDER_SUMS]),
        }

    def _sources(self, sums: Mapping[str, Floats]) -> list[Floats]:
        """The bytes asked of each source. A sampled session's miss is no miss for most of its viewers."""
        if self.is_sampled:
            return [sums["replications"] * self.by_provider[source].sum() for source in SOURCES]
        return [sums[name] for name in BY_SOURCE]

    def _bill(self, provider: int, sums: Mapping[str, Floats]) -> dict[str, Floats]:
        """The PROVIDER_SUMS. Sessions do not know who served them, so their bytes are split as the CDN's counts are."""
        its, share = self.setup.providers[provider], sums["replications"]
        keys, stored_bytes = its.keys, self.cdn.capacities_bytes[its.first_edge :][: its.caches].sum()
        own = {name: sizes[provider] for name, sizes in self.by_provider.items()}
        parts = {
            name: own[name] / sizes.sum() if sizes.sum() > 0 else float(not provider)
            for name, sizes in self.by_provider.items()
        }
        _, neighbour, shield, origin = (
            parts[source] * size for source, size in zip(SOURCES, self._sources(sums), strict=True)
        )
        delivered, all_delivered = (parts["asked"] * each["bytes"] for each in (sums, self.whole))
        # Requests count whole, though some are abandoned.
        p95_mbps = np.quantile(_mbps(asked_bytes(self.load[provider])), 0.95) * all_delivered[0] / max(own["asked"], 1)
        by_gb, fixed = self._delivery_prices(keys.prices, all_delivered[0] / 1e9, p95_mbps)
        from_origin = origin + share * own["pushed_from_origin"]
        costs = (
            by_gb * delivered,
            keys.prices.origin_gb * from_origin,
            keys.prices.migration_gb * (share * own["pushed"] + neighbour + (shield + origin) * bool(keys.shield)),
            keys.prices.storage_gb_month * self.months * stored_bytes * share,
        )
        cost = np.sum(costs, axis=0) / 1e9 + share * fixed
        return {
            "delivered_gb": delivered / 1e9,
            "origin_gb": from_origin / 1e9,
            "p95_mbps": share * p95_mbps,
            "cost": cost,
        }

    def _delivery_prices(self, prices: Prices, delivered_gb: float, p95_mbps: float) -> tuple[float, float]:
        """The price of a GB to viewers, and what is due besides."""
        if prices.p95_mbps_month is not None:
            return 0.0, prices.p95_mbps_month * self.months * p95_mbps
        return prices.edge_gb, prices.edge_gb * max(prices.commit_gb_month * self.months - delivered_gb, 0)


def _mbps(sizes: Floats) -> Floats:
    """The rate in each period but the last, which holds all that is later."""
    return 8e-6 * sizes[: max(len(sizes) - 1, 1)] / LOAD_S

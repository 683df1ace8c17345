"""What replayed caches cost, and the size at which each site's costs least."""

from collections.abc import Mapping

import polars as pl
from pydantic import ValidationError

from simulator.cdn.steadiness import NEARLY_ALL
from simulator.errors import TwinError
from simulator.units import MONTH_S
from twin.experiment.scenario.cdn_schema import Prices, size_in_words
from twin.options import option

PRICED = ("origin_gb", "storage_gb_month")


def checked_prices(given: Mapping[str, float | str]) -> Prices:
    try:
        if given.keys() == set(PRICED):
            return Prices.model_validate(given)
    except ValidationError:
        pass
    raise TwinError(
        f"Give just these two prices, of 0 or more: {option('price', 'origin_gb=0.02')} and "
        f"{option('price', 'storage_gb_month=0.1')}."
    )


def in_words(prices: Prices) -> str:
    return f"{prices.origin_gb:g} a GB from the origin, and {prices.storage_gb_month:g} a month for a GB of cache"


def monthly_cost(prices: Prices, scored_s: float) -> pl.Expr:
    """Of a row's storage and of what it fetches, for 30 days like the scored ones."""
    fetched_bytes = (pl.col("miss_bytes") + pl.col("pushed_bytes")) * MONTH_S / scored_s
    return (prices.origin_gb * fetched_bytes + prices.storage_gb_month * pl.col("capacity")) / 1e9


def cheapest_sizes(by_site: pl.DataFrame) -> dict[tuple[str, str], tuple[str, bool]]:
    """For each policy and placement: the cheapest of the sizes tried at each site, as a capacity is written.

    With it comes whether a larger one may be cheaper, as the next was not tried, or had not filled when scoring began.
    """
    place = ("policy", "placement", "site")
    is_cold = pl.col("cold_requests") > (1 - NEARLY_ALL) * pl.col("requests")
    rows = by_site.filter(~pl.col("sees_future"), pl.col("capacity") > 0).sort("capacity", maintain_order=True)
    rows = rows.with_columns(is_open=is_cold.shift(-1, fill_value=True).over(place))
    best = rows.sort("cost", maintain_order=True).unique(place, keep="first", maintain_order=True).sort("site")
    return {
        (str(policy), str(placement)): (
            ",".join(
                f"{site}=" * (len(own) > 1) + size_in_words(size) for site, size in own["site", "capacity"].iter_rows()
            ),
            own["is_open"].any(),
        )
        for (policy, placement), own in best.group_by("policy", "placement", maintain_order=True)
    }

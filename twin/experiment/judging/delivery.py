"""Each provider's traffic and bill, each link's peak, and when a link was full."""

from collections.abc import Iterator, Sequence

import polars as pl

from simulator.units import DAY_S
from twin.experiment.judging.measure import VariantResult
from twin.experiment.world.setup import Setup
from twin.experiment.world.topology import egress_pools

LINK_SUMS = ("peak_bps", "full_s", "was_full", "first_full_s", "last_full_s")
PROVIDER_SUMS = ("delivered_gb", "origin_gb", "p95_mbps", "cost")
MOST_NAMED = 3  # links, in a note


def provider_table(setups: Sequence[Setup], variants: Sequence[VariantResult]) -> pl.LazyFrame | None:
    """Means over the replications, for the variants that have several providers."""
    frames = [
        pl.LazyFrame(
            {"variant": variant.name, "provider": [each.name for each in setup.providers]}
            | dict(zip(PROVIDER_SUMS, variant.tally["providers"] / (setup.scenario.replications or 1), strict=True))
        )
        for setup, variant in zip(setups, variants, strict=True)
        if len(setup.providers) > 1
    ]
    return pl.concat(frames) if frames else None


def link_table(setups: Sequence[Setup], variants: Sequence[VariantResult]) -> pl.LazyFrame | None:
    frames = [_links(setup, variant) for setup, variant in zip(setups, variants, strict=True) if setup.providers]
    return pl.concat(frames).lazy() if frames else None


def full_links_note(setup: Setup, variant: VariantResult) -> str | None:
    """Which links were full, and when, in the mean replication in which they were."""
    if not setup.providers or not variant.tally["links"][LINK_SUMS.index("was_full")].any():
        return None
    full = _links(setup, variant).filter(pl.col("full_s") > 0).sort("full_s", descending=True, maintain_order=True)
    said = [
        f"{row['link']} ({row['limit_mbps']:,g} Mbit/s) for {_span(row['full_s'])}, "
        f"between {_moment(row['full_from_day'])} and {_moment(row['full_until_day'])}"
        for row in full.head(MOST_NAMED).iter_rows(named=True)
    ]
    more = f"; and {len(full) - MOST_NAMED} more, in links.parquet" * (len(full) > MOST_NAMED)
    return f"Links were full: {'; '.join(said)}{more}."


def _links(setup: Setup, variant: VariantResult) -> pl.DataFrame:
    assert setup.demand
    replications, clock_s = setup.scenario.replications or 1, setup.demand.clock_s
    named = pl.DataFrame(list(_named_links(setup)), {"link": pl.String, "limit_mbps": pl.Float64}, orient="row")
    sums = pl.DataFrame(variant.tally["links"].T, LINK_SUMS, orient="row")
    days = ((clock_s + pl.col(name) / pl.col("was_full")) / DAY_S for name in ("first_full_s", "last_full_s"))
    return (
        named.hstack(sums)
        .drop_nulls("link")
        .select(
            pl.lit(variant.name).alias("variant"),
            "link",
            "limit_mbps",
            peak_mbps=pl.col("peak_bps") / (1e6 * replications),
            full_s=pl.col("full_s") / replications,
            **{name: day.fill_nan(None) for name, day in zip(("full_from_day", "full_until_day"), days, strict=True)},
        )
    )


def _named_links(setup: Setup) -> Iterator[tuple[str | None, float | None]]:
    """The name and limit of each of `Service.meters`. One that is not there, or not measured, has no name."""
    assert setup.scenario.cdn
    yield "the origin", setup.scenario.cdn.origin_mbps
    of = {each.name: f" of {each.name}" * bool(each.name) for each in setup.providers}
    for each in setup.providers:
        yield f"the origin's link{of[each.name]}" if each.name else None, each.keys.origin_mbps
    for kind in ("shield", "neighbours"):
        for each in setup.providers:
            link = getattr(each.keys, kind)
            yield link and f"the {kind}{of[each.name]}", link and link.total_mbps
    for each in setup.providers:
        for site in [*each.sites, None][: each.caches]:
            yield (
                f"the link into edge {site}{of[each.name]}" if site and each.keys.link_mbps else None,
                each.keys.link_mbps,
            )
    for each, members in egress_pools(setup):
        others = f" and {len(members) - 1} like it" * (len(members) > 1)
        yield f"edge {list(each.sites)[members[0]]}{of[each.name]}{others}", each.edges_mbps[members[0]]


def _span(length_s: float) -> str:
    return f"{length_s:.0f} s" if length_s < 120 else f"{length_s / 60:,.0f} min"


def _moment(day: float) -> str:
    whole, minutes = divmod(round(day * 24 * 60), 24 * 60)
    return f"{minutes // 60:02}:{minutes % 60:02} on day {whole}"

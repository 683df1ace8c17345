"""The size of LRU cache at which each site would have had its logged hits.

The real caches were warm when the log began, and a replay starts cold. So only the hits on objects that the log has
already shown at that site are matched: for those, an LRU cache needs no warm-up.
"""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from simulator.arrays import Floats
from simulator.cdn.replay import Sites
from twin.caching.replay import Run, replay
from twin.experiment.scenario.cdn_schema import size_in_words
from twin.experiment.world.plugins import choose_policy
from twin.inputs.requests.log import log_of
from twin.notes import note
from twin.section import Choice
from twin.service.traffic import Traffic

MOST_REQUESTS = 1_500_000  # beyond that, a sample of the objects meets a cache that is as much smaller
HALVINGS, WIDEST = 11, 1e5  # of the range of sizes, on a log scale: up to all that a site served
SAME_HITS = 0.01  # a site has the common size if that gives its byte hit ratio within this
SOON = 0.7  # of the idle time that hits outlive
MOST_EARLY = 0.02  # the share of an LRU cache's misses that a coarse clock may put so soon
NEVER_EVICTS = 0.999  # of the repeated bytes, as hits


def fit_caches(traffic: Traffic, until_s: float) -> tuple[dict[str, Any], str | None]:
    """The keys `capacity` and, where sites differ from it, `sites`, from the requests before this time.

    With them comes a doubt, if no LRU cache would have missed as the logged ones did.
    """
    objects, sites = traffic.objects, len(traffic.sites)
    share = min(MOST_REQUESTS / len(traffic.requests), 1)
    is_kept = (objects["kind"] != "other").to_numpy() & (np.random.default_rng(0).random(len(objects)) < share)
    rows = traffic.requests.select("time_s", "object", "site", "hit")
    rows = rows.filter(pl.Series(is_kept[rows["object"]]))
    rows = rows.with_columns(bytes=objects["bytes"].gather(rows["object"])).sort("time_s", "hit", maintain_order=True)
    served = rows.unique(["site", "object"]).group_by("site").agg(pl.sum("bytes"))["bytes"].to_numpy().max() / share
    rows = rows.filter(pl.col("time_s") <= max(until_s, rows["time_s"][0]))
    time_s, size = (rows[name].to_numpy() for name in ("time_s", "bytes"))
    key, site = (rows[name].cast(pl.Int64).to_numpy() for name in ("object", "site"))
    log = log_of(Path("requests"), time_s, key, size, site, objects=len(objects), sites=sites)
    is_repeat = ~rows.select(pl.struct("site", "object").is_first_distinct()).to_series().to_numpy()
    asked, repeated, wanted = (
        np.bincount(site, size * each, sites)
        for each in (1, is_repeat, is_repeat & rows["hit"].fill_null(False).to_numpy())
    )

    def hit_bytes(capacities: Floats) -> Floats:
        run = Run(Sites(choose_policy(Choice(name="lru")).new_stores("all", capacities.tolist())))
        replay(log, [run])
        hits: Floats = asked - run.sites.tallies["miss_bytes"]
        return hits

    high = log.distinct_bytes.clip(1)
    low = high / WIDEST
    for _ in range(HALVINGS):
        middle = np.sqrt(low * high)
        is_enough = hit_bytes(middle) >= wanted
        low, high = np.where(is_enough, low, middle), np.where(is_enough, middle, high)

    if not (evicts := np.flatnonzero(wanted < NEVER_EVICTS * repeated)).size:
        note("No cache in the log evicts anything, so their size is unknown. The twin's hold all that was requested.")
        return {"capacity": size_in_words(2 * served)}, None
    order = evicts[np.argsort(high[evicts])]
    common = high[order[np.searchsorted(asked[order].cumsum(), asked[order].sum() / 2)]]
    differs = np.abs(hit_bytes(np.full(sites, common)) - wanted) > SAME_HITS * asked
    own = {
        traffic.sites[at]: {"capacity": size_in_words(high[at] / share)}
        for at in np.flatnonzero(differs & (high != common))
    }
    return {"capacity": size_in_words(common / share)} | ({"sites": own} if own else {}), _doubt(rows)


def _doubt(rows: pl.DataFrame) -> str | None:
    """An LRU cache loses no object while it keeps one that has been idle for longer."""
    idle_s = pl.col("idle_s")
    rows = rows.with_columns(idle_s=pl.col("time_s").diff().over("site", "object")).drop_nulls(["idle_s", "hit"])
    kept_s = idle_s.filter("hit").quantile(0.95).over("site", pl.col("time_s") // 3600).fill_null(0)
    misses = rows.with_columns(is_early=idle_s < SOON * kept_s).filter(~pl.col("hit"))
    early = misses.select(pl.col("bytes").filter("is_early").sum() / pl.sum("bytes")).item()
    if not len(misses) or early < MOST_EARLY:
        return None
    return (
        f"{early:.0%} of the log's repeated misses came too soon for an LRU cache, so objects expire or the policy is "
        "another. If you know the caches, set `cdn.policy` and `cdn.capacity`, and delete this doubt from the scenario"
    )

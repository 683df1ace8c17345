"""`twin.cache`: replay a request log against cache policies and capacities."""

import logging
import math
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
from joblib import cpu_count

from simulator.cdn import POLICIES
from simulator.cdn.admission import ADMISSIONS
from simulator.errors import TwinError
from simulator.units import DAY_S
from twin.api.cache_costs import cheapest_sizes, checked_prices, in_words, monthly_cost
from twin.api.cache_options import (
    Capacity,
    Listed,
    first_scored,
    listed,
    parse_policy,
    parse_size,
    parse_ttl,
    purge_time_s,
)
from twin.api.cache_sweep import Sweep, Trial, Variant
from twin.caching.settings import DECAYED, FORECASTERS, LEARNED
from twin.experiment.scenario.cdn_schema import Prices
from twin.experiment.world.plugins import ChosenPolicy
from twin.inputs.requests import RequestLog, read_request_log
from twin.options import column_option, option
from twin.report import cache as report
from twin.saved.folders import destination_for
from twin.saved.rows import CACHE_REPLAY, save
from twin.section import nearest

USUAL_CAPACITIES = "1%,5%,20%"
CURVE = [f"{share}%" for share in (0.1, 0.2, 0.5, 1, 1.5, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100)]
PLACEMENTS = ("none", "fixed", "proportional", "predicted", "foresight")  # a log knows of no `releases`
SUMMED = ("capacity", "requests", "bytes", "misses", "miss_bytes", "pushed_bytes", "cold_requests", "least_miss_bytes")
LOGGED = ("logged_misses", "logged_miss_bytes")  # by the log's own cache, where it has a cache status
ONE_OFF_SHARE, RESIZED_SHARE, SIZES_CHECKED = 0.9, 0.1, 100_000  # for doubts about a log's keys
LOG = logging.getLogger("twin")


def cache(
    path: str | Path,
    policy: Listed | None = None,
    capacity: Listed | None = None,
    *,
    score_from: str | float | date = "25%",
    admission: str = "all",
    placement: Listed = "none",
    forecaster: str = LEARNED,
    object_size: str | float | None = None,
    target_hit: float | None = None,
    curve: bool = False,
    price: Mapping[str, float | str] | None = None,
    ttl: str | float | None = None,
    purge: Iterable[str | float | date] = (),
    by: str | None = None,
    format: str | None = None,
    key: str | None = None,
    slice: str | float = "1MB",
    columns: Mapping[str, str | int] | None = None,
    dialect: Mapping[str, str | int] | None = None,
    out: str | Path | None = None,
    replace: bool = False,
    jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> pl.DataFrame:
    """A row for each capacity, policy and placement; at each capacity, the fewest bytes fetched come first.

    The arguments are the options of `twin cache`. Lists may be lists, or text with commas.
    """
    prices = checked_prices(price) if price else None
    if curve and capacity is not None:
        raise TwinError(f"{option('curve')} chooses the sizes. Leave it out, or {option('capacity')}.")
    if curve or (prices and capacity is None):
        policy, capacity = "lru" if policy is None else policy, CURVE
    policies = {text: parse_policy(text) for text in listed("policy", POLICIES if policy is None else policy)}
    placements = [_one_of("placement", name, PLACEMENTS) for name in listed("placement", placement)]
    variants = _variants(policies, placements)
    capacity = USUAL_CAPACITIES if capacity is None and target_hit is None else capacity
    capacities = [] if capacity is None else [Capacity.parse(text) for text in listed("capacity", capacity)]
    object_bytes = None if object_size is None else parse_size("object_size", str(object_size))
    _one_of("admission", admission, ADMISSIONS)
    _one_of("forecaster", forecaster, FORECASTERS)
    _one_of("by", by or "site", ["site"])
    if target_hit is not None and not 0 < target_hit <= 1:
        raise TwinError(
            f"{option('target_hit', target_hit)}: not a share of bytes. Give one above 0 and up to 1, as 0.9."
        )
    if jobs is not None and jobs < 1:
        raise TwinError(f"{option('jobs', jobs)}: give 1 or more, or leave it out to use every core.")
    destination = destination_for(CACHE_REPLAY, out, replace=replace)

    slice_bytes = math.ceil(parse_size("slice", str(slice)))
    log = read_request_log(
        Path(path), columns, dialect=dialect, format=format, key=key, slice_bytes=slice_bytes, object_bytes=object_bytes
    )
    if by and log.sites == [""]:
        raise TwinError(
            f"{path}: has no sites. Name their column with {column_option('site')}, or leave out {option('by')}."
        )
    uses_forecast = "predicted" in placements or any(each.policy.foresight == "forecast" for each in policies.values())
    _check_span(log, forecaster if uses_forecast else LEARNED, places=placements != ["none"])
    ttl_s = None if ttl is None else parse_ttl(log, ttl)
    purges_s = [purge_time_s(log, each) for each in ([purge] if isinstance(purge, str | float | int | date) else purge)]
    scored_from = first_scored(log, score_from)
    sweep = Sweep(log, policies, admission, forecaster, scored_from, jobs or cpu_count(), progress, ttl_s, purges_s)
    trials = [Trial(variant, each.text, each.by_site(log, object_bytes)) for each in capacities for variant in variants]
    basis, notes = _basis(sweep) | ({"Prices": in_words(prices)} if prices else {}), _notes(sweep, trials)
    LOG.info(". ".join(f"{name}: {text}" for name, text in basis.items()))
    for note in notes:
        LOG.warning(note)
    if target_hit is not None:
        trials += sweep.reaching(variants, target_hit, object_bytes or 1.0)

    by_site = _priced(sweep, trials, prices, object_bytes) if prices else sweep.rows(trials)
    totals = _ranked(by_site.drop("site"))
    rows = _ranked(by_site) if by else totals
    if destination:
        page = report.replay_report(rows, totals, basis, notes, report.counts_objects(rows, object_size))
        save(destination, rows, page)
    return rows


def _priced(sweep: Sweep, trials: list[Trial], prices: Prices, object_bytes: float | None) -> pl.DataFrame:
    """The rows by site with their `cost`, and for each variant those of its cheapest sizes."""
    log = sweep.log
    scored_s = log.time_s(log.requests - 1) - log.time_s(sweep.scored_from)
    if not (log.has_clock and scored_s and (log.has_sizes or object_bytes)):
        raise TwinError(
            f"{log.path}: a cost needs times and sizes. Name their columns, or leave out {option('price')}."
        )
    cost = monthly_cost(prices, scored_s)
    rows = sweep.rows(trials).with_columns(cost=cost, is_cheapest=False, may_be_larger=False)
    if not (found := cheapest_sizes(rows)):
        return rows
    best = sweep.rows(
        [
            Trial(Variant(*variant), text, Capacity.parse(text).by_site(log, object_bytes))
            for variant, (text, _) in found.items()
        ]
    )
    is_open = pl.Series([found[variant][1] for variant in best["policy", "placement"].iter_rows()])
    return pl.concat([rows, best.with_columns(cost=cost, is_cheapest=True, may_be_larger=is_open)])


def _one_of(name: str, value: str, known: Collection[str]) -> str:
    if value not in known:
        raise TwinError(f"{option(name, value)}: not known. {nearest(value, known)}")
    return value


def _check_span(log: RequestLog, forecaster: str, *, places: bool) -> None:
    days = (log.time_s(log.requests - 1) - log.time_s(0)) / DAY_S if log.has_clock else 0
    if places and len(log.sites) < 2:
        raise TwinError(f"{log.path}: placement needs several sites. Name their column: {column_option('site')}.")
    if places and days < 1:
        raise TwinError(
            f"{log.path}: copies move daily, so times must span over a day. Use {option('placement', 'none')}."
        )
    if forecaster != LEARNED and (not days or (forecaster != DECAYED and days < 2)):
        needs = "times" if forecaster == DECAYED else "times that span 2 days"
        raise TwinError(f"{log.path}: `{forecaster}` needs {needs}. Use the forecaster `{LEARNED}`.")


def _variants(policies: Mapping[str, ChosenPolicy], placements: list[str]) -> list[Variant]:
    """Belady's rule has no rank for a pushed copy, so it runs only without placement."""
    return [
        Variant(text, placement)
        for text, chosen in policies.items()
        for placement in (["none"] if chosen.policy.foresight == "future" else placements)
    ]


def _ranked(rows: pl.DataFrame) -> pl.DataFrame:
    """Sums the rows that differ only in their counts."""
    counts = [name for name in (*SUMMED, *LOGGED, "cost") if name in rows]
    summed = rows.group_by(pl.exclude(counts), maintain_order=True).sum().select(rows.columns)
    if LOGGED[0] in rows:
        summed = summed.with_columns(
            logged_miss_ratio=(pl.col("logged_misses") / pl.col("requests")).fill_nan(None),
            logged_byte_miss_ratio=(pl.col("logged_miss_bytes") / pl.col("bytes")).fill_nan(None),
        )
    whole = [
        name for name in counts if name != "cost" and (summed[name] % 1 == 0).all()
    ]  # all, unless the log has fractional sizes
    return (
        summed.with_columns(
            pl.col(whole).cast(pl.Int128 if (summed["bytes"] >= 2.0**63).any() else pl.Int64),
            miss_ratio=(pl.col("misses") / pl.col("requests")).fill_nan(None),
            byte_miss_ratio=(pl.col("miss_bytes") / pl.col("bytes")).fill_nan(None),
        )
        .with_row_index()
        .sort(pl.col("index").min().over(report.places(rows)), pl.col("miss_bytes") + pl.col("pushed_bytes"), "index")
        .drop("index")
    )


def _basis(sweep: Sweep) -> dict[str, str]:
    log = sweep.log
    sites = f" at {len(log.sites)} sites, each with its own cache" if len(log.sites) > 1 else ""
    return {
        "Log": f"{log.path.name}, {log.requests:,} requests for {log.objects:,} objects{sites}",
        "Warm-up": f"the first {sweep.scored_from:,} requests" if sweep.scored_from else "none",
        "Admission": sweep.admission,
        **({"TTL": f"{sweep.ttl_s:g} s"} if sweep.ttl_s else {}),
        **({"Purges": str(len(sweep.purges_s))} if sweep.purges_s else {}),
    }


def _notes(sweep: Sweep, trials: list[Trial]) -> list[str]:
    log = sweep.log
    notes = [f"{log.path.name}: {note}" for note in log.notes]
    notes += _doubts(log)
    if not log.has_sizes:
        notes.append("The log has no sizes, so each object counts as one byte.")
    if not log.equal_sizes and any(each.policy.foresight == "future" for each in sweep.policies.values()):
        notes.append("Sizes vary, so belady is no bound here. `least_miss_bytes` is one.")
    smallest = log.pair_bytes.min()
    for text in dict.fromkeys(trial.each_cache for trial in trials if trial.capacities_bytes.min() < smallest):
        notes.append(f"With {option('capacity', text)}, a cache is smaller than every object.")
    return notes


def _doubts(log: RequestLog) -> list[str]:
    """Signs that the log was not read as its cache saw it."""
    doubts = []
    if not log.has_times:
        doubts.append(f"No times were found, so the file's order is kept. If it has them: {column_option('time')}.")
    if (one_off := log.objects / log.requests) > ONE_OFF_SHARE:
        doubts.append(
            f"{one_off:.0%} of requests are for a new object. If URLs carry tokens that your cache ignores, "
            f"add {option('key', 'path')}, or {option('key', 'without=REGEX')} for those in the path; "
            f"if the wrong column was read, give {column_option('object')}."
        )
    first = log.read(0, min(log.requests, SIZES_CHECKED))
    stored = log.pair_bytes[first.pair]
    if (resized := np.mean(np.abs(first.bytes - stored) > RESIZED_SHARE * stored)) > RESIZED_SHARE:
        doubts.append(
            f"{resized:.0%} of the first {len(stored):,} requests are far from their object's first size. "
            "If byte ranges or hosts share a URL, or downloads were cut short, hits are overstated."
        )
    return doubts

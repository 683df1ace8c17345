"""The time and memory that a variant will need, from rates measured on one core. Both may be off by a factor of two."""

import math
from collections.abc import Iterable
from pathlib import Path

import psutil

from simulator.session import SESSION
from simulator.units import DAY_S, HOUR_S
from twin.experiment.scenario.cdn_schema import capacity_bytes
from twin.experiment.world.arrivals import BATCH_VIEWS
from twin.experiment.world.demand import LoadedDemand
from twin.experiment.world.past import MOST_REQUESTS, MOST_RUNS
from twin.experiment.world.providers import Provider
from twin.experiment.world.setup import Setup
from twin.section import KeyedError

# Microseconds for a segment: what every one takes, and what each of these adds
SEGMENT_US, CACHE_US, EGRESS_US, LIVE_US, LIVE_EGRESS_US, INTERPRETED_US = 0.2, 0.3, 0.4, 0.3, 1.5, 30.0
ENTRY_US = 1.0  # to fill one entry of a cache before the clock starts
PROGRAM_BYTES = 0.4e9
# For each entry of a cache's tables, video, view in a batch, view that is kept, row of `sessions`, and recorded segment
ENTRY_BYTES, VIDEO_BYTES, BATCH_BYTES, KEPT_BYTES, ROW_BYTES, SEGMENT_BYTES = 200, 600, 1500, 1000, 500, 500
STEP_BYTES = 80  # for each video and step of a forecast
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def cpu_s(setup: Setup) -> float:
    """For all its replications, once the engine is compiled."""
    shares, live = any(each.shares_egress for each in setup.providers), setup.scenario.live
    each_us = SEGMENT_US * max(rule.rule.cost for rule in setup.rules) + INTERPRETED_US * setup.is_interpreted
    each_us += CACHE_US * bool(setup.providers) + EGRESS_US * shares
    each_us += (LIVE_US + LIVE_EGRESS_US * shares) * bool(live and live.chunk_s)
    entries = sum(_entries(setup, each) * each.caches for each in setup.providers)
    return (setup.scenario.replications or 1) * (_segments(setup) * each_us + entries * ENTRY_US) / 1e6


def memory_bytes(setup: Setup) -> float:
    """For the program and one replication."""
    return PROGRAM_BYTES + sum(size for size, _ in _memory_needs(setup).values())


def most_at_once(setups: Iterable[Setup]) -> int:
    """How many replications of these variants fit into this machine's memory. It refuses one that does not."""
    largest, room_bytes = max(setups, key=memory_bytes), _machine_bytes()
    if (needed := memory_bytes(largest)) > room_bytes:
        key, (_, fix) = max(_memory_needs(largest).items(), key=lambda need: need[1])
        raise KeyedError(
            key,
            f"A replication would need about {needed / 1e9:,.0f} GB of memory, and there are "
            f"{room_bytes / 1e9:.3g}. {fix}",
        )
    return int((room_bytes - PROGRAM_BYTES) / max(needed - PROGRAM_BYTES, 1))


def _machine_bytes() -> float:
    limits = [psutil.virtual_memory().total]
    if psutil.LINUX:
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    if CONTAINER_LIMIT.exists() and (text := CONTAINER_LIMIT.read_text().strip()).isdigit():
        limits.append(int(text))
    return float(min(limit for limit in limits if limit > 0))


def _segments(setup: Setup) -> float:
    """Those that one replication plays."""
    return setup.sessions * setup.played_per_session


def _memory_needs(setup: Setup) -> dict[str, tuple[float, str]]:
    """By the key that sets it, each part of a replication's memory, and how to lower it."""
    if not (demand := setup.demand):  # independent sessions are played a piece at a time
        return {}
    keys, record, views = demand.keys, setup.scenario.record, demand.views
    are_kept = demand.log or setup.logs_all or any(each.needs_control for each in setup.providers)
    rooms = [2 ** math.ceil(math.log2(_entries(setup, each) + 1)) for each in setup.providers]
    tables_bytes = ENTRY_BYTES * max(rooms, default=0) * sum(each.caches for each in setup.providers)
    rows_bytes = ROW_BYTES * views * (record != "summary") + SEGMENT_BYTES * _segments(setup) * setup.logs_all
    videos = demand.videos + keys.uploads_per_day * demand.length_s / DAY_S * (not demand.log)
    steps = len(demand.fitted.outlook.spreads) if demand.fitted.outlook else 0
    return {
        "cdn.capacity": (tables_bytes, "Give the caches less room, or fewer edges or videos."),
        "demand.videos": ((VIDEO_BYTES + STEP_BYTES * steps) * videos, "Lower the videos or the uploads."),
        "record": (rows_bytes, "Set `record: summary`, or play fewer views."),
        "demand": (
            KEPT_BYTES * views * bool(are_kept) + _playing_bytes(setup, demand),
            "Play fewer views: by `days`, `scale` or `sample`.",
        ),
    }


def _playing_bytes(setup: Setup, demand: LoadedDemand) -> float:
    """For the sessions that play at once, and the batch that holds the busiest hour."""
    busy_hour = demand.views_per_day / 24 * (1 + demand.keys.daily_swing)
    watched_h = setup.reference.duration_s / HOUR_S
    playing, hourly = busy_hour * watched_h, busy_hour
    for event in demand.keys.events:
        playing += event.views * (1 if event.kind == "live" else min(watched_h / event.hours, 1))
        hourly += event.views / (1 if event.kind == "live" else max(event.hours, 1))
    return BATCH_BYTES * min(hourly + BATCH_VIEWS, demand.views) + 2 * SESSION.itemsize * playing * bool(
        setup.providers
    )


def _entries(setup: Setup, provider: Provider) -> float:
    """In the fullest of a provider's caches: what fits, unless the catalogue or the requests are fewer."""
    assert setup.demand
    demand, titles = setup.demand, setup.catalogue.titles[: setup.catalogue.on_demand]
    objects, title_bytes = (
        float((titles["segments"] * titles["rungs"]).mean()),
        float(setup.reference.title_bytes.mean()),
    )
    whole_bytes = demand.videos * title_bytes
    held_bytes = max(capacity_bytes(each, whole_bytes * demand.weight) for each in provider.capacities) / demand.weight
    past = max(MOST_REQUESTS, MOST_RUNS * _segments(setup)) if demand.warmup_s and not demand.log else 0
    requests = (past + _segments(setup)) / (1 if provider.keys.shield else provider.edges)
    return min(min(held_bytes, whole_bytes) / title_bytes * objects, requests)

"""From the engine's outcomes to what is kept of a piece: its sums, and its rows."""

import math
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from simulator.arrays import Floats, Records
from simulator.cdn.edges import LOAD_S, LOADS
from simulator.encoding import BYTES_PER_KBIT
from simulator.journal import OUTCOMES, Journal
from simulator.qoe import REWARD_S, reward
from simulator.request import FROM_ORIGIN
from simulator.units import DAY_S
from twin.engagement.segments import SEGMENTS, segment_of
from twin.experiment.judging.curves import histograms
from twin.experiment.judging.metrics import METRICS
from twin.experiment.judging.percentiles import startup_counts
from twin.experiment.judging.tally import BATCHES, Tally, for_device, new_tally
from twin.experiment.judging.trust import follow
from twin.experiment.world.audience import Audience
from twin.experiment.world.setup import Setup
from twin.experiment.world.simulate import Piece, Played
from twin.experiment.world.timeline import as_log, timeline_rows, watch_shares


@dataclass(frozen=True)
class Scored:
    tally: Tally
    segments: int  # warm-up included
    fill_after_warmup: float
    example_sessions: list[list[float]]  # as in Metadata
    tables: dict[str, pl.DataFrame]


def score(setup: Setup, audience: Audience, piece: Piece, played: Played, journal: Journal) -> Scored:
    scenario = setup.scenario
    segments = int(played.outcomes["segments"].sum())
    first = 0
    if setup.demand:
        first = int(np.searchsorted(played.plans["start_s"], setup.demand.warmup_s))
        played = replace(played, plans=played.plans[first:], outcomes=played.outcomes[first:])
    plans, sums = played.plans, _session_sums(setup, played)
    if audience.watch_shares:
        sums["watch_share"] = audience.watch_shares(as_log(setup, played, journal.stretches))
    tally = _tally(setup, audience, piece, played, sums, journal) | histograms(sums)
    for device in range(len(setup.tallied_devices)):
        own = plans["device"] == device
        its_played = Played(plans[own], played.outcomes[own])
        its_sums = {name: values[own] for name, values in sums.items()}
        tally |= for_device(_tally(setup, audience, piece, its_played, its_sums, journal), device)
    if played.cdn:
        tally["load"] = played.cdn.load
    tables = {}
    if scenario.record != "summary":
        tables["sessions"] = _session_rows(setup, played, sums)
        if audience.behaviour.quits:
            kinds = pl.Series("viewer_segment", SEGMENTS).gather(segment_of(audience.sensitivities)[plans["viewer"]])
            tables["sessions"] = tables["sessions"].with_columns(kinds)
    if scenario.record == "segments":
        tables |= {
            "segments": _request_rows(setup, plans, journal.requests),
            "timeline": timeline_rows(journal.stretches),
        }
    return Scored(
        tally,
        segments,
        played.cdn.fill_after_warmup if played.cdn else 1.0,
        _example_sessions(setup, piece, plans, sums),
        {
            name: _labels(piece, rows.filter(pl.col("session") >= first) if first else rows)
            for name, rows in tables.items()
        },
    )


def _tally(
    setup: Setup, audience: Audience, piece: Piece, played: Played, sums: dict[str, Floats], journal: Journal
) -> Tally:
    scenario, plans = setup.scenario, played.plans
    link = plans["session"] // scenario.network.players_per_link
    clusters = {
        "batch": ((link + piece.replication * setup.sessions) % BATCHES, BATCHES),
        "replication": (piece.replication, scenario.replications or 1),
        "trace": (plans["network"], len(setup.networks.names)),
        "viewer": (plans["viewer"], len(audience.sensitivities)),
        "device": (plans["device"], len(scenario.viewers.devices)) if scenario.viewers.devices else (0, 1),
    }
    tally = new_tally(sums, clusters) | startup_counts(sums["startup_s"], clusters)
    return tally | follow(setup, audience.twins, played, journal.stretches) if audience.twins else tally


def _session_sums(setup: Setup, played: Played) -> dict[str, Floats]:
    scenario, outcomes = setup.scenario, played.outcomes
    sums = {name: np.ascontiguousarray(outcomes[name]) for name in outcomes.dtype.names or ()}
    played_s, stall_s, qoe = sums["played_s"], sums["stall_s"], scenario.qoe
    has_vmaf = ~np.isnan(sums["vmaf_s"])
    sums |= {
        "sessions": np.ones(len(outcomes)),
        "replications": np.full(len(outcomes), 1 / max(len(outcomes) if scenario.demand else setup.sessions, 1)),
        "watch_share": watch_shares(setup, played),
        "exits_before_start": sums["quit"] & (played_s == 0),
        "has_stalled": sums["stall_count"] > 0,
        "cost": scenario.prices.edge_gb * sums["bytes"] / 1e9,  # a CDN has more to add
        "active_s": played_s + stall_s,
        "reward_lin": reward(
            sums["picture_kbit"] / 1000,
            stall_s,
            sums["switch_picture_kbps"] / 1000,
            qoe.stall_penalty,
            qoe.switch_penalty,
        ),
        "reward_log": reward(
            sums["log_picture_s"],
            stall_s,
            sums["switch_log_picture"],
            qoe.log_stall_penalty,
            qoe.switch_penalty,
        ),
        "vmaf_s": np.where(has_vmaf, sums["vmaf_s"], 0.0),
        "vmaf_played_s": played_s * has_vmaf,
        "fairness": _jain(sums["played_kbit"] / np.maximum(played_s, 1e-9), scenario.network.players_per_link),
    }
    return sums | _cdn_sums(setup, played, sums["replications"])


def _cdn_sums(setup: Setup, played: Played, share: Floats) -> dict[str, Floats]:
    """What belongs to the CDN as a whole is spread over the sessions, by each one's `share` of its replication."""
    cdn, keys, demand = played.cdn, setup.scenario.cdn, setup.demand
    if not (cdn and keys and demand):
        return {}
    edge, neighbour, shield, origin = np.ascontiguousarray(played.outcomes["source_bytes"].T)
    load = cdn.load[math.ceil(demand.warmup_s / LOAD_S) :]
    total = {name: share * size for name, size in zip(LOADS, load.sum(axis=0), strict=True)}
    origin_mbps = 8e-6 * load[: max(len(load) - 1, 1), FROM_ORIGIN] / LOAD_S  # the last period holds all that is later
    prices, months = keys.prices, (demand.length_s - demand.warmup_s) / (30 * DAY_S)
    costs = (
        prices.origin_gb * (origin + total["pushed_from_origin"]),
        prices.edge_gb * played.outcomes["bytes"],
        prices.migration_gb * (total["pushed"] + neighbour + (shield + origin) * bool(keys.shield)),
        prices.storage_gb_month * months * cdn.stored_bytes * share,
    )
    return {
        "hit_bytes": edge,
        "neighbour_bytes": neighbour,
        "shield_bytes": shield,
        "missed_bytes": origin,
        "asked_bytes": edge + neighbour + shield + origin,
        "origin_bytes": origin + total["pushed_from_origin"],
        "origin_p95_mbps": share * np.quantile(origin_mbps, 0.95),
        "origin_peak_mbps": share * origin_mbps.max(),
        "pushed_bytes": total["pushed"],
        "unused_bytes": np.maximum(total["pushed"] - total["copies_used"], 0),
        "forecast_miss": share * cdn.forecast_error[0],
        "forecast_views": share * cdn.forecast_error[1],
        "cost": np.sum(costs, axis=0) / 1e9,
    }


def _jain(kbps: Floats, group: int) -> Floats:
    """Jain's index of the bitrates on each link, for each of its sessions."""
    links = kbps.reshape(-1, group) + 1e-9
    return np.repeat(links.mean(axis=1) ** 2 / (links**2).mean(axis=1), group)


def _example_sessions(setup: Setup, piece: Piece, plans: Records, sums: dict[str, Floats]) -> list[list[float]]:
    if not len(plans) or (setup.demand and piece.replication):  # one replication is enough to play again
        return []
    worst = sums["stall_s"].argmax()
    longer = np.flatnonzero(sums["played_s"] >= np.quantile(sums["played_s"], 0.75))
    typical = longer[
        np.argsort(sums["reward_lin"][longer] / (sums["played_s"][longer] + 1), kind="stable")[len(longer) // 2]
    ]
    return [[float(sums["stall_s"][row]), piece.replication, int(plans["session"][row])] for row in (worst, typical)]


def _labels(piece: Piece, rows: pl.DataFrame) -> pl.DataFrame:
    return rows.insert_column(0, pl.Series("replication", np.full(len(rows), piece.replication)))


def _session_rows(setup: Setup, played: Played, sums: dict[str, Floats]) -> pl.DataFrame:
    scenario, plans = setup.scenario, played.plans

    def ratio(numerator: Floats, denominator: Floats) -> pl.Series:
        return pl.Series(numerator / np.where(denominator > 0, denominator, np.nan), nan_to_null=True)

    columns: dict[str, object] = {
        "session": plans["session"],
        "viewer": plans["viewer"],
        "video": plans["video"],
        "trace": pl.Series(setup.networks.names).gather(plans["network"]),
        "start_s": plans["start_s"],
        **{name: sums[name] for name in ("startup_s", "stall_s", "stall_count")},
        "mean_bitrate_kbps": ratio(sums["played_kbit"], sums["played_s"]),
        **{name: sums[name] for name in ("switches", "played_s", "watch_share")},
        "qoe_lin": ratio(REWARD_S * sums["reward_lin"], sums["played_s"]),
        "qoe_log": ratio(REWARD_S * sums["reward_log"], sums["played_s"]),
        "bytes": sums["bytes"].astype(np.int64),
        **{name: sums[name] for name in ("wall_s", "abandoned", "quit")},
        "throughput_kbps": ratio(sums["bytes"] / BYTES_PER_KBIT, sums["transfer_s"]),
        "offset_s": plans["offset_s"],
        **{name: setup.catalogue.titles[name][plans["title"]] for name in ("duration_s", "segment_s")},
    }
    for name in ("vmaf", "latency_s", "fairness"):
        if (metric := METRICS[name]).applies(setup):
            columns[name] = ratio(sums[metric.numerator], sums[metric.denominator])
    if setup.demand and setup.demand.log:
        columns["video_id"] = setup.demand.log.videos.extend_constant(
            None, int(plans["video"].max(initial=0)) + 1
        ).gather(plans["video"])  # a premiere has none
    if scenario.video.files:
        columns["video_file"] = pl.Series(setup.catalogue.names).gather(plans["title"])
    if scenario.viewers.devices:
        columns["device"] = pl.Series(list(scenario.viewers.devices)).gather(plans["device"])
    if scenario.viewers.seeks_per_minute:
        columns["seek_wait_s"] = sums["seek_wait_s"]
    if scenario.cdn:
        columns |= {"edge": plans["edge"], "origin_bytes": sums["missed_bytes"].astype(np.int64)}
        if setup.demand and setup.demand.sites:
            columns["site"] = pl.Series(setup.demand.sites).gather(plans["edge"])
    return pl.DataFrame(columns)


def _request_rows(setup: Setup, plans: Records, requests: Records) -> pl.DataFrame:
    rows = pl.from_numpy(requests).with_columns(
        pl.col("request_buffer_s", "estimate_kbps").fill_nan(None),
        pl.col("segment", "rung", "bytes").cast(pl.Int64),
        outcome=pl.Series(OUTCOMES).gather(requests["outcome"].astype(np.int64)),
        cache_hit=pl.col("cache_hit") if setup.scenario.cdn else pl.lit(None, pl.Boolean),
    )
    return _with_looks(setup, plans, rows.sort("session", maintain_order=True))


def _with_looks(setup: Setup, plans: Records, requests: pl.DataFrame) -> pl.DataFrame:
    """The requests with the resolution and the codec of each request's rung, where they are known."""
    catalogue = setup.catalogue
    looks = [
        (shape, index, rung.resolution, rung.codec)
        for shape, ladder in enumerate(catalogue.ladders)
        for index, rung in enumerate(ladder)
    ]
    if not any(resolution or codec for *_, resolution, codec in looks):
        return requests
    schema = {"shape": pl.Int64, "rung": pl.Int64, "resolution": pl.String, "codec": pl.String}
    shapes = pl.DataFrame({"session": plans["session"], "shape": catalogue.shapes[plans["title"]]})
    requests = requests.join(shapes, "session", "left", maintain_order="left")
    rungs = pl.DataFrame(looks, schema, orient="row")
    return requests.join(rungs, ["shape", "rung"], "left", maintain_order="left").drop("shape")

"""From the engine's outcomes to what is kept of a piece: its sums, and its rows."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from simulator.arrays import Floats, Records
from simulator.journal import Journal
from simulator.qoe import reward
from twin.experiment.judging.curves import histograms
from twin.experiment.judging.metrics import SUMS
from twin.experiment.judging.percentiles import startup_counts
from twin.experiment.judging.tally import BATCHES, CLUSTERINGS, Tally, add_up, for_device, new_tally
from twin.experiment.judging.trust import follow
from twin.experiment.running.cdn_sums import BY_SOURCE, CdnSums
from twin.experiment.running.examples import Example, with_examples_of
from twin.experiment.running.tables import tables_of
from twin.experiment.world.audience import Audience
from twin.experiment.world.platform import CdnStats
from twin.experiment.world.setup import Setup
from twin.experiment.world.simulate import Piece, Played
from twin.experiment.world.timeline import as_log, watch_shares


@dataclass(frozen=True)
class Scored:
    tally: Tally
    segments: int  # warm-up included
    fill_after_warmup: float
    examples: dict[str, Example]
    tables: dict[str, pl.DataFrame]


def score(setup: Setup, audience: Audience, piece: Piece, batches: Iterable[Played], journal: Journal) -> Scored:
    """What is kept of a piece, whose sessions come in batches."""
    tally: Tally = {}
    examples: dict[str, Example] = {}
    tables: dict[str, list[pl.DataFrame]] = {}
    segments, cdn = 0, None
    for played in batches:
        segments, cdn = segments + int(played.outcomes["segments"].sum()), played.cdn
        if tally and not len(played.plans):
            continue
        first = int(np.searchsorted(played.plans["start_s"], setup.demand.warmup_s)) if setup.demand else 0
        played = Played(played.plans[first:], played.outcomes[first:])
        sums = session_sums(setup, played)
        if audience.watch_shares:
            sums["watch_share"] = audience.watch_shares(as_log(setup, played, journal.so_far().stretches))
        tally = add_up([tally, _tallies(setup, audience, piece, played, sums, journal.so_far())])
        examples = with_examples_of(examples, setup, piece, played, journal)
        for name, rows in tables_of(setup, audience, played, sums, journal.so_far()).items():
            tables.setdefault(name, []).append(
                rows.filter(pl.col("session") >= first) if first and name != "sessions" else rows
            )
    if setup.demand:
        tally = _with_totals(setup, tally, cdn)
    joined = {name: parts[0] if len(parts) == 1 else pl.concat(parts).sort("session") for name, parts in tables.items()}
    labelled = {name: _labels(piece, rows) for name, rows in joined.items()}
    return Scored(tally, segments, cdn.fill_after_warmup if cdn else 1.0, examples, labelled)


def _tallies(
    setup: Setup, audience: Audience, piece: Piece, played: Played, sums: dict[str, Floats], journal: Journal
) -> Tally:
    """The tally of all these sessions, and of each device's."""
    plans = played.plans
    tally = _tally(setup, audience, piece, played, sums, journal) | histograms(sums, _weights(setup, plans))
    for device in range(len(setup.tallied_devices)):
        own = plans["device"] == device
        its_played = Played(plans[own], played.outcomes[own])
        its_sums = {name: values[own] for name, values in sums.items()}
        tally |= for_device(_tally(setup, audience, piece, its_played, its_sums, journal), device)
    return tally


def _weights(setup: Setup, plans: Records) -> Floats | None:
    return plans["viewers"] if setup.demand and setup.demand.is_sampled else None


def _with_totals(setup: Setup, tally: Tally, cdn: CdnStats | None) -> Tally:
    """A replication's tally with what belongs to it as a whole, which is spread over its sessions."""
    whole = dict(zip(SUMS, tally["replication"].sum(axis=1), strict=True))
    totals = cdn and CdnSums(setup, cdn, whole | {"replications": 1.0})
    for kind in CLUSTERINGS:
        sums = dict(zip(SUMS, tally[kind], strict=True))
        sums["replications"] = sums["sessions"] / max(whole["sessions"], 1)
        sums |= totals.sums(sums) if totals else {}
        tally[kind] = np.array(list(sums.values()))
    return tally | (totals.tally() if totals else {})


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
    weights = _weights(setup, plans)
    weighted = sums if weights is None else {name: weights * sums[name] for name in SUMS if name in sums}
    tally = new_tally(weighted, clusters) | startup_counts(sums["startup_s"], clusters, weights)
    return tally | follow(setup, audience.twins, played, journal.stretches) if audience.twins else tally


def session_sums(setup: Setup, played: Played) -> dict[str, Floats]:
    """For each session, what it adds to the sums of which metrics are ratios."""
    scenario, outcomes = setup.scenario, played.outcomes
    sums = {name: np.ascontiguousarray(outcomes[name]) for name in outcomes.dtype.names or ()}
    played_s, stall_s, qoe = sums["played_s"], sums["stall_s"], scenario.qoe
    has_vmaf = ~np.isnan(sums["vmaf_s"])
    sums |= {
        "sessions": np.ones(len(outcomes)),
        "replications": np.full(len(outcomes), 1 / max(setup.sessions, 1)),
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
    if setup.catalogue.streams:  # latency is of those who watch them
        sums["latency_area"] = sums["latency_area"] + played.plans["lag_s"] * sums["wall_s"]
        sums["wall_s"] = sums["wall_s"] * setup.is_live(played.plans)
    return sums | (
        dict(zip(BY_SOURCE, np.ascontiguousarray(outcomes["source_bytes"].T), strict=True)) if scenario.cdn else {}
    )


def _jain(kbps: Floats, group: int) -> Floats:
    """Jain's index of the bitrates on each link, for each of its sessions."""
    links = kbps.reshape(-1, group) + 1e-9
    return np.repeat(links.mean(axis=1) ** 2 / (links**2).mean(axis=1), group)


def _labels(piece: Piece, rows: pl.DataFrame) -> pl.DataFrame:
    return rows.insert_column(0, pl.Series("replication", np.full(len(rows), piece.replication)))

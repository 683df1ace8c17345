"""A few sessions played again in detail, for the report to overlay."""

from dataclasses import replace

import numpy as np
import polars as pl
from joblib import Parallel, delayed

from simulator.arrays import Record, Records
from simulator.journal import OUTCOMES
from twin.experiment.judging.measure import VariantResult
from twin.experiment.judging.verdicts import comparison_groups
from twin.experiment.running.study import Study
from twin.experiment.world.audience import Audience
from twin.experiment.world.setup import Setup
from twin.experiment.world.simulate import Piece, simulate

MOST_VARIANTS, MOST_STEPS = 6, 600
MOST_REPLAYED_SEGMENTS = 50_000_000  # with a CDN, a whole replication has to be played again


def replay_examples(
    study: Study, variants: list[VariantResult], benefit: str, threads: int | None
) -> dict[str, pl.LazyFrame]:
    """Replay a typical session and those that stall most, under the first baseline, its best rivals and its worst."""
    baseline, *rivals = comparison_groups(variants, None)[0]
    ranked = sorted(
        (rival for rival in rivals if rival.metadata.example_sessions),
        key=lambda rival: -rival.estimates[benefit].value,
    )
    shown = [baseline, *ranked[:-1][: MOST_VARIANTS - 2], *ranked[-1:]]
    jobs = {
        setup.variant.name: (setup, audience) for setup, audience in zip(study.setups, study.audiences, strict=True)
    }
    first = jobs[baseline.name][0]
    if not baseline.metadata.example_sessions or (
        first.demand and first.sessions * first.segments_per_session > MOST_REPLAYED_SEGMENTS
    ):
        return {}
    chosen = {_place(baseline.metadata.example_sessions[-1]): "Typical"}
    for variant in sorted(shown, key=lambda variant: -variant.metadata.example_sessions[0][0])[:3]:
        if variant.metadata.example_sessions[0][0] > 0:
            chosen[_place(variant.metadata.example_sessions[0])] = f"Most stalling under {variant.name}"
    if any(jobs[variant.name][0].is_interpreted for variant in shown):
        threads = 1  # as in the run itself
    run = Parallel(threads or -1, backend="threading")
    replays = run(delayed(_replay)(*jobs[variant.name], chosen) for variant in shown)
    played = [each for replay in replays for each in replay]
    if not played:
        return {}
    requests = pl.concat([rows for _, rows in played])
    plans = {rows["example"][0]: plan for plan, rows in reversed(played)}
    ends_s = requests.group_by("example", maintain_order=True).agg(pl.max("end_s")).rows()
    traces = pl.concat(rate_steps(example, first, plans[example], end_s) for example, end_s in ends_s)
    return {"examples": requests.lazy(), "example_traces": traces.lazy()}


def _place(listed: list[float]) -> tuple[int, int]:
    return int(listed[1]), int(listed[2])


def piece_of(setup: Setup, replication: int, session: int) -> Piece:
    """The least that must be played for a session to go as it did in its run."""
    group = setup.scenario.network.players_per_link
    return (
        Piece(replication, 0, setup.sessions) if setup.demand else Piece(replication, session - session % group, group)
    )


def _replay(setup: Setup, audience: Audience, chosen: dict[tuple[int, int], str]) -> list[tuple[Record, pl.DataFrame]]:
    setup = replace(setup, spotlight=tuple(session for _, session in chosen))
    world, found = setup.world(audience.behaviour, audience.sensitivities), []
    by_piece = {place: piece_of(setup, *place) for place in chosen}
    runs = {piece: simulate(setup, world, audience.activity, piece) for piece in set(by_piece.values())}
    for (replication, session), example in chosen.items():
        played, journal = runs[by_piece[replication, session]]
        rows = journal.requests[journal.requests["session"] == session]
        if len(rows):
            plan = played.plans[session - by_piece[replication, session].first]
            found.append((plan, request_rows(example, setup.variant.name, setup, plan, rows)))
    return found


def request_rows(example: str, variant: str, setup: Setup, plan: Record, requests: Records) -> pl.DataFrame:
    """One playback's part of a result's `examples`."""
    ladder_kbps = setup.catalogue.table[setup.catalogue.titles["ladder_row"][plan.title]]
    return pl.DataFrame(
        {"example": example, "variant": variant, "trace": setup.networks.names[plan.network]}
        | {name: requests[name] for name in ("request_s", "end_s", "buffer_s", "stall_s")}
        | {"kbps": ladder_kbps[requests["rung"]], "outcome": [OUTCOMES[code] for code in requests["outcome"]]}
    )


def rate_steps(example: str, setup: Setup, plan: Record, length_s: float) -> pl.DataFrame:
    """The mean rate of the session's link, in steps: its part of a result's `example_traces`."""
    rows = setup.networks.rows_of(plan.network)
    ends_s, kbit = np.append(0, rows["end_s"]), np.append(0, np.cumsum(rows["duration_s"] * rows["bps"] / 1000))
    times_s = np.linspace(0, length_s + 1, min(int(2 * length_s) + 2, MOST_STEPS))
    laps, into_s = np.divmod(times_s + plan.offset_s, ends_s[-1])
    kbps = np.diff(laps * kbit[-1] + np.interp(into_s, ends_s, kbit)) / times_s[1]
    return pl.DataFrame({"example": example, "time_s": times_s[:-1], "kbps": kbps})

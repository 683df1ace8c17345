"""A few sessions in detail, for the report to overlay: a typical one, and those that stall most."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.lib.recfunctions import structured_to_unstructured, unstructured_to_structured

from simulator.arrays import Record, Records
from simulator.journal import OK, OUTCOMES, SKETCH, Journal, recent_requests, with_journal
from simulator.session import PLAN
from twin.experiment.judging.measure import VariantResult
from twin.experiment.judging.statistics import BATCH
from twin.experiment.judging.tally import Tally
from twin.experiment.judging.verdicts import comparison_groups
from twin.experiment.running.study import Study
from twin.experiment.scenario.sweep import conditions_of, name_of
from twin.experiment.world.audience import Audience
from twin.experiment.world.plans import draw_plans
from twin.experiment.world.setup import Setup
from twin.experiment.world.simulate import Piece, Played, play_apart

MOST_CONDITIONS, MOST_VARIANTS, MOST_WORST = 16, 8, 3
MOST_STEPS = 600  # of a trace
WORST, TYPICAL = "worst", "typical"
PATIENT = 2.0  # one viewer in seven has more patience


class Example(NamedTuple):
    merit: float  # as an example of its kind
    replication: int
    plans: Records  # just its own
    requests: Records  # as they went through the CDN; empty without one, or if they were not all kept

    @property
    def session(self) -> int:
        return int(self.plans["session"][0])

    @property
    def place(self) -> tuple[int, int]:
        return self.replication, self.session

    @property
    def rank(self) -> tuple[float, int, int]:
        return -self.merit, *self.place


def with_examples_of(
    earlier: dict[str, Example], setup: Setup, piece: Piece, played: Played, journal: Journal
) -> dict[str, Example]:
    """The `earlier` examples, or better ones from this batch.

    The typical session is a patient viewer's on the median network. Its plan alone decides, so variants agree on it.
    """
    plans, kbps, found = played.plans, setup.networks.mean_kbps, dict(earlier)
    oddness = np.abs(np.log(kbps / np.median(kbps)))[plans["network"]] + np.maximum(PATIENT - plans["patience"], 0)
    for kind, merits in {WORST: played.outcomes["stall_s"], TYPICAL: -oddness}.items() if len(plans) else ():
        row = int(merits.argmax())
        example = Example(float(merits[row]), piece.replication, plans[row : row + 1].copy(), np.zeros(0, SKETCH))
        if kind not in found or example.rank < found[kind].rank:
            requests = recent_requests(journal, example.session)
            is_whole = np.count_nonzero(requests["outcome"] == OK) == played.outcomes["segments"][row]
            found[kind] = example._replace(requests=requests) if is_whole else example
    return found


def best_examples(earlier: dict[str, Example], later: dict[str, Example]) -> dict[str, Example]:
    return earlier | {kind: min(earlier.get(kind, new), new, key=lambda each: each.rank) for kind, new in later.items()}


def kept(examples: dict[str, Example]) -> Tally:
    """Examples as numbers, so that they are saved and reused with their variant's tally."""
    tally = {}
    for kind, each in examples.items():
        tally[kind] = np.append([each.merit, each.replication], structured_to_unstructured(each.plans, float))
        tally[f"{kind} requests"] = structured_to_unstructured(each.requests, float)
    return tally


def _example(variant: VariantResult, kind: str) -> Example:
    merit, replication, *plan = variant.tally[kind]
    requests = unstructured_to_structured(variant.tally[f"{kind} requests"], SKETCH)
    return Example(merit, int(replication), unstructured_to_structured(np.array([plan]), PLAN), requests)


def example_tables(study: Study, variants: list[VariantResult], benefit: str) -> dict[str, pl.LazyFrame]:
    """Under each condition, the examples as its baseline, its best rivals and its worst one play them."""
    jobs = {
        setup.variant.name: (setup, audience) for setup, audience in zip(study.setups, study.audiences, strict=True)
    }
    requests, traces = [], []
    for group in comparison_groups(variants, study.shared.compare.key)[:MOST_CONDITIONS]:
        if not (group := [each for each in group if WORST in each.tally]):
            continue
        ranked = sorted(group[1:], key=lambda rival: -rival.estimates[benefit].value)
        shown = [each for each in group if each in [group[0], *ranked[:-1][: MOST_VARIANTS - 2], *ranked[-1:]]]
        for name, (owner, example) in _chosen(shown).items():
            alike = [
                each for each in shown if _meets_same_sessions(each, owner, jobs[each.name][0], jobs[owner.name][0])
            ]
            if rows := [found for each in alike if len(found := _played(name, each, *jobs[each.name], example))]:
                requests.append(pl.concat(rows))
                traces.append(rate_steps(name, jobs[owner.name][0], example.plans[0], max(requests[-1]["end_s"])))
    return {"examples": pl.concat(requests).lazy(), "example_traces": pl.concat(traces).lazy()} if requests else {}


def _chosen(shown: list[VariantResult]) -> dict[str, tuple[VariantResult, Example]]:
    """By name, each example and the variant that found it."""
    under = name_of(conditions_of(shown[0].labels))
    chosen = {f"A typical session{f' under {under}' * bool(under)}": (shown[0], _example(shown[0], TYPICAL))}
    worst: dict[tuple[int, int], tuple[VariantResult, Example]] = {}
    for variant, example in sorted(((each, _example(each, WORST)) for each in shown), key=lambda pair: pair[1].rank):
        if example.merit > 0 and len(worst) < MOST_WORST:
            worst.setdefault(example.place, (variant, example))
    return chosen | {f"Most stalling under {variant.name}": (variant, example) for variant, example in worst.values()}


def _meets_same_sessions(one: VariantResult, other: VariantResult, *setups: Setup) -> bool:
    extents = {
        (len(each.catalogue.titles), len(each.scenario.viewers.devices), each.scenario.viewers.count) for each in setups
    }
    is_paired = one.metadata.draws[BATCH] == other.metadata.draws[BATCH]
    return is_paired and len(extents) == 1 and conditions_of(one.labels) == conditions_of(other.labels)


def _played(name: str, variant: VariantResult, setup: Setup, audience: Audience, example: Example) -> pl.DataFrame:
    """The example's requests under a variant: as they were kept, or else from playing it again without a CDN."""
    own = (_example(variant, kind) for kind in (WORST, TYPICAL))
    requests = next((each.requests for each in own if each.place == example.place), example.requests[:0])
    lacks_cdn = bool(setup.scenario.cdn) and not len(requests)
    if not len(requests):
        piece = piece_of(setup, *example.place)
        plans = example.plans.copy() if setup.demand else draw_plans(setup, audience.activity, *piece)
        plans["logged"] = plans["session"] == example.session
        world, room = (
            setup.world(audience.behaviour, audience.sensitivities),
            2 * setup.catalogue.titles["segments"].max(),
        )
        requests = with_journal(lambda journal: play_apart(setup, world, plans, journal), room + 10, 0)[1].requests
    return request_rows(name, variant.name, setup, example.plans[0], requests).with_columns(lacks_cdn=lacks_cdn)


def piece_of(setup: Setup, replication: int, session: int) -> Piece:
    """The least that must be played for a session to go as it did in its run."""
    group = setup.scenario.network.players_per_link
    return (
        Piece(replication, 0, setup.sessions) if setup.demand else Piece(replication, session - session % group, group)
    )


def request_rows(example: str, variant: str, setup: Setup, plan: Record, requests: Records) -> pl.DataFrame:
    """One playback's part of a result's `examples`."""
    ladder_kbps = setup.catalogue.table[setup.catalogue.titles["ladder_row"][plan.title]]
    names = {"example": example, "variant": variant, "trace": setup.networks.names[plan.network]}
    return pl.DataFrame(
        {column: pl.repeat(name, len(requests), eager=True) for column, name in names.items()}
        | {name: requests[name].astype(float) for name in ("request_s", "end_s", "buffer_s", "stall_s")}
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

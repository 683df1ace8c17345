"""The scored pieces of every variant, turned into a result."""

from importlib.metadata import version
from typing import Any

import polars as pl

from twin.experiment.answer import sentence
from twin.experiment.audience import Audience
from twin.experiment.breakdown import SHOWN, breakdown_rows
from twin.experiment.metrics import METRICS, SUMS
from twin.experiment.result import TABLES, Result
from twin.experiment.scoring import Scored
from twin.experiment.setup import Setup
from twin.experiment.statistics import MODEL, estimate
from twin.experiment.study import Study
from twin.experiment.tally import Tally, add_up
from twin.experiment.trust import Trust, judge
from twin.experiment.verdicts import Measured, compare, contests
from twin.version import __version__

FORMAT = 1
LIBRARIES = ("numpy", "numba", "scipy", "polars", "simpy")
COMPARISON: dict[str, Any] = {
    **dict.fromkeys(("variant", "baseline", "metric"), pl.String),
    **dict.fromkeys(("difference", "low", "high"), pl.Float64),
    "verdict": pl.String,
}
BREAKDOWN: dict[str, Any] = {
    **dict.fromkeys(("variant", "by", "group"), pl.String),
    "sessions": pl.Int64,
    **dict.fromkeys(SHOWN, pl.Float64),
}


def gather(study: Study, scored: list[list[Scored]]) -> Result:
    settings = study.shared.compare
    tallies = [add_up(piece.tally for piece in pieces) for pieces in scored]
    trusts = [
        judge(each.twins, tally) if each.twins else None for each, tally in zip(study.audiences, tallies, strict=True)
    ]
    measured = list(map(_measure, study.setups, study.audiences, tallies, trusts))
    summary = _frame(list(map(_summary_row, measured, tallies, scored)))
    groups = contests(measured, settings.key)
    pairs = [(variant, group[0]) for group in groups for variant in group[1:]]
    comparison = [row for variant, baseline in pairs for row in compare(variant, baseline, settings, len(pairs))]
    headline = _headline(study)
    about = {
        "format": FORMAT,
        "name": study.source.name or "scenario",
        "fingerprint": study.fingerprint,
        "versions": {"streamtwin": __version__, **{library: version(library) for library in LIBRARIES}},
        "inputs": study.input_hashes,
        "basis": _basis(study),
        "headline": headline,
        "answer": [
            sentence(group, metric, settings)
            for group in groups
            for metric in headline
            if any(metric in variant.estimates for variant in group)
        ],
        "notes": list(
            dict.fromkeys([*_notes(study, scored), *(note for trust in trusts if trust for note in trust.notes)])
        ),
        "failures": _failures(study, summary),
    }
    return Result(
        summary,
        pl.DataFrame(comparison, COMPARISON).fill_nan(None),
        pl.DataFrame(
            [row for rows in map(breakdown_rows, study.setups, study.audiences, tallies) for row in rows], BREAKDOWN
        ).fill_nan(None),
        study.filled_in,
        about,
        folder=None,
        **{name: _stack([piece.tables.get(name) for pieces in scored for piece in pieces]) for name in TABLES},
    )


def _frame(rows: list[dict[str, Any]]) -> pl.DataFrame:
    return pl.DataFrame(rows, infer_schema_length=None).fill_nan(None)


def _stack(frames: list[pl.DataFrame | None]) -> pl.DataFrame | None:
    present = [frame for frame in frames if frame is not None]
    return pl.concat(present, how="diagonal") if present else None


def _measure(setup: Setup, audience: Audience, tally: Tally, trust: Trust | None) -> Measured:
    scenario = setup.scenario
    clusters = {"batch": tally["batch"], f"trace {hash(tuple(setup.networks.names))}": tally["trace"]}
    if scenario.viewers.model != "none":
        clusters["viewer"] = tally["viewer"]
    if scenario.cdn:
        clusters["replication"] = tally["replication"]
    estimates = {name: estimate(clusters, metric) for name, metric in METRICS.items() if metric.applies(setup)}
    if trust:
        estimates["engagement"].errors[f"{MODEL} {audience.basis}"] = trust.errors
    return Measured(setup.variant.name, setup.variant.labels, estimates, trust.blind if trust else frozenset())


def _summary_row(measured: Measured, tally: Tally, pieces: list[Scored]) -> dict[str, Any]:
    row = {"variant": measured.name, **measured.labels}
    row |= {
        "sessions": int(tally["batch"][SUMS.index("sessions")].sum()),
        "segments": sum(piece.segments for piece in pieces),
    }
    for name, found in measured.estimates.items():
        margin = found.margin()
        low, high = found.value - margin, found.value + margin
        if not name.startswith("qoe") and low < 0:
            low = 0.0
        if METRICS[name].is_share and high > 1:
            high = 1.0
        row |= {name: found.value, f"{name}_low": low, f"{name}_high": high}
    return row


def _headline(study: Study) -> list[str]:
    """What viewers get, and what it costs."""
    scenarios = [setup.scenario for setup in study.setups]
    return [
        "engagement" if any(scenario.viewers.model != "none" for scenario in scenarios) else "qoe_lin",
        "origin_gb" if any(scenario.cdn for scenario in scenarios) else "delivered_gb",
    ]


def _basis(study: Study) -> dict[str, str]:
    def traces(setup: Setup) -> str:
        synthetic, given = setup.networks.synthetic, len(setup.networks.names) - setup.networks.synthetic
        return " and ".join([f"{given} from files"] * bool(given) + [f"{synthetic} synthetic"] * bool(synthetic))

    parts = {
        "traces": map(traces, study.setups),
        "video": (
            "synthetic segment sizes" if setup.catalogue.synthetic else "real segment sizes" for setup in study.setups
        ),
        "viewers": (audience.basis for audience in study.audiences),
        "demand": (setup.demand.basis for setup in study.setups if setup.demand),
    }
    return {name: text for name, said in parts.items() if (text := "; ".join(dict.fromkeys(said)))}


def _notes(study: Study, scored: list[list[Scored]]) -> list[str]:
    notes = study.notes
    fills = {
        setup.variant.name: min(piece.fill_after_warmup for piece in pieces)
        for setup, pieces in zip(study.setups, scored, strict=True)
    }
    if unfilled := [name for name, fill in fills.items() if fill < 1]:
        emptiest = min(unfilled, key=fills.__getitem__)
        notes.append(
            f"An edge had not filled by the end of warm-up in {len(unfilled)} of {len(fills)} variants ({emptiest}: "
            f"{fills[emptiest]:.0%} full), which hides differences between policies. Raise `demand.warmup_days`."
        )
    for setup in study.setups:
        scenario = setup.scenario
        if scenario.cdn and scenario.replications == 1:
            notes.append("Sessions that share a cache are not independent, so one replication gives no interval.")
        if len(setup.networks.names) == 1 and setup.sessions > 1:
            notes.append("There is one trace, so the intervals hold for that trace alone.")
        if scenario.viewers.model == "digitwise":
            notes.append(
                "digitwise scores playbacks that ran to the end, which inflates its level. It is for comparison."
            )
        if setup.rule.name == "optimal":
            notes.append(
                "`optimal` sees the whole trace. It bounds qoe_lin over a whole video, and is no rule to ship."
            )
    return notes


def _failures(study: Study, summary: pl.DataFrame) -> list[str]:
    failures = []
    for metric, gate in study.shared.expect.items():
        for setup, value in zip(study.setups, summary[metric], strict=True):
            low, high = (
                default if limit is None else limit for limit, default in ((gate.min, value), (gate.max, value))
            )
            if METRICS[metric].applies(setup) and (value is None or not low <= value <= high):
                wanted = " and ".join(f"{side} {limit:g}" for side, limit in gate if limit is not None)
                failures.append(f"{setup.variant.name}: {metric} is {value and f'{value:.4g}'}, against {wanted}.")
    return failures

"""The finished variants of a study, turned into a result."""

from dataclasses import replace
from itertools import zip_longest
from typing import Any

import polars as pl

from twin.experiment.judging.answer import Question, doubt_notes, recommendation
from twin.experiment.judging.breakdown import BREAKDOWN, breakdown_rows
from twin.experiment.judging.curves import distributions, load_over_time
from twin.experiment.judging.delivery import link_table, provider_table
from twin.experiment.judging.devices import device_table
from twin.experiment.judging.gates import failures
from twin.experiment.judging.measure import VariantResult
from twin.experiment.judging.verdicts import comparison_groups, comparison_table, pairs_in
from twin.experiment.judging.wording import listed
from twin.experiment.results.checkpoints import Checkpoints
from twin.experiment.results.result import ROW_TABLES, Result
from twin.experiment.running.caveats import basis_of, cost_of, edge_size, notes_of
from twin.experiment.running.identity import versions
from twin.experiment.running.study import Study
from twin.experiment.scenario.filled_in import filled_in
from twin.experiment.world.catalogue import Rung
from twin.saved.manifest import FORMAT


def gather(study: Study, checkpoints: Checkpoints) -> Result:
    settings, headline = study.shared.compare, _headline(study)
    variants = [
        replace(checkpoints.finished[key], name=setup.variant.name, labels=setup.variant.labels)
        for key, setup in zip(study.keys, study.setups, strict=True)
    ]
    summary = pl.DataFrame(list(map(_summary_row, variants)), infer_schema_length=None).fill_nan(None)
    groups = comparison_groups(variants, settings.key)
    comparison = comparison_table(pairs_in(groups, settings), settings)
    baselines = [group[0].name for group in groups]
    asked = list(dict.fromkeys(settings.metrics)) or headline
    wanted = [*asked, *study.shared.expect]  # the table has the reasons for the others
    failed = failures(study.shared.expect, variants, comparison.filter(pl.col("baseline").is_in(baselines)))
    cost = cost_of(study, variants)
    sizes = {
        each.name: size for each, setup in zip(variants, study.setups, strict=True) if (size := edge_size(setup, each))
    }
    troubled = {
        setup.variant.name
        for setup in study.setups
        for each in setup.providers
        if each.keys.outages or each.keys.incidents
    }
    question = Question(asked, settings, cost["unit"], _ruled_out(study, failed), sizes, troubled)
    about = {
        "format": FORMAT,
        "name": study.source.name or "scenario",
        "versions": versions(),
        "inputs": study.input_hashes,
        "keys": study.keys,
        "basis": basis_of(study, variants),
        "swept": list(variants[0].labels),
        "baselines": baselines,
        "headline": headline,
        "answer": recommendation(variants, comparison, question),
        "cost": cost,
        "notes": notes_of(study, variants) + doubt_notes(comparison.filter(pl.col("metric").is_in(wanted))),
        "ladders": _ladders(study),
        "failures": failed,
    }
    parts = map(breakdown_rows, study.setups, study.audiences, (variant.tally for variant in variants))
    breakdown = pl.DataFrame([row for rows in parts for row in rows], BREAKDOWN).fill_nan(None)
    tables = {name: _rows(checkpoints, variants, name) for name in ROW_TABLES}
    tables |= {"distributions": distributions(variants), "load": load_over_time(variants)}
    tables |= {"links": link_table(study.setups, variants), "providers": provider_table(study.setups, variants)}
    if (by_device := device_table(variants, settings)) is not None:
        tables["devices"] = by_device.lazy()
    present = {name: table for name, table in tables.items() if table is not None}
    scenario = filled_in(study.source, [setup.scenario for setup in study.setups])
    return Result(summary, comparison, breakdown, scenario, about, variants, present)


def _ruled_out(study: Study, failed: list[str]) -> dict[str, str]:
    """The variants that cannot be recommended, and why."""
    names = [setup.variant.name for setup in study.setups]
    failing = {name: "for failing `expect`" for name in names if any(text.startswith(f"{name}: ") for text in failed)}
    return failing | {setup.variant.name: "for seeing the future" for setup in study.setups if setup.sees_future}


def _rows(checkpoints: Checkpoints, variants: list[VariantResult], table: str) -> pl.LazyFrame | None:
    parts = [
        rows.select(pl.lit(variant.name).alias("variant"), pl.all())
        for variant in variants
        for rows in checkpoints.rows(variant.metadata.key, table)
    ]
    return pl.concat(parts, how="diagonal") if parts else None


def _summary_row(variant: VariantResult) -> dict[str, Any]:
    row = {
        "variant": variant.name,
        **variant.labels,
        "sessions": variant.sessions,
        "segments": variant.metadata.segments,
    }
    for name, found in variant.estimates.items():
        low, high = variant.interval(name)
        row |= {name: found.value, f"{name}_low": low, f"{name}_high": high}
    return row


def _ladders(study: Study) -> list[dict[str, Any]]:
    """A row for each rung of each distinct ladder, if anything more is known of them than their bitrates."""
    players: dict[tuple[str | None, tuple[Rung, ...]], list[str]] = {}
    for setup in study.setups:
        ladders = setup.catalogue.ladders[: -setup.catalogue.streams or None]
        for file, ladder in dict.fromkeys(zip_longest(setup.scenario.video.files, map(tuple, ladders))):
            players.setdefault((file, ladder), []).append(setup.variant.name)
    rows = [
        {"variants": listed(names), "file": file, "rung": index, **rung._asdict()}
        for (file, ladder), names in players.items()
        for index, rung in enumerate(ladder)
    ]
    return rows if any(row["resolution"] or row["codec"] or row["vmaf"] for row in rows) else []


def _headline(study: Study) -> list[str]:
    """What viewers get, and what it costs."""
    scenarios = [setup.scenario for setup in study.setups]
    traffic = "origin_gb" if any(scenario.cdn for scenario in scenarios) else "delivered_gb"
    return [
        "engagement" if any(setup.viewer_model.measures_engagement for setup in study.setups) else "qoe_lin",
        "cost" if any(len(setup.providers) > 1 for setup in study.setups) else traffic,
    ]

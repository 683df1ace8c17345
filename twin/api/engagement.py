"""`twin.fit("engagement", ...)`."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from dataclasses import replace as replaced
from pathlib import Path
from typing import Any

import polars as pl

from simulator.errors import TwinError
from twin.api.checks import check_choice
from twin.api.frames import takes_table
from twin.api.service import check_player
from twin.engagement.blocks import TERMS
from twin.engagement.fit import fit_twins
from twin.engagement.model import Twins
from twin.engagement.segments import SEGMENTS, segment_of
from twin.engagement.shares import ShareModel, fit_shares
from twin.engagement.timelines import joined
from twin.experiment.scenario.source import dump_yaml
from twin.inputs.logs import read_log
from twin.inputs.logs.log import PlayerLog
from twin.notes import note, noted
from twin.report.engagement import fit_report
from twin.report.service import headline
from twin.saved.folders import destination_for, model_kind
from twin.service.events import has_bitrates, resemble
from twin.service.fidelity import TABLE, as_keys
from twin.service.player import in_words

MODELS = ("twins", "digitwise")
SERVICE_HEADER = """# The service behind the log, as a scenario to copy and sweep. Paths are relative to this file.
# The traces are synthetic, scaled to the logged throughput. `fidelity` says how well it reproduced the log.
"""


@dataclass(frozen=True)
class EngagementFit:
    viewers: pl.DataFrame  # a row a viewer: their sensitivities and segment
    segments: pl.DataFrame
    dropped: dict[str, int]
    baseline: pl.DataFrame  # logged beside simulated; empty without events
    notes: list[str]
    twins: Twins
    shares: ShareModel | None  # for a table with a row a view


@takes_table
def fit(
    path: Path,
    *,
    out: str | Path | None = None,
    format: str | None = None,
    columns: Mapping[str, str | int] | None = None,
    dialect: Mapping[str, str | int] | None = None,
    features: Sequence[str] = (),
    model: str = "twins",
    player: str | None = None,
    segment_s: float | None = None,
    replace: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> EngagementFit:
    """`model="digitwise"` saves the paper's model beside the twins. `player` and `segment_s` are for service.yaml."""
    check_player(player, segment_s)
    check_choice("model", model, MODELS)
    destination = destination_for(model_kind("engagement", "report.html", "service.yaml"), out, replace=replace)
    log = read_log(path, format=format, columns=columns, dialect=dialect, features=features, progress=progress)
    try:
        has_scenario = has_bitrates(log)
        twins = fit_twins(log, progress)
    except TwinError as error:
        dropped = "".join(f" Cleaning dropped {count:,} {rule}." for rule, count in log.dropped.items() if count)
        raise TwinError(f"{path}: {error}{dropped} Check the units." if dropped else f"{path}: {error}") from None
    shares = (
        None if log.has_events else fit_shares(log.views.filter(pl.col("ending") != "lost").collect(), log.features)
    )
    note(*log.notes)
    if log.synthetic:
        note("This log is synthetic.")
    note(*twins.about["doubts"])
    if log.features and log.has_events:
        note("Named features are for tables with a row a view, and for digitwise. The twins do not use them.")
    if log.has_events and not has_scenario:
        note("The events carry no bitrates, so there is no service.yaml.")
    scenario, baseline = _service(log, twins, player, segment_s) if has_scenario else ({}, pl.DataFrame(schema=TABLE))

    viewers = twins.viewers.with_columns(segment=pl.Series(SEGMENTS).gather(segment_of(twins.sensitivities)))
    twins = replaced(twins, viewers=viewers)
    segments = viewers.group_by("segment").agg(
        viewers=pl.len(), views=pl.sum("views"), **{term: pl.mean(term) for term in TERMS}
    )
    segments = segments.sort("viewers", "segment", descending=True)
    fitted = EngagementFit(viewers, segments, log.dropped, baseline, noted(), twins, shares)
    if destination:
        files = twins.files() | (shares.files() if shares else {})
        if model == "digitwise":
            from twin.engagement.digitwise import fit_digitwise

            files |= fit_digitwise(joined(log.batches()), log.features, progress=progress).files()
        if scenario:
            files["service.yaml"] = SERVICE_HEADER + dump_yaml(scenario)
        report = fit_report(path.name, twins, segments, fitted.baseline, log.dropped, noted())
        destination.save(files | {"report.html": report})
    return fitted


def _service(
    log: PlayerLog, twins: Twins, player: str | None, segment_s: float | None
) -> tuple[dict[str, Any], pl.DataFrame]:
    with tempfile.TemporaryDirectory() as folder:
        twins.save(Path(folder))
        scenario, fidelity = resemble(log, Path(folder), player, {"segment_s": segment_s} if segment_s else {})
    note(f"The player in service.yaml is {in_words(scenario['player'])}. {' '.join(headline(fidelity))}")
    return scenario | {"fidelity": as_keys(fidelity)}, fidelity

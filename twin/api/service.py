"""`twin.fit("service", ...)`."""

import logging
import math
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from dataclasses import replace as replaced
from pathlib import Path
from typing import Any

import polars as pl
from threadpoolctl import threadpool_limits

from simulator.errors import TwinError
from twin.api.checks import check_choice
from twin.api.frames import Frame, as_file
from twin.experiment.running.study import open_study
from twin.experiment.scenario.cdn_schema import checked_capacity
from twin.experiment.scenario.source import dump_yaml
from twin.inputs.dialect import Stated
from twin.inputs.logs import read_log
from twin.notes import keeping_notes, note, noted
from twin.options import option
from twin.report.service import headline, service_report
from twin.saved.files import write_file
from twin.saved.folders import destination_for, model_kind
from twin.saved.manifest import write_folder
from twin.service import events
from twin.service.fidelity import as_keys, doubting, fidelity_table, simulated_views
from twin.service.player import PROFILE_NAMES, Keys, in_words
from twin.service.replica import Given, replicate
from twin.service.sources import Sources, sort_out

log = logging.getLogger("twin")

STEPS, READ_SHARE = 1000, 0.5
ENOUGH_SESSIONS, MOST_REPLICATIONS = 20_000, 200  # for twins, whose quitting is left to chance
HEADER = """# A twin of your service, fitted to its logs. Run it as it is, or change a key and compare.
# Paths are relative to this file. `fidelity` says how well it reproduced the last part of the logs.
"""
Table = str | Path | Frame


@dataclass(frozen=True)
class ServiceFit:
    scenario: dict[str, Any]  # as in scenario.yaml, with paths relative to its folder
    fidelity: pl.DataFrame  # `metric`, `site`, `logged`, `simulated` and `tolerance`
    found: dict[str, str]  # what was recovered, in words
    answer: list[str]
    notes: list[str]


def fit(
    logs: Table | Sequence[Table],
    *,
    out: str | Path | None = None,
    manifest: str | Path | Sequence[str | Path] = (),
    player: str | None = None,
    capacity: str | None = None,
    segment_s: float | None = None,
    pattern: str | None = None,
    key: str | None = None,
    columns: Mapping[str, str | int] | None = None,
    dialect: Mapping[str, str | int] | None = None,
    replace: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> ServiceFit:
    """Fit a scenario to any mix of access logs, tables of downloads, a player log and manifests."""
    check_player(player, segment_s)
    _check_capacity(capacity)
    kind = model_kind("service", "scenario.yaml", "fidelity.csv", "report.html")
    destination = destination_for(kind, out, replace=replace)
    with ExitStack() as stack, threadpool_limits(1), keeping_notes():
        tables: Sequence[Any] = logs if isinstance(logs, list | tuple) else [logs]
        paths = [stack.enter_context(as_file(each)) for each in tables]
        manifests = list(map(Path, [manifest] if isinstance(manifest, str | Path) else manifest))
        sources = sort_out(paths, manifests, Stated.of(columns, dialect))
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        fitting = Fitting(sources, Given(sources.manifests, player, capacity, segment_s), scratch, progress)
        scenario, fidelity = fitting.from_requests(key, pattern) if sources.spellings else fitting.from_events()
        fitted = ServiceFit(
            scenario | {"fidelity": as_keys(fidelity)}, fidelity, fitting.found, headline(fidelity), noted()
        )
    if destination:
        label = "# Its log is synthetic.\n" * fitting.synthetic
        destination.save(
            {"model.json": {"kind": "service"}}
            | fitting.files
            | {"scenario.yaml": HEADER + label + dump_yaml(fitted.scenario), "fidelity.csv": fidelity}
            | {"report.html": service_report(fitted.answer, fitted.found, fidelity, fitted.notes)}
        )
    return fitted


class Fitting:
    """One fit. The files that it will save gather in `files`, and in `scratch` for the scenario to be tried."""

    def __init__(self, sources: Sources, given: Given, scratch: Path, progress: Callable[[int, int], None]) -> None:
        self.sources, self.given, self.scratch, self.progress = sources, given, scratch, progress
        self.files: dict[str, Any] = {}
        self.found: dict[str, str] = {}
        self.synthetic = False

    def from_requests(self, key: str | None, pattern: str | None) -> tuple[dict[str, Any], pl.DataFrame]:
        if self.sources.access_logs and self.sources.tables:
            note("The access log has the downloads too, so the table of them is not used.")
        traffic = self.sources.traffic(key, pattern, self._between(0, READ_SHARE))
        self.synthetic, requests = traffic.synthetic, len(traffic.requests)
        with tempfile.TemporaryDirectory() as trials:
            replica = replicate(traffic, self.given, Path(trials), self._between(READ_SHARE, 0.9))
        del traffic
        scenario, views, replications = replica.scenario, replica.views, 1
        self.found = replica.described(requests)
        self._describe(replica.players)
        self._keep(replica.files)
        if has_twins := bool(self.sources.player_logs):
            self._fit_twins()
            replications = min(math.ceil(ENOUGH_SESSIONS / len(views)), MOST_REPLICATIONS)
            scenario |= {"replications": replications} if replications > 1 and "cdn" not in scenario else {}
        scenario["viewers"] = ({"twins": "."} if has_twins else {"model": "logged"}) | scenario["viewers"]
        self.found["viewers"] = "twins, from the player log" if has_twins else "they watch for as long as was logged"

        write_file(self.scratch / "scenario.yaml", dump_yaml(scenario | {"replications": replications}))
        simulated = simulated_views(open_study(self.scratch / "scenario.yaml", None), replications)
        held = views.filter("is_held_out")
        simulated = simulated.join(held.select(pl.col("view").cast(pl.Int64), "site"), "view")
        self._between(0, 1)(1)
        table = fidelity_table(held, simulated, by_chance=has_twins)
        return scenario, doubting(table, replica.cache_doubt, "byte_hit_ratio")

    def from_events(self) -> tuple[dict[str, Any], pl.DataFrame]:
        if self.given.capacity:
            raise TwinError(
                f"A player log shows no requests, so no CDN. Add an access log, or leave out {option('capacity')}."
            )
        player_log = self._fit_twins()
        if not events.has_bitrates(player_log):
            raise TwinError(
                f"{self.sources.player_logs[0]}: it reads as a player log, but no event has a `bitrate`. Add an access "
                "log or a table of downloads (`session`, `request_s`, `end_s`, `bytes`)."
            )
        files = [str(path.absolute()) for path in self.given.manifests]
        video = ({"files": files} if files else {}) | (
            {"segment_s": self.given.segment_s} if self.given.segment_s else {}
        )
        scenario, fidelity = events.resemble(player_log, self.scratch, self.given.player, video)
        self.found["networks"] = "synthetic, scaled to the logged throughput, since a player log has no downloads"
        self._describe({"": scenario["player"]})
        self.found["viewers"] = "twins, from the player log"
        return scenario, fidelity

    def _fit_twins(self) -> Any:
        from twin.engagement.fit import fit_twins

        columns, dialect = self.sources.columns(of_requests=False), vars(self.sources.stated.dialect)
        stated = {name: value for name, value in dialect.items() if value is not None}
        player_log = read_log(self.sources.player_logs[0], columns=columns, dialect=stated)
        twins = fit_twins(events.earlier_part(player_log), self.progress)
        note(*player_log.notes, *twins.about["doubts"])
        self.synthetic |= player_log.synthetic
        numbered = twins.viewers.with_columns(viewer=pl.int_range(pl.len()).cast(pl.String))  # an id may be an address
        files = replaced(twins, viewers=numbered).files()
        self._keep(files | {"model.json": files["model.json"] | {"kind": "service"}})
        return player_log

    def _keep(self, files: Mapping[str, Any]) -> None:
        self.files |= files
        write_folder(self.scratch, "model", files)

    def _describe(self, players: Mapping[str, Keys]) -> None:
        for device, keys in players.items():
            self.found[f"player on {device}" if len(players) > 1 else "player"] = in_words(keys)
        if self.synthetic:
            note("This log is synthetic.")

    def _between(self, start: float, end: float) -> Callable[[float], None]:
        return lambda share: self.progress(round(STEPS * (start + share * (end - start))), STEPS)


def check_player(player: str | None, segment_s: float | None) -> None:
    if player is not None:
        check_choice("player", player, PROFILE_NAMES)
    if segment_s is not None and not 0.1 <= segment_s <= 600:
        raise TwinError(f"{option('segment_s', segment_s)}: give seconds, from 0.1 to 600.")


def _check_capacity(capacity: str | None) -> None:
    try:
        if capacity is not None:
            checked_capacity(capacity)
    except ValueError as error:
        raise TwinError(f"{option('capacity', capacity)}: {error}.") from None

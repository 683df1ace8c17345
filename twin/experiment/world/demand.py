"""The `demand` block, with its log read and its models' keys filled in."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from simulator.errors import TwinError
from simulator.units import DAY_S, HOUR_S
from twin.experiment.scenario.defaults import with_defaults
from twin.experiment.scenario.demand_schema import Demand, Event
from twin.experiment.scenario.schema import Scenario
from twin.experiment.world.fitted_demand import Fitted, load_models
from twin.inputs.dialect import Stated
from twin.section import Key, KeyedError, blame

if TYPE_CHECKING:
    import polars as pl

    from twin.inputs.demand.view_log import ViewLog

DAYS, EDGES = 7.0, 4
TROUBLES = ("outages", "incidents", "purges")
MAX_VIEWS, MAX_UPLOADS, MAX_DAYS, MAX_SITES = 100_000_000_000, 5_000_000, 3650, 1000


@dataclass(frozen=True)
class LoadedDemand:
    keys: Demand  # with every default settled
    log: ViewLog | None
    paths: list[Path]
    notes: list[str]
    fitted: Fitted
    # If `keys` are those of a sample: the views that one of the catalogue's stands for, and one of each event's
    weight: float = 1.0
    event_weights: tuple[float, ...] = ()

    @property
    def most_weight(self) -> float:
        return max([self.weight, *self.event_weights])

    @property
    def is_sampled(self) -> bool:
        return self.most_weight > 1

    @property
    def streams(self) -> list[Event]:
        return [event for event in self.keys.events if event.kind == "live"]

    @property
    def length_s(self) -> float:
        return (self.keys.days or 0) * DAY_S

    @property
    def warmup_s(self) -> float:
        return (self.keys.warmup_days or 0) * DAY_S

    @property
    def clock_s(self) -> float:
        """The time of day at which the run starts, in whole seconds so that midnights fall exactly."""
        return float(round((self.keys.start_hour or 0) * HOUR_S))

    @property
    def start_time(self) -> str:
        return f"{self.clock_s // HOUR_S:02.0f}:{self.clock_s % HOUR_S // 60:02.0f}"

    def time_s(self, day: float) -> float:
        """The run's time at the `day` of an event or an outage, which counts from the midnight before the start."""
        return day * DAY_S - self.clock_s

    @property
    def videos(self) -> int:
        """The number of videos in the starting catalogue, or in the log."""
        return len(self.log.videos) if self.log else self.keys.videos

    @property
    def views_per_day(self) -> float:
        """The mean views a day, without those of events."""
        if self.log:
            return self.keys.scale * int(np.searchsorted(self.log.times_s, self.length_s)) * DAY_S / self.length_s
        return self.keys.scale * self.keys.views_per_day

    @property
    def catalogue_views(self) -> int:
        """Expected in a replication, without those of events."""
        return round(self.views_per_day * self.length_s / DAY_S)

    @property
    def views(self) -> int:
        """Expected in a replication."""
        return self.catalogue_views + sum(event.views for event in self.keys.events)

    @property
    def basis(self) -> str:
        models = " and ".join(filter(None, (self.keys.uploads_model, self.keys.views_model, self.keys.releases_model)))
        if self.log:
            return f"replayed from {self.keys.log}" + f", times {self.keys.scale:g}" * (self.keys.scale != 1)
        if self.fitted.outlook:
            return f"drawn from the forecast of {models}"
        return f"synthetic, fitted in {models}" if models else "synthetic"

    @property
    def video_ids(self) -> pl.Series:
        """The user's own names for the first of the videos, if there are any."""
        import polars as pl

        outlook, releases = self.fitted.outlook, self.fitted.releases
        names = self.log.videos if self.log else pl.Series(outlook.videos if outlook else [], dtype=pl.String)
        if releases is None:
            return names
        return pl.concat([names.extend_constant(None, self.videos - len(names)), releases["title"]])

    @property
    def sites(self) -> list[str]:
        """The log's, in the order of their edges."""
        return self.log.sites if self.log else []

    def edge_number(self, edge: int | str) -> int:
        return self.sites.index(edge) if isinstance(edge, str) else edge

    def edges(self, given: int | None) -> int:
        sites = len(self.sites)
        if sites > MAX_SITES:
            raise KeyedError("demand.log", f"It has {sites:,} sites, over the limit of {MAX_SITES:,}. Group them.")
        if sites and given not in (None, sites):
            raise KeyedError("cdn.edges", f"The log has {sites} sites, and each is an edge. Leave this out.")
        return given or sites or EDGES


def load_demand(keys: Demand, folder: Path) -> LoadedDemand:
    fitted, log = load_models(keys, folder, keys.days or DAYS), None
    keys, paths, notes = fitted.keys, fitted.paths, fitted.notes
    if keys.log:
        from twin.inputs.demand.view_log import read_view_log

        paths.append(folder / Path(keys.log).expanduser())
        with blame("demand", "log"):
            log = read_view_log(paths[-1], Stated.of(keys.columns, keys.dialect, "demand"))
            keys = _with_log(keys, log)
        notes += [f"{keys.log}: {note}" for note in log.notes]
    if isinstance(keys.genres, dict):
        keys = _with_genres(keys)
    days = keys.days or DAYS
    # Drawn demand has a past to warm the caches with. A log has only itself.
    warmup_days, start_hour = (days / 2, log.clock_s // 1 / HOUR_S) if log else (min(days / 3, 2.0), 0.0)
    if fitted.outlook:  # the days that were asked for are the ones to score
        warmup_days = min(warmup_days, 1 / 24)
    start_day = (start_hour if keys.start_hour is None else keys.start_hour) / 24
    for stream in (event for event in keys.events if event.kind == "live" and not log):  # it is what the run is about
        warmup_days = max(min(warmup_days, math.floor((stream.day - start_day) * 24) / 24), 0.0)
    keys = with_defaults(keys, days=days, warmup_days=warmup_days, start_hour=start_hour)
    demand = LoadedDemand(keys, log, paths, notes, fitted)
    _refuse_unsupported(demand)
    return demand


def _with_genres(keys: Demand) -> Demand:
    """Named genres make up the upload rate, or share the one that is given."""
    assert isinstance(keys.genres, dict)
    if not keys.genres:
        raise KeyedError("demand.genres", "There are none. Give a number, or at least one genre.")
    total = sum(genre.uploads_per_day for genre in keys.genres.values())
    return keys if "uploads_per_day" in keys.model_fields_set else keys.model_copy(update={"uploads_per_day": total})


def _with_log(keys: Demand, log: ViewLog) -> Demand:
    logged_days = (log.times_s[-1] + 1) / DAY_S
    if len(log.times_s) > 100 and not (log.times_s % DAY_S).any():
        raise TwinError("Its views have dates but no times of day, so all would start at once. Bring times.")
    if keys.days is None and logged_days > MAX_DAYS:
        raise TwinError(f"It spans {logged_days:,.0f} days. Check that times are dates or seconds, or set `days`.")
    if keys.days and keys.days > np.ceil(logged_days):
        raise KeyedError("demand.days", f"The log spans only {logged_days:.3g} days. Lower it, or leave it out.")
    return with_defaults(keys, days=float(logged_days))


def refuse_day_outside(key: Key, day: float, demand: LoadedDemand) -> None:
    """Refuse an event or an outage whose `day` lies outside the run."""
    first, end = demand.clock_s / DAY_S, (demand.clock_s + demand.length_s) / DAY_S
    if day >= end:
        raise KeyedError(key, f"The run is over by then. Keep it below {end:g}.")
    if demand.time_s(day) < 0:
        raise KeyedError(
            key,
            f"Days count from midnight, and the run starts at {demand.start_time}. "
            f"Make it {math.ceil(first * 1000) / 1000:g} or more.",
        )


def refuse_unscored_days(written: Scenario, demand: LoadedDemand) -> None:
    """A log's default warm-up is long, and must not swallow the event or the outage that a run is about."""
    assert written.demand
    days = {
        ("demand", "events"): [event.day for event in demand.keys.events],
        **{("cdn", name): [each.day for each in getattr(written.cdn, name, [])] for name in TROUBLES},
    }
    for key, listed in days.items():
        for index, day in enumerate(listed):
            if written.demand.warmup_days is None and demand.time_s(day) < demand.warmup_s:
                most_days = math.floor(1000 * demand.time_s(day) / DAY_S) / 1000
                raise KeyedError(
                    (*key, index, "day"),
                    "That is in the first half of the log, which by default is warm-up and is not scored. Make it "
                    f"later, or set `demand.warmup_days` to {most_days:g} or less.",
                )


def _refuse_unsupported(demand: LoadedDemand) -> None:
    keys = demand.keys
    if demand.warmup_s >= demand.length_s:
        raise KeyedError("demand.warmup_days", f"Nothing would be scored. Keep it below `days`, {keys.days:g}.")
    if demand.views > MAX_VIEWS:
        key = "demand.views_per_day" if keys.scale <= 1 else "demand.scale"
        raise KeyedError(key, f"That is over {MAX_VIEWS:,} views. Lower it, or `days`.")
    if keys.uploads_per_day * demand.length_s / DAY_S > MAX_UPLOADS:
        raise KeyedError("demand.uploads_per_day", f"That is over {MAX_UPLOADS:,} uploads. Lower it, or `days`.")
    for index, event in enumerate(keys.events):
        refuse_day_outside(("demand", "events", index, "day"), event.day, demand)
        if event.kind != "live" and event.join_minutes != Event.model_fields["join_minutes"].default:
            raise KeyedError(
                ("demand", "events", index, "join_minutes"), "Only a live stream is joined. Set `hours` instead."
            )
        if event.kind == "live" and demand.time_s(event.day) + event.hours * HOUR_S > demand.length_s + 60:
            least = math.ceil(1000 * (demand.time_s(event.day) / DAY_S + event.hours / 24)) / 1000
            raise KeyedError("demand.days", f"The run would end during the live stream. Raise it to {least:g}.")
        if event.kind not in ("premiere", "live") and event.videos > demand.videos:
            raise KeyedError(
                ("demand", "events", index, "videos"), f"The catalogue has only {demand.videos}. Lower it."
            )

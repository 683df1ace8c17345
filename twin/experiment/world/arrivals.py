"""One replication's catalogue, and its views as plans."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from simulator.arrays import Floats, Ints, Records, joined
from simulator.arrivals import ANY_EDGE, Interest, ViewStream, anywhere, draw_views, merged
from simulator.hawkes import Background, exponential_kernel, power_law_kernel
from simulator.library import STEADY, VIDEO, Genre, draw_library
from simulator.units import DAY_S, HOUR_S
from twin.experiment.scenario import demand_schema
from twin.experiment.world.demand import LoadedDemand
from twin.experiment.world.logged_titles import logged_titles
from twin.experiment.world.logged_views import replayed
from twin.experiment.world.plans import EVENTS, REGIONS, UPLOADS, VIEWS, draw_plans, stream
from twin.experiment.world.setup import Setup

if TYPE_CHECKING:
    import polars as pl

    from twin.inputs.demand.view_log import ViewLog

BATCH_VIEWS = 30_000  # are played and scored at a time, so that memory does not grow with a run's length


class Arrivals:
    def __init__(self, setup: Setup, activity: Floats, replication: int) -> None:
        demand, cdn = setup.demand, setup.scenario.cdn
        assert demand
        self.setup, self.activity, self.replication, self.drawn = setup, activity, replication, 0
        uploads, views, events, self.regions = (
            stream(setup.scenario.seed, replication, purpose) for purpose in (UPLOADS, VIEWS, EVENTS, REGIONS)
        )
        self.known: dict[str, Any] = {}
        if demand.log:
            listed, self.known, models = replayed(setup, views)
            self.library, self.views = _library_of(demand.log, models), ViewStream(listed)
        else:
            self.library, self.views = _drawn(demand, (replication, setup.scenario.replications or 1), uploads, views)
        self.stands_for = np.full(len(self.library), demand.weight)  # the videos that each does, in a scale model
        streams = [self._add(index, demand, events) for index in range(len(demand.keys.events))]
        self.titles = (uploads.random(len(self.library)) * setup.catalogue.on_demand).astype(np.int64)
        if demand.log and (logged := logged_titles(setup.scenario.video, setup.catalogue, demand.log)) is not None:
            self.titles[:] = logged[np.bincount(demand.log.video_of).argmax()]  # a premiere is like the most watched
            self.titles[: len(logged) + len(models)] = np.r_[logged, logged[models]]
        live = (videos for videos, event in zip(streams, demand.keys.events, strict=True) if event.kind == "live")
        for title, videos in enumerate(live, setup.catalogue.on_demand):
            self.titles[videos] = title
        self.home_edges = (self.regions.random(len(self.library)) * ((cdn and cdn.edges) or 1)).astype(np.int64)
        self.regional_share = cdn.regional_share if cdn else 0.0

    def plans(self) -> Records:
        """Every view's plan, in order of their start. They can be drawn only once, here or by `batches`."""
        return joined([plans for plans, _ in self.batches()])

    def batches(self) -> Iterator[tuple[Records, float]]:
        """The same in batches, each with the time up to which it has them all. They are drawn an hour at a time."""
        assert self.setup.demand
        length_s, hours, first = self.setup.demand.length_s, [], self.drawn
        for end_s in np.minimum(np.arange(HOUR_S, length_s + HOUR_S, HOUR_S), length_s):
            hours.append(self._plans_until(end_s))
            if self.drawn - first >= BATCH_VIEWS or end_s == length_s:
                yield joined(hours), end_s
                hours, first = [], self.drawn

    def _plans_until(self, end_s: float) -> Records:
        times_s, videos, edges, rows, viewers = self.views.until(end_s)
        titles = self.titles[videos]
        known = {name: values[rows] for name, values in self.known.items()}
        known |= {
            "start_s": times_s,
            "video": videos,
            "title": titles,
            "viewers": viewers,
            "videos": self.stands_for[videos],
        }
        if "join_s" in known:
            known["join_s"] *= known["join_s"] < self.setup.catalogue.titles["duration_s"][titles]
        plans = draw_plans(self.setup, self.activity, self.replication, self.drawn, len(videos), known)
        drawn_edges = self.edges_of(videos, self.regions.random(len(videos)), plans["edge"])
        plans["edge"] = np.where(edges != ANY_EDGE, edges, drawn_edges)
        self.drawn += len(plans)
        return plans

    def edges_of(self, videos: Ints, uniform: Floats, elsewhere: Ints) -> Ints:
        """Each view is at its video's home edge with the chance `regional_share`, and otherwise `elsewhere`."""
        return np.where(uniform < self.regional_share, self.home_edges[videos], elsewhere)

    def _add(self, index: int, demand: LoadedDemand, rng: np.random.Generator) -> Ints:
        """Add an event's views, and return its videos."""
        event, weight = demand.keys.events[index], demand.event_weights[index] if demand.event_weights else 1.0
        start_s = demand.time_s(event.day)
        if event.kind in ("premiere", "live"):
            # It looks like the best title so far, as a premiere that is meant to draw a crowd does.
            new = np.full(event.videos, self.library[self.library["talent"].argmax()])
            new["upload_s"], new["budget"], new["hot_chance"] = start_s, self.library["budget"].max(), 0
            new["announced_views"] = weight * event.views / event.videos
            videos = np.arange(len(self.library), len(self.library) + event.videos)
            self.library = joined([self.library, new])
            self.stands_for = np.r_[self.stands_for, np.ones(event.videos)]
        else:
            videos = rng.choice(demand.videos, event.videos, replace=False)
            self.stands_for[videos] = 1
        added = anywhere(start_s + _delays_s(event, weight > 1, rng), rng.choice(videos, event.views), weight)
        if self.known and demand.log:  # its viewers are like the logged ones who began at the beginning
            beginners = np.flatnonzero(self.known.get("join_s", np.zeros(len(demand.log.times_s))) == 0)
            added = added._replace(rows=rng.choice(beginners if len(beginners) else 1, event.views))
        self.views.listed = merged([self.views.listed, added])
        return videos


def _delays_s(event: demand_schema.Event, is_sample: bool, rng: np.random.Generator) -> Floats:
    """From an event's start to each of its views. A sample's are spread evenly, as a large crowd's are."""
    count, length_s = event.views, event.hours * HOUR_S
    if event.kind in ("flash-crowd", "premiere") and not is_sample:
        return length_s * rng.standard_exponential(count)
    shares = (np.arange(count) + rng.random(count)) / count if is_sample else rng.random(count)
    if event.kind == "live":  # all join before it ends
        length_s, shares = 60 * event.join_minutes, -shares * math.expm1(-length_s / (60 * event.join_minutes))
    return length_s * (shares if event.kind == "promotion" else -np.log1p(-shares))


def _library_of(log: "ViewLog", models: Ints) -> Records:
    """The log's videos, and then one like each of `models`."""
    firsts_s = log.times_s[np.unique(log.video_of, return_index=True)[1]]
    library = np.zeros(len(firsts_s) + len(models), VIDEO)
    library["upload_s"][: len(firsts_s)], library["series"] = firsts_s, -1
    return library


def _drawn(
    demand: LoadedDemand, draw: tuple[int, int], uploads: np.random.Generator, views: np.random.Generator
) -> tuple[Records, ViewStream]:
    keys, fitted = demand.keys, demand.fitted
    library = draw_library(keys.videos, _genres(keys, fitted.upload_courses), demand.length_s, uploads)
    if fitted.releases is not None:
        library = joined([library[: keys.videos], _released(fitted.releases, uploads), library[keys.videos :]])
    interest = Interest(
        demand.views_per_day,
        keys.top_tenth_share,
        power_law_kernel(keys.view_branching, keys.view_delay_hours * HOUR_S, keys.view_tail),
        Background(keys.life_days * DAY_S, keys.fading, keys.daily_swing, keys.peak_hour * HOUR_S - demand.clock_s),
        fitted.release_spread,
    )
    nothing = anywhere(np.zeros(0), np.zeros(0, np.int64))
    if not fitted.outlook:
        return library, ViewStream(nothing, draw_views(library, interest, demand.length_s, views), demand.weight)
    from twin.experiment.world.forecast_views import as_forecast, forecast_views

    as_forecast(library, fitted.outlook)
    return library, ViewStream(nothing, forecast_views(library, demand, interest, draw, views), demand.weight)


def _released(titles: "pl.DataFrame", rng: np.random.Generator) -> Records:
    """The user's coming titles. Each turns out hot by its chance, and is then like any title of the top fifth."""
    from scipy.special import ndtri

    from twin.demand.releases.standing import HOT_SHARE

    library = np.zeros(len(titles), VIDEO)
    library["upload_s"], library["hot_chance"], library["series"] = titles["upload_s"], titles["hot_chance"], -1
    fate, place = 1 - rng.random((2, len(titles)))
    ranks = np.where(fate <= library["hot_chance"], 1 - HOT_SHARE * place, (1 - HOT_SHARE) * place)
    library["talent"], library["budget"] = ndtri(ranks), 1.0
    return library


def _genres(keys: demand_schema.Demand, courses: dict[str, Floats]) -> list[Genre]:
    if isinstance(keys.genres, int):
        common = (keys.upload_branching, keys.upload_delay_hours, STEADY)
        shapes = [(1 / rank, *common) for rank in range(1, keys.genres + 1)]
    else:
        shapes = [
            (genre.uploads_per_day, genre.branching, genre.delay_hours, courses.get(name, STEADY))
            for name, genre in keys.genres.items()
        ]
    scale = keys.uploads_per_day / (sum(size for size, *_ in shapes) or 1)
    return [
        Genre(scale * size, exponential_kernel(branching, hours * HOUR_S), course)
        for size, branching, hours, course in shapes
    ]

"""One replication's catalogue, and its views as plans."""

from typing import TYPE_CHECKING, Any

import numpy as np

from simulator.arrays import Floats, Ints, Records
from simulator.arrivals import ANY_EDGE, Interest, ViewStream, anywhere, draw_views, merged
from simulator.hawkes import Background, exponential_kernel, power_law_kernel
from simulator.library import VIDEO, Genre, draw_library
from simulator.units import DAY_S, HOUR_S
from twin.experiment.scenario import demand_schema
from twin.experiment.world.demand import LoadedDemand
from twin.experiment.world.logged_titles import logged_titles
from twin.experiment.world.logged_views import replayed
from twin.experiment.world.plans import EVENTS, REGIONS, UPLOADS, VIEWS, draw_plans, stream
from twin.experiment.world.setup import Setup

if TYPE_CHECKING:
    from twin.inputs.demand.view_log import ViewLog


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
            self.library, self.views = _drawn(demand, uploads, views)
        for event in demand.keys.events:
            self._add(event, demand, events)
        self.titles = (uploads.random(len(self.library)) * len(setup.catalogue.titles)).astype(np.int64)
        if demand.log and (logged := logged_titles(setup.scenario.video, setup.catalogue, demand.log)) is not None:
            self.titles[:] = logged[np.bincount(demand.log.video_of).argmax()]  # a premiere is like the most watched
            self.titles[: len(logged) + len(models)] = np.r_[logged, logged[models]]
        self.home_edges = (self.regions.random(len(self.library)) * ((cdn and cdn.edges) or 1)).astype(np.int64)
        self.regional_share = cdn.regional_share if cdn else 0.0

    def plans(self) -> Records:
        """Every view's plan, in order of their start. They are drawn an hour at a time, and can be drawn only once."""
        assert self.setup.demand
        length_s, hours = self.setup.demand.length_s, []
        for end_s in np.arange(HOUR_S, length_s + HOUR_S, HOUR_S):
            times_s, videos, edges, rows = self.views.until(min(end_s, length_s))
            known = {name: values[rows] for name, values in self.known.items()}
            known |= {"start_s": times_s, "video": videos, "title": self.titles[videos]}
            plans = draw_plans(self.setup, self.activity, self.replication, self.drawn, len(videos), known)
            plans["join_s"] *= plans["join_s"] < self.setup.catalogue.titles["duration_s"][plans["title"]]
            drawn_edges = self.edges_of(videos, self.regions.random(len(videos)), plans["edge"])
            plans["edge"] = np.where(edges != ANY_EDGE, edges, drawn_edges)
            self.drawn += len(plans)
            hours.append(plans.view(np.uint8))  # numpy would join records field by field
        return np.concatenate(hours).view(plans.dtype)

    def edges_of(self, videos: Ints, uniform: Floats, elsewhere: Ints) -> Ints:
        """Each view is at its video's home edge with the chance `regional_share`, and otherwise `elsewhere`."""
        return np.where(uniform < self.regional_share, self.home_edges[videos], elsewhere)

    def _add(self, event: demand_schema.Event, demand: LoadedDemand, rng: np.random.Generator) -> None:
        start_s, spread_s = demand.time_s(event.day), event.hours * HOUR_S
        if event.kind == "premiere":
            # It looks like the best title so far, as a premiere that is meant to draw a crowd does.
            new = np.full(event.videos, self.library[self.library["talent"].argmax()])
            new["upload_s"], new["budget"] = start_s, self.library["budget"].max()
            videos = np.arange(len(self.library), len(self.library) + event.videos)
            self.library = np.concatenate([self.library, new]).view(VIDEO)
        else:
            videos = rng.choice(demand.videos, event.videos, replace=False)
        delays = rng.random(event.views) if event.kind == "promotion" else rng.standard_exponential(event.views)
        added = anywhere(start_s + spread_s * delays, rng.choice(videos, event.views))
        if self.known and demand.log:  # its viewers are like the logged ones who began at the beginning
            beginners = np.flatnonzero(self.known.get("join_s", np.zeros(len(demand.log.times_s))) == 0)
            added = added._replace(rows=rng.choice(beginners if len(beginners) else 1, event.views))
        self.views.listed = merged([self.views.listed, added])


def _library_of(log: "ViewLog", models: Ints) -> Records:
    """The log's videos, and then one like each of `models`."""
    firsts_s = log.times_s[np.unique(log.video_of, return_index=True)[1]]
    library = np.zeros(len(firsts_s) + len(models), VIDEO)
    library["upload_s"][: len(firsts_s)], library["series"] = firsts_s, -1
    return library


def _drawn(
    demand: LoadedDemand, uploads: np.random.Generator, views: np.random.Generator
) -> tuple[Records, ViewStream]:
    keys = demand.keys
    library = draw_library(keys.videos, _genres(keys), demand.length_s, uploads)
    interest = Interest(
        demand.views_per_day,
        keys.top_tenth_share,
        power_law_kernel(keys.view_branching, keys.view_delay_hours * HOUR_S, keys.view_tail),
        Background(keys.life_days * DAY_S, keys.fading, keys.daily_swing, keys.peak_hour * HOUR_S - demand.clock_s),
    )
    nothing = anywhere(np.zeros(0), np.zeros(0, np.int64))
    return library, ViewStream(nothing, draw_views(library, interest, demand.length_s, views))


def _genres(keys: demand_schema.Demand) -> list[Genre]:
    if isinstance(keys.genres, int):
        shapes = [(1 / rank, keys.upload_branching, keys.upload_delay_hours) for rank in range(1, keys.genres + 1)]
    else:
        shapes = [(genre.uploads_per_day, genre.branching, genre.delay_hours) for genre in keys.genres.values()]
    scale = keys.uploads_per_day / (sum(size for size, _, _ in shapes) or 1)
    return [Genre(scale * size, exponential_kernel(branching, hours * HOUR_S)) for size, branching, hours in shapes]

"""As much of a drawn service's past as its caches need to be steady when scoring begins."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simulator.arrays import Floats, Ints, Records
from simulator.cdn.steadiness import NEARLY_ALL
from simulator.cdn.warming import EARLIER_VIEW, Patterns
from simulator.session import World
from simulator.units import DAY_S
from twin.experiment.world.arrivals import Arrivals
from twin.experiment.world.demand import LoadedDemand
from twin.experiment.world.earlier_views import Period, catalogue_age_s, earlier_periods
from twin.experiment.world.patterns import Sample, sample_patterns

# The past is cut short at about this many requests, or at this many times the run's own views if that is more.
MOST_REQUESTS, MOST_RUNS = 100_000_000, 10
MOST_VIEWS = 10_000_000  # for memory
SPARE_DEVIATIONS = 15  # of a Poisson count of views. They come in bursts, and differ widely in their bytes.


class Past(NamedTuple):
    views: Records  # EARLIER_VIEW, in order, at negative times
    patterns: Patterns
    # [cache]: it has room for the catalogue, and has had all of its earlier views that matter. It need not fill.
    holds_catalogue: NDArray[np.bool_]


def draw_past(
    arrivals: Arrivals, world: World, edges: int, share: float, capacities_bytes: Floats, turnovers: float
) -> Past:
    """Draw the views before the run, of a provider with this `share` of them.

    With the simulated warm-up, each cache gets `turnovers` times the views that fill it. `capacities_bytes` are those
    of the edges, and then the shield's if there is one.
    """
    setup, demand = arrivals.setup, arrivals.setup.demand
    assert demand
    shapes = setup.catalogue.shapes[arrivals.titles[: demand.videos]]
    periods = earlier_periods(arrivals, edges, share)
    capacities_bytes = capacities_bytes / demand.weight
    start_s, drawn = next(periods)
    sample = sample_patterns(arrivals, world, shapes, drawn.heirs)
    most_views = min(max(MOST_REQUESTS / sample.requests_per_view, MOST_RUNS * setup.sessions), MOST_VIEWS)
    catalogue_bytes = sample.distinct_bytes(shapes, np.full(len(shapes), np.inf)).sum()
    is_roomy = capacities_bytes >= catalogue_bytes
    filling_bytes = np.where(is_roomy, NEARLY_ALL * catalogue_bytes, capacities_bytes)

    wanted = np.full(len(capacities_bytes), math.inf)  # views, for each cache
    counts, fills = [0], [np.zeros(len(wanted))]
    while True:
        if np.isinf(wanted).any():
            counts.append(len(drawn.videos))
            fills.append(_asked_bytes(drawn, shapes, sample, edges)[: len(wanted)] / filling_bytes)
            to_fill = np.array([np.interp(1, own, counts, right=math.inf) for own in np.transpose(fills)])
            aim = turnovers * to_fill + SPARE_DEVIATIONS * np.sqrt(edges * to_fill)
            wanted = np.minimum(wanted, aim - share * _warmup_views(demand))
        if start_s <= -catalogue_age_s(arrivals):
            wanted[is_roomy] = np.minimum(wanted[is_roomy], np.count_nonzero(drawn.videos == drawn.heirs))
        if len(drawn.videos) >= min(wanted.max(), most_views / 2) or not (following := next(periods, None)):
            break
        start_s, drawn = following[0], Period._make(map(np.concatenate, zip(drawn, following[1], strict=True)))

    rows = np.arange(math.ceil(np.clip(wanted.max(), 0, len(drawn.videos))))[::-1]
    if is_roomy.all():  # forerunners would be all that made such caches evict
        rows = rows[drawn.videos[rows] == drawn.heirs[rows]]
    views, heirs = np.zeros(len(rows), EARLIER_VIEW), drawn.heirs[rows]
    views["time_s"], views["video"], views["edge"] = drawn.times_s[rows], drawn.videos[rows], drawn.edges[rows]
    views["title"], views["pattern"] = arrivals.titles[heirs], sample.pick(shapes[heirs], drawn.luck[rows])
    views["videos"] = np.where(drawn.videos[rows] == heirs, arrivals.stands_for[heirs], demand.weight)
    return Past(views, sample.patterns, is_roomy & (wanted <= len(drawn.videos)))


def _asked_bytes(views: Period, shapes: Ints, sample: Sample, edges: int) -> Floats:
    """The distinct bytes that these views are expected to request at each edge, and then at all together."""

    def by_cache(caches: Ints, count: int) -> Floats:
        _, first, repeats = np.unique(views.videos * count + caches, return_index=True, return_counts=True)
        sizes = sample.distinct_bytes(shapes[views.heirs[first]], repeats.astype(float))
        return np.bincount(caches[first], sizes, count).astype(float)

    at_edges = by_cache(views.edges, edges)
    # With regional tastes an edge may have next to no views. It takes the busiest one's fill, or nothing would do.
    is_idle = np.bincount(views.edges, minlength=edges) < (1 - NEARLY_ALL) * len(views.edges) / edges
    return np.append(np.where(is_idle, at_edges.max(), at_edges), by_cache(np.zeros_like(views.edges), 1))


def _warmup_views(demand: LoadedDemand) -> float:
    """The views expected in the simulated warm-up, if any part of a day falls in the quiet hours."""
    days, part = divmod(demand.warmup_s / DAY_S, 1)
    return demand.views_per_day * (days + part * (1 - demand.keys.daily_swing * (1 - part)))

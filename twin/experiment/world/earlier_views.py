"""The views that a drawn service had before the clock starts.

The recent past is the starting catalogue's own, back to when half of it had been uploaded. Further back that would
dwindle to nothing, so there the older half is a back catalogue that has all the views, at unchanging rates. For caches
that remember longer still, it had forerunners: generations of videos like it, numbered after the run's own.
"""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from simulator.arrays import Floats, Ints
from simulator.cdn.routing import nearest_edge
from simulator.hawkes import LONGEST_MEMORY_S, Hawkes
from simulator.units import DAY_S
from twin.experiment.world.arrivals import Arrivals
from twin.experiment.world.plans import pick, stream
from twin.experiment.world.providers import region_shares

FIRST_STREAM = 100  # of random numbers, for the latest period; each earlier one has the next
FIRST_PERIOD_VIEWS = 1000
RECENT, GENERATION = 0.5, 1.0  # lengths, in ages of the oldest video
MOST_GENERATIONS, MOST_VIDEOS = 10_000, 10_000_000  # for memory


class Period(NamedTuple):
    """The views of a stretch of the past, the latest first."""

    times_s: Floats
    videos: Ints
    heirs: Ints  # the video itself; or for a forerunner, the one of the starting catalogue that it is like
    edges: Ints
    luck: Floats  # uniform; it picks what the view requests


def catalogue_age_s(arrivals: Arrivals) -> float:
    """How far back the past is that of the starting catalogue, and not of its forerunners."""
    return float(-arrivals.library["upload_s"][0]) * (RECENT + GENERATION)


def earlier_periods(arrivals: Arrivals, edges: int, share: float) -> Iterator[tuple[float, Period]]:
    """Backwards from time 0, each about as long as all the later ones together, and with the time at which it begins.

    Each has random numbers of its own, so variants share their past however much of it they need. They are the
    views of a provider with this many edges, and this share of the viewers.
    """
    setup, process = arrivals.setup, arrivals.views.drawn
    assert setup.demand and process
    keys, background = setup.demand.keys, process.background
    rates, born_s = process.first_rates[: keys.videos], process.processes["born_s"][: keys.videos]
    rates, regions = share * rates, region_shares(setup.scenario.cdn, setup.demand)
    recent_s, generation_s = RECENT * born_s[0], -GENERATION * born_s[0]
    earliest_s = recent_s - generation_s * max(min(MOST_GENERATIONS, MOST_VIDEOS // len(arrivals.library)), 1)
    aged = rates * (1 - born_s / background.life_s) ** -background.fading
    older = aged[born_s < recent_s]  # the library is in order of upload, so these keep their numbers

    start_s, end_s = -DAY_S * max(FIRST_PERIOD_VIEWS, keys.videos) / (share * setup.demand.views_per_day), 0.0
    for purpose in count(FIRST_STREAM):
        is_recent = end_s > recent_s
        start_s = max(start_s, recent_s if is_recent else earliest_s)
        rng = stream(setup.scenario.seed, arrivals.replication, purpose)
        daily = background._replace(peak_s=background.peak_s - start_s)
        if is_recent:
            earlier = Hawkes(rates, born_s - start_s, process.kernel, daily, rng)
        else:
            long_ago_s, unfading = np.full(len(older), -LONGEST_MEMORY_S), daily._replace(fading=0.0)
            earlier = Hawkes(older * aged.sum() / older.sum(), long_ago_s, process.kernel, unfading, rng)
        since_s, heirs = earlier.sample(end_s - start_s)
        since_s, heirs = since_s[::-1], heirs[::-1]
        generation = (np.maximum(recent_s - start_s - since_s, 0) // generation_s).astype(np.int64)
        region, anywhere, luck = rng.random((3, len(heirs)))
        at = arrivals.edges_of(heirs, region, pick(regions, anywhere))
        at = nearest_edge(at, 1e6 * anywhere % 1, len(regions), edges).astype(np.int64)
        yield start_s, Period(start_s + since_s, generation * len(arrivals.library) + heirs, heirs, at, luck)
        if start_s == earliest_s:
            return
        start_s, end_s = 2 * start_s, start_s

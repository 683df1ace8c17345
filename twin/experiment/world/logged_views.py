"""The views of a `demand.log`, as many times over as `demand.scale` asks, and what the log says of each."""

import math
from typing import Any, NamedTuple

import numpy as np

from simulator.arrays import Ints
from simulator.arrivals import ANY_EDGE, Views
from twin.experiment.world.setup import Setup
from twin.section import KeyedError

NEIGHBOURS = 40  # an added view falls within this many of its title's views of the one that it is modelled on
SOONEST_S = 0.001  # a viewer who watched nothing leaves at the first frame


class Replayed(NamedTuple):
    views: Views  # their `rows` index the arrays in `known`
    known: dict[str, Any]  # fields of their plans
    models: Ints  # for each video that is not in the log, the logged one that it is like


def known_fields(setup: Setup) -> dict[str, Any]:
    """The fields of the plans that the log settles. Its networks and devices count only if the scenario has them."""
    assert setup.demand and setup.demand.log
    details, known = setup.demand.log.details, {}
    devices = {name: index for index, name in enumerate(setup.scenario.viewers.devices)}
    for name, numbers in {"network": setup.networks.sessions, "device": devices}.items():
        if name in details and numbers.keys() >= set(details[name].unique()):
            known[name] = details[name].replace_strict(numbers).to_numpy()
    if "network" in known:
        known["offset_s"] = np.zeros(len(details))
    if "start_position_s" in details:
        known["join_s"] = np.nan_to_num(details["start_position_s"].to_numpy())
    if setup.viewer_model.replays:
        if "watched_s" not in details or details["watched_s"].is_nan().any():
            raise KeyedError("viewers.model", "`logged` needs a `watched_s` for each view. Choose another model.")
        known["watch_s"] = details["watched_s"].to_numpy().clip(SOONEST_S)
    return known


def replayed(setup: Setup, rng: np.random.Generator) -> Replayed:
    """Below a scale of 1, a sample of the views. Above it, all of them and more like them.

    An added view is no copy, which would always hit. It has another time, and another viewer's network. The titles
    that were watched once stand for those that were not watched at all (Good and Turing), so theirs go to new ones.
    """
    assert setup.demand and setup.demand.log
    log = setup.demand.log
    count, scale, known = len(log.times_s), setup.demand.keys.scale, known_fields(setup)
    sites, rows = np.full(count, ANY_EDGE) if log.site_of is None else log.site_of, np.arange(count)
    if scale <= 1:
        kept = rows[rng.random(count) < scale]
        return Replayed(Views(log.times_s, log.video_of, sites, rows, np.ones(count)).part(kept), known, rows[:0])

    added = np.resize(rng.permutation(count), math.ceil((scale - 1) * count))
    by_title, views_of = np.argsort(log.video_of, kind="stable"), np.bincount(log.video_of)
    place, videos = by_title.argsort()[added], log.video_of[added]
    first, stop = (views_of.cumsum() - views_of)[videos], views_of.cumsum()[videos]
    low, high = np.maximum(place - NEIGHBOURS, first), np.minimum(place + NEIGHBOURS, stop - 1)
    # Places in the log stand for times, which keeps the daily cycle. A title's first view is not the earliest possible.
    step = np.where(high > low, (by_title[high] - by_title[low]) / np.maximum(high - low, 1), count)
    opens, closes = (by_title[low] - step).clip(0), (by_title[high] + step).clip(None, count - 1)
    # The views that are modelled on one are kept apart from it and from each other, or they would share its objects.
    turn = (1 + np.arange(len(added)) // count + rng.uniform(-0.5, 0.5, len(added))) / math.ceil(scale)
    when = opens + (added - opens + turn * (closes - opens)) % (closes - opens).clip(1)
    # Those on poor networks leave sooner, so the network is that of a viewer who watched about as long.
    by_site = np.lexsort([known.get("watch_s", rows), sites])
    first, stop = (np.searchsorted(sites[by_site], sites[added], side) for side in ("left", "right"))
    place = by_site.argsort()[added]
    neighbour = by_site[rng.integers(np.maximum(place - NEIGHBOURS, first), np.minimum(place + NEIGHBOURS + 1, stop))]

    once = np.flatnonzero(views_of == 1)
    videos = np.where(views_of[videos] == 1, len(views_of) + np.searchsorted(once, videos), videos)
    times_s = np.r_[log.times_s, np.interp(when, rows, log.times_s)]
    views = Views(
        times_s, np.r_[log.video_of, videos], np.r_[sites, sites[added]], np.arange(len(times_s)), np.ones(len(times_s))
    )
    known = {
        name: np.r_[values, values[neighbour if name in ("network", "device") else added]]
        for name, values in known.items()
    }
    return Replayed(views.part(np.argsort(times_s, kind="stable")), known, once)

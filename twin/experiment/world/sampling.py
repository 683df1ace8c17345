"""A sample of a service's views, where there are too many to play. Each simulated view then stands for several.

A catalogue is drawn as a scale model: fewer videos, each as popular as before, and each standing for several in the
caches and on the links. A crowd keeps its titles and has fewer viewers, since all but the first at an edge hit.
"""

from dataclasses import replace

from simulator.units import HOUR_S
from twin.experiment.scenario.demand_schema import Event
from twin.experiment.scenario.schema import Scenario
from twin.experiment.world.demand import LoadedDemand
from twin.experiment.world.reference import Reference
from twin.experiment.world.viewers import MODELS

MOST_HOURS, MOST_LIVE_HOURS = 100_000, 5000  # of video, in the simulated views of the catalogue or of an event
QUITTERS_A_STAYER = 3  # viewers who may leave play about a third as much
FEWEST_VIEWS, FEWEST_A_TITLE, FEWEST_AN_EDGE = 2000, 1000, 500  # of a sample; the last for edges that are not alike
FEWEST_VIDEOS, FEWEST_CACHED = 1000, 10  # in a scale model; and in its smallest cache, as whole titles
OVERSIZE = 2  # times the sample that was wanted, from which a run says why it plays everything
SPARE_ROOM = 2  # times a crowd's titles, in the smallest cache, for them to stay there


def sampled(scenario: Scenario, demand: LoadedDemand, reference: Reference, kinds_of_edge: int) -> LoadedDemand:
    """The demand that is simulated."""
    keys, fewest = demand.keys, max(FEWEST_VIEWS, FEWEST_AN_EDGE * kinds_of_edge)
    on_demand = keys.sample or max(MOST_HOURS * HOUR_S / reference.duration_s, fewest)
    live_hours = MOST_LIVE_HOURS * (QUITTERS_A_STAYER if MODELS[scenario.viewers.model or ""].quits else 1)

    def thinned(event: Event) -> Event:
        most = keys.sample or max(live_hours / event.hours, fewest) if event.kind == "live" else on_demand
        stays_cached = event.kind == "live" or SPARE_ROOM * event.videos <= reference.cached_titles
        views = min(event.views, round(max(most, FEWEST_A_TITLE * event.videos))) if stays_cached else event.views
        return event.model_copy(update={"views": views})

    is_listed = demand.log or (scenario.cdn and keys.releases_model)  # no such title can stand for others
    weight = 1.0 if is_listed else max(demand.catalogue_views / on_demand, 1.0)
    videos, changes, fitted = keys.videos, {}, demand.fitted
    if scenario.cdn and weight > 1:
        crowded = max((event.videos for event in keys.events), default=1)
        least = max(FEWEST_VIDEOS, crowded, FEWEST_CACHED * keys.videos / reference.cached_titles)
        videos = min(round(max(keys.videos / weight, least)), keys.videos)
        weight = keys.videos / videos
        changes = {"videos": videos, "uploads_per_day": keys.uploads_per_day / weight}
        fitted = replace(fitted, outlook=fitted.outlook and fitted.outlook.pooled(videos))
    if scenario.cdn and weight == 1 and not demand.log and demand.catalogue_views > OVERSIZE * on_demand:
        why = "lists its coming titles" if is_listed else "has too few videos for a scale model of it"
        note = f"All {demand.catalogue_views:,} views are played and not a sample, as the catalogue {why}."
        demand = replace(demand, notes=[*demand.notes, note])
    events = list(map(thinned, keys.events))
    if weight == 1 and events == keys.events:
        return demand
    return replace(
        demand,
        keys=keys.model_copy(update=changes | {"scale": keys.scale / weight, "events": events}),
        fitted=fitted,
        weight=weight,
        event_weights=tuple(real.views / own.views for real, own in zip(keys.events, events, strict=True)),
    )

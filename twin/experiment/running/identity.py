"""Digests that say when two variants must give the same results, and when they met the same sessions."""

import functools
import hashlib
import json
import weakref
from collections.abc import Callable
from importlib.metadata import version
from typing import Any, TypeVar

import numpy as np

from twin.experiment.judging.statistics import BATCH, FITTED, REPLICATION
from twin.experiment.world.audience import Audience
from twin.experiment.world.catalogue import Catalogue
from twin.experiment.world.demand import LoadedDemand
from twin.experiment.world.networks import Networks
from twin.experiment.world.setup import Setup
from twin.version import __version__, source_digest

LIBRARIES = ("numpy", "numba", "scipy", "polars", "simpy")
ONLY_JUDGING = {"sweep", "compare", "expect", "tune", "currency"}
Input = TypeVar("Input")


@functools.cache
def versions() -> dict[str, str]:
    return {"streamtwin": __version__, "source": source_digest(), **{name: version(name) for name in LIBRARIES}}


def digest(*parts: Any) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        is_array = isinstance(part, np.ndarray | np.record)
        hasher.update(
            np.ascontiguousarray(part).view(np.uint8).data if is_array else json.dumps(part, default=str).encode()
        )
    return hasher.hexdigest()[:20]


def variant_key(setup: Setup, audience: Audience) -> str:
    """Inputs are known by what was read from them."""
    return digest(
        versions(),
        setup.scenario.model_dump_json(exclude=ONLY_JUDGING),
        [(each.scenario.player, each.scenario.live) for each in setup.devices],
        [code.identity for code in setup.users_code],
        [digest(rule.weights.values) for rule in setup.rules if rule.weights],
        _trace_choice(setup.networks),
        _trace_rates(setup.networks),
        _catalogue(setup.catalogue),
        setup.reference.title_bytes if setup.scenario.cdn else None,
        setup.demand and _views(setup.demand),
        _audience(audience),
    )


def draws(setup: Setup, audience: Audience) -> dict[str, str]:
    """A name for the draw behind each way in which a variant's sessions cluster."""
    scenario, traces = setup.scenario, _trace_choice(setup.networks)
    sessions = digest(scenario.seed, scenario.sessions == "each-trace", scenario.demand, traces)
    found = {BATCH: sessions, "trace": traces}
    if setup.viewer_model.measures_engagement:
        found["viewer"] = _audience(audience) if audience.paths else str(scenario.viewers.population.seed)
    if scenario.cdn:
        found[REPLICATION] = sessions
    if audience.twins:
        found |= dict.fromkeys(FITTED, _audience(audience))
    return found


def _once(digest_of: Callable[[Input], str]) -> Callable[[Input], str]:
    """Variants share their inputs, so each is digested once. They hold arrays, so they are known by address."""
    digests: dict[int, str] = {}

    def remembered(loaded: Input) -> str:
        if id(loaded) not in digests:
            digests[id(loaded)] = digest_of(loaded)
            weakref.finalize(loaded, digests.pop, id(loaded))
        return digests[id(loaded)]

    return remembered


@_once
def _trace_choice(networks: Networks) -> str:
    return digest(networks.names, networks.weights)


@_once
def _trace_rates(networks: Networks) -> str:
    return digest(networks.rows)


@_once
def _catalogue(catalogue: Catalogue) -> str:
    return digest(catalogue.titles, catalogue.table, catalogue.ladders, catalogue.videos)


@_once
def _views(demand: LoadedDemand) -> str:
    log, fitted = demand.log, demand.fitted
    if not log:
        outlook = vars(fitted.outlook).values() if fitted.outlook else ()
        releases = fitted.releases is None or (fitted.releases.rows(), fitted.release_spread)
        return digest(*outlook, *fitted.upload_courses.values(), releases)
    details = log.details.write_csv() if log.details.width else None
    return digest(log.times_s, log.video_of, log.site_of, log.durations_s, log.videos.to_list(), details)


@_once
def _audience(audience: Audience) -> str:
    saved = [np.frombuffer(path.read_bytes(), np.uint8) for path in audience.paths]
    return digest(audience.behaviour.curves, audience.sensitivities, *saved)

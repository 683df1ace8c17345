"""Digests that say when two variants must give the same results, and when they met the same sessions."""

import functools
import hashlib
import json
from importlib.metadata import version
from typing import Any

import numpy as np

from twin.experiment.judging.statistics import BATCH, MODEL, REPLICATION
from twin.experiment.world.audience import Audience
from twin.experiment.world.setup import Setup
from twin.user_constants import constants_of
from twin.version import __version__, source_digest

LIBRARIES = ("numpy", "numba", "scipy", "polars", "simpy")
ONLY_JUDGING = {"sweep", "compare", "expect", "tune"}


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


class Identities:
    """Inputs are known by what was read from them. Variants share them, so each is digested once."""

    def __init__(self) -> None:
        self._digests: dict[int, str] = {}
        self._constants = functools.cache(constants_of)

    def key(self, setup: Setup, audience: Audience) -> str:
        codes = [(plugin.code, self._constants(plugin.code)) for plugin in setup.users_plugins if plugin.code]
        log = setup.demand and setup.demand.log
        return digest(
            versions(),
            setup.scenario.model_dump_json(exclude=ONLY_JUDGING),
            [(code.text, code.neighbours, constants) for code, constants in codes],
            self._networks(setup),
            self._once(setup.networks.rows, setup.networks.rows),
            [
                self._once(each, each.titles, each.table, each.title_bytes)
                for each in (setup.catalogue, setup.reference)
            ],
            log and self._once(log, log.times_s, log.video_of, log.site_of, log.videos.to_list()),
            self._audience(audience),
        )

    def draws(self, setup: Setup, audience: Audience) -> dict[str, str]:
        scenario, networks = setup.scenario, self._networks(setup)
        sessions = digest(scenario.seed, scenario.sessions == "each-trace", scenario.demand, networks)
        draws = {BATCH: sessions, "trace": networks}
        if scenario.viewers.model != "none":
            draws["viewer"] = self._audience(audience) if audience.paths else str(scenario.viewers.population.seed)
        if scenario.cdn:
            draws[REPLICATION] = sessions
        if audience.twins:
            draws[MODEL] = self._audience(audience)
        return draws

    def _networks(self, setup: Setup) -> str:
        return self._once(setup.networks, setup.networks.names, setup.networks.weights)

    def _audience(self, audience: Audience) -> str:
        if id(audience) not in self._digests:
            saved = [np.frombuffer(path.read_bytes(), np.uint8) for path in audience.paths]
            self._digests[id(audience)] = digest(audience.behaviour.watching, audience.sensitivities, *saved)
        return self._digests[id(audience)]

    def _once(self, owner: Any, *parts: Any) -> str:
        if id(owner) not in self._digests:
            self._digests[id(owner)] = digest(*parts)
        return self._digests[id(owner)]

"""The `viewers` block: who decides when to quit."""

import hashlib
import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from simulator.arrays import Record, Records, new_record
from simulator.jit import cache_folder
from simulator.viewer import BEHAVIOUR, SENSITIVITY
from twin.engagement.model import Twins, load_twins
from twin.engagement.population import Population
from twin.experiment.schema import Viewers
from twin.folders import staged
from twin.section import blame
from twin.version import source_digest

log = logging.getLogger("twin")


@dataclass(frozen=True)
class Audience:
    behaviour: Record
    sensitivities: Records
    basis: str  # what a result says that it rests on
    paths: tuple[Path, ...] = ()


def load_audience(viewers: Viewers, folder: Path) -> Audience:
    population = viewers.population
    if viewers.model == "none":
        return Audience(
            new_record(BEHAVIOUR), np.zeros(viewers.count, SENSITIVITY), "none: everyone watches to the end"
        )
    if viewers.model == "population":
        basis = "synthetic: the built-in population, a demonstration"
        return Audience(population.behaviour(), population.sensitivities(viewers.count), basis)
    if viewers.twins:
        path = folder / Path(viewers.twins).expanduser()
        with blame("viewers", "twins"):
            twins = load_twins(path)
        return Audience(
            twins.behaviour, twins.sensitivities, f"twins from {viewers.twins}", tuple(sorted(path.iterdir()))
        )
    twins = _population_twins(population, viewers.count)
    basis = "synthetic: twins fitted to the built-in population, a demonstration"
    return Audience(twins.behaviour, twins.sensitivities, basis)


def _population_twins(population: Population, count: int) -> Twins:
    """Fitted once, and kept beside the compiled code."""
    digest = hashlib.sha256(f"{source_digest()} {count} {population.model_dump_json()}".encode()).hexdigest()
    folder = cache_folder() / f"twins-{digest[:16]}"
    if folder.is_dir():
        return load_twins(folder)

    from twin.engagement.fit import fit_twins
    from twin.experiment.trial import log_population

    log.info("Fitting twins to %s synthetic viewers; later runs reuse them.", f"{count:,}")
    twins = fit_twins(log_population(population, count), count)
    with suppress(OSError), staged(folder) as scratch:  # another run may have got there first
        twins.save(scratch)
        scratch.rename(folder)
    return twins

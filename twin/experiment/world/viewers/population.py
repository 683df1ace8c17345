"""The built-in synthetic population itself."""

from pathlib import Path

from simulator.arrays import Floats, Records
from twin.experiment.scenario.viewers_schema import Viewers
from twin.experiment.world.audience import Audience
from twin.experiment.world.networks import Networks
from twin.experiment.world.viewers.model import ViewerModel, built_in

USUAL_KBPS = 3000.0


def load(viewers: Viewers, folder: Path) -> Audience:
    population = viewers.population
    sensitivities = population.sensitivities(viewers.count)
    return Audience(population.behaviour(), sensitivities, built_in(viewers), preset=population.preset)


def plan(plans: Records, draws: Floats, viewers: Viewers, networks: Networks) -> None:
    plans["patience"] *= (networks.mean_kbps[plans["network"]] / USUAL_KBPS) ** viewers.population.network_bias


MODEL = ViewerModel(load, plan=plan)

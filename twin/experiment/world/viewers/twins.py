"""Twins: a hazard fitted to a log. Its modules are imported late, since checking a scenario needs none of them."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from simulator.arrays import Floats, Records
from twin.experiment.scenario.viewers_schema import Viewers
from twin.experiment.world.audience import Audience
from twin.experiment.world.networks import Networks
from twin.experiment.world.viewers.model import ViewerModel, built_in, saved_paths

if TYPE_CHECKING:
    from twin.inputs.logs.log import PlayerLog
    from twin.saved.files import Files


def load(viewers: Viewers, folder: Path) -> Audience:
    from twin.engagement.model import load_twins

    twins = load_twins(folder)
    basis, preset = f"twins fitted to {built_in(viewers)}", viewers.population.preset
    if viewers.twins:
        source = ", fitted to a synthetic log" if twins.about["synthetic"] else ""
        basis, preset = f"twins from {folder.resolve().name}{source}", None
    return Audience(twins.behaviour, twins.sensitivities, basis, saved_paths(viewers, folder), twins, preset=preset)


def fit(log: PlayerLog) -> Files:
    from twin.engagement.fit import fit_twins

    return fit_twins(log).files()


def plan(plans: Records, draws: Floats, viewers: Viewers, networks: Networks) -> None:
    levels = np.log(networks.mean_kbps)
    plans["network_level"] = (levels - networks.weights @ levels)[plans["network"]]
    plans["whim"] = np.log(draws / (1 - draws) + 1e-300) * (np.sqrt(3) / np.pi)  # logistic


MODEL = ViewerModel(load, fit, plan, timelines="sample")

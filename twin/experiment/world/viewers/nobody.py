"""No viewer model: everyone watches to the end."""

from pathlib import Path

import numpy as np

from simulator.arrays import new_record
from simulator.viewer import BEHAVIOUR, SENSITIVITY
from twin.experiment.scenario.viewers_schema import Viewers
from twin.experiment.world.audience import Audience
from twin.experiment.world.viewers.model import ViewerModel


def load(viewers: Viewers, folder: Path) -> Audience:
    return Audience(new_record(BEHAVIOUR), np.zeros(viewers.count, SENSITIVITY), "none, so everyone watches to the end")


MODEL = ViewerModel(load, measures_engagement=False, quits=False)

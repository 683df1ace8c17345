"""Logged viewers: each watches for as long as `demand.log` says, whatever happens."""

from dataclasses import replace
from pathlib import Path

from twin.experiment.scenario.viewers_schema import Viewers
from twin.experiment.world.audience import Audience
from twin.experiment.world.viewers import nobody
from twin.experiment.world.viewers.model import ViewerModel


def load(viewers: Viewers, folder: Path) -> Audience:
    return replace(nobody.load(viewers, folder), basis="as logged, so none leaves sooner or later for any change")


MODEL = ViewerModel(load, measures_engagement=False, replays=True)

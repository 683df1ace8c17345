"""DIGITWISE: nobody quits, and the paper's model scores each whole playback. Its modules are imported late."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from simulator.arrays import Floats, new_record
from simulator.viewer import BEHAVIOUR, SENSITIVITY
from twin.experiment.scenario.viewers_schema import Viewers
from twin.experiment.world.audience import Audience
from twin.experiment.world.viewers.model import ViewerModel, built_in, saved_paths

if TYPE_CHECKING:
    from twin.engagement.digitwise import Digitwise
    from twin.inputs.logs.log import Batch, PlayerLog
    from twin.saved.files import Files


def load(viewers: Viewers, folder: Path) -> Audience:
    from twin.engagement.digitwise import load_digitwise

    model = load_digitwise(folder)
    return Audience(
        new_record(BEHAVIOUR),
        np.zeros(len(model.sensitivities), SENSITIVITY),
        f"DIGITWISE fitted to {viewers.twins or built_in(viewers)}",
        saved_paths(viewers, folder),
        watch_shares=partial(_watch_shares, model),
        preset=None if viewers.twins else viewers.population.preset,
    )


def _watch_shares(model: Digitwise, batch: Batch) -> Floats:
    import polars as pl

    names = model.sensitivities["viewer"].gather(batch.views["viewer"].cast(pl.Int64))
    return model.predict(batch._replace(views=batch.views.with_columns(viewer=names, video=pl.lit(None, pl.String))))


def fit(log: PlayerLog) -> Files:
    from twin.engagement.digitwise import Options, fit_digitwise

    # With any selection, only playing time and length survive, and every playback gets one score.
    return fit_digitwise(next(log.batches()), options=Options(threshold=0)).files()


MODEL = ViewerModel(
    load,
    fit,
    quits=False,
    timelines="all",
    caveat="digitwise scores playbacks that ran to the end, which inflates its level. It is for comparison.",
)

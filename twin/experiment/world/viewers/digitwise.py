"""DIGITWISE: nobody quits, and the paper's model scores each playback's first seconds. It is imported late."""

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

FIRST_S = 60.0  # one of the paper's horizons: long enough to show stalls, and short beside most videos


def load(viewers: Viewers, folder: Path) -> Audience:
    from twin.engagement.digitwise import load_digitwise

    model = load_digitwise(folder)
    first_s = model.options.first_s
    seen = f"the first {first_s:g} s" if first_s else "whole playbacks, which all look finished,"
    return Audience(
        new_record(BEHAVIOUR),
        np.zeros(len(model.sensitivities), SENSITIVITY),
        f"DIGITWISE on {seen} fitted to {viewers.twins or built_in(viewers)}",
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

    # Selection would keep little but the video's length, and the paper's filter would hide those whom a bad start
    # drives away. Of its two architectures, only the network finds the picture's slight effect in so short a log.
    options = Options(FIRST_S, threshold=0, architecture="mlp", search=False, min_watched_s=0, benchmark=False)
    return fit_digitwise(next(log.batches()), options=options).files()


MODEL = ViewerModel(
    load,
    fit,
    quits=False,
    timelines="all",
    caveat="digitwise sees nothing after its horizon, and scores too high. It is for comparison.",
)

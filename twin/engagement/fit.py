"""From logs to twins."""

import numpy as np
import polars as pl

from simulator.viewer import new_behaviour
from twin.engagement.model import Twins
from twin.engagement.personal import block_scores, fit_departures, sensitivities
from twin.engagement.slices import Logs, slice_logs
from twin.engagement.unified import fit_unified
from twin.inputs.logs.log import PlayerLog

RECENT_STALL_S, PAST_STALL_S, SWITCHING_S = 12.0, 120.0, 20.0


def fit_twins(log: PlayerLog, viewers: int) -> Twins:
    (batch,) = log.batches()
    assert batch.events is not None
    views = batch.views.select(pl.col("viewer").cast(int), "duration_s", quit=pl.col("ending") == "quit")
    stretches = batch.events.select(
        pl.col("state").to_physical(), "duration_s", pl.col("kbps").fill_null(0), session="view"
    )
    logs = Logs(views.to_numpy(structured=True), stretches.to_numpy(structured=True))
    behaviour = new_behaviour(RECENT_STALL_S, PAST_STALL_S, SWITCHING_S)
    slices = slice_logs(logs, behaviour, np.random.default_rng(0))
    slices = slices[np.argsort(slices["viewer"], kind="stable")]
    # Impatient viewers leave first, which flattens every effect. So the unified model is fitted
    # again once each viewer's departure from it is roughly known.
    fit_unified(slices, np.zeros(len(slices)), behaviour)
    rough = fit_departures(slices, behaviour, viewers, boost=False)
    offset = np.einsum("st,st->s", block_scores(slices, behaviour)[1], rough[slices["viewer"]])
    boosters = fit_unified(slices, offset, behaviour)
    own = sensitivities(fit_departures(slices, behaviour, viewers, boost=True))
    return Twins(behaviour, own, {name: bytes(model.save_raw()) for name, model in boosters.items()})

"""The steps of the pipeline, in order. Everything here sees training views only."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from twin.engagement.digitwise.features import learn_features
from twin.engagement.digitwise.model import Digitwise
from twin.engagement.digitwise.options import Options, Progress
from twin.engagement.digitwise.predictors import PREDICTORS, Predictor
from twin.engagement.digitwise.search import fit_regressor
from twin.engagement.digitwise.selection import score_features, select_features
from twin.engagement.digitwise.sensitivities import fit_sensitivities, with_sensitivities
from twin.engagement.digitwise.users import Training, select_training
from twin.inputs.logs.log import Batch

DEFAULTS = Options()


def fit_digitwise(
    batch: Batch, features: Sequence[str] = (), options: Options = DEFAULTS, progress: Progress | None = None
) -> Digitwise:
    return fit_selected(batch, select_training(batch.views, options), features, options, progress)


def fit_selected(
    batch: Batch, training: Training, named: Sequence[str], options: Options, progress: Progress | None
) -> Digitwise:
    views, watch_share = training.views, training.views["watch_share"].to_numpy()
    times_s: dict[str, float] = {}

    @contextmanager
    def stage(name: str) -> Iterator[None]:
        start_s = time.perf_counter()
        yield
        times_s[name] = time.perf_counter() - start_s

    def fit_for_all(rows: NDArray[np.float64]) -> Predictor:
        return PREDICTORS[options.architecture].of(fit_regressor(rows, watch_share, "unified", options))

    with stage("features"):
        features = learn_features(batch, views, named, options.first_s)
        table = features.table(Batch(views, batch.events))
    with stage("selection"):
        scores = score_features(table, watch_share, options.seed)
        table = table[select_features(scores, options.threshold)]
    with stage("sensitivities"):
        sensitivities, times_s["viewer_search"] = fit_sensitivities(views, table, options, progress)
    with stage("unified"):
        unified = fit_for_all(with_sensitivities(table, views["viewer"], sensitivities))
    with stage("benchmark"):
        benchmark = fit_for_all(table.to_numpy()) if options.benchmark else None
    return Digitwise(options, features, scores, sensitivities, unified, benchmark, training.dropped, times_s)

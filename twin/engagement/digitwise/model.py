"""A fitted pipeline: predicting, saving and loading."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from simulator.errors import TwinError
from twin.engagement.digitwise.features import Features
from twin.engagement.digitwise.options import Options
from twin.engagement.digitwise.predictors import PREDICTORS, Predictor
from twin.engagement.digitwise.sensitivities import with_sensitivities
from twin.inputs.logs.log import Batch
from twin.saved.folders import add_to_model
from twin.saved.opening import opening

ABOUT, SENSITIVITIES = "digitwise.json", "digitwise-sensitivities.parquet"
UNIFIED, BENCHMARK = "digitwise-unified", "digitwise-benchmark"
PLAIN_FIELDS = ("scores", "dropped", "fit_times_s")


@dataclass(frozen=True)
class Digitwise:
    options: Options
    features: Features
    scores: dict[str, float]  # of every feature, selected or not
    sensitivities: pl.DataFrame  # `viewer`, then the selected features, best first
    unified: Predictor
    benchmark: Predictor | None
    dropped: dict[str, int]  # training views, by rule
    fit_times_s: dict[str, float]  # by stage on the wall clock; `viewer_search` is the mean CPU time for one viewer

    @property
    def selected(self) -> list[str]:
        return self.sensitivities.columns[1:]

    def predict(self, batch: Batch, *, sensitivities: bool = True) -> NDArray[np.float64]:
        """The watch share of every view. Without sensitivities, the benchmark model answers."""
        predictor = self.unified if sensitivities else self.benchmark
        if predictor is None:
            raise TwinError("This digitwise model has no benchmark without sensitivities. Fit it with benchmark=True.")
        if batch.views.is_empty():
            return np.empty(0)
        table = self.features.table(batch)[self.selected]
        rows = (
            with_sensitivities(table, batch.views["viewer"], self.sensitivities) if sensitivities else table.to_numpy()
        )
        return predictor.predict(rows).clip(0, 1)

    def files(self) -> dict[str, Any]:
        about = {"options": asdict(self.options), "features": asdict(self.features)}
        files = {ABOUT: about | {name: getattr(self, name) for name in PLAIN_FIELDS}, SENSITIVITIES: self.sensitivities}
        return files | self.unified.files(UNIFIED) | (self.benchmark.files(BENCHMARK) if self.benchmark else {})

    def save(self, folder: Path | str) -> None:
        """The folder may hold another model too, which is kept."""
        add_to_model(folder, self.files())


def load_digitwise(folder: Path | str) -> Digitwise:
    with opening(Path(folder), "model", "fit engagement") as files:
        about = files[ABOUT]
        options = Options(**about["options"])
        predictor = PREDICTORS[options.architecture]
        return Digitwise(
            options=options,
            features=Features(**about["features"]),
            sensitivities=files[SENSITIVITIES].collect(),
            unified=predictor.load(files, UNIFIED),
            benchmark=predictor.load(files, BENCHMARK) if options.benchmark else None,
            **{name: about[name] for name in PLAIN_FIELDS},
        )

"""A fitted pipeline: predicting, saving and loading."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from simulator.errors import TwinError
from twin.damage import check_format, opening_model
from twin.engagement.digitwise.features import Features
from twin.engagement.digitwise.options import Options
from twin.engagement.digitwise.predictors import PREDICTORS, Predictor
from twin.engagement.digitwise.sensitivities import with_sensitivities
from twin.folders import staged
from twin.inputs.logs.log import Batch

FORMAT_VERSION = 1
ABOUT, SENSITIVITIES = "digitwise.json", "digitwise-sensitivities.parquet"
UNIFIED, BENCHMARK = "digitwise-unified.json", "digitwise-benchmark.json"
PLAIN_FIELDS = ("scores", "dropped", "notes", "fit_times_s")


@dataclass(frozen=True)
class Digitwise:
    options: Options
    features: Features
    scores: dict[str, float]  # of every feature, selected or not
    sensitivities: pl.DataFrame  # `viewer`, then the selected features, best first
    unified: Predictor
    benchmark: Predictor | None
    dropped: dict[str, int]  # training views, by rule
    notes: list[str]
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

    def save(self, folder: Path | str) -> None:
        """Leaves the folder's other files alone, so that it can hold another model too."""
        folder = Path(folder)
        about = {"format_version": FORMAT_VERSION, "options": asdict(self.options), "features": asdict(self.features)}
        about |= {name: getattr(self, name) for name in PLAIN_FIELDS}
        with staged(folder / "digitwise") as scratch:
            (scratch / ABOUT).write_text(json.dumps(about, indent=1))
            self.sensitivities.write_parquet(scratch / SENSITIVITIES)
            self.unified.save(scratch / UNIFIED)
            if self.benchmark:
                self.benchmark.save(scratch / BENCHMARK)
            for file in sorted(scratch.iterdir()):
                file.replace(folder / file.name)


def load_digitwise(folder: Path | str) -> Digitwise:
    folder = Path(folder)
    with opening_model(folder, "engagement --model digitwise"):
        about = json.loads((folder / ABOUT).read_bytes())
        check_format(folder, about["format_version"], FORMAT_VERSION)
        options = Options(**about["options"])
        predictor = PREDICTORS[options.architecture]
        return Digitwise(
            options=options,
            features=Features(**about["features"]),
            sensitivities=pl.read_parquet((folder / SENSITIVITIES).read_bytes()),
            unified=predictor.load(folder / UNIFIED),
            benchmark=predictor.load(folder / BENCHMARK) if options.benchmark else None,
            **{name: about[name] for name in PLAIN_FIELDS},
        )

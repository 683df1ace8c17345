"""Fitted twins, and their folder: XGBoost's own format, JSON and Parquet."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from simulator import viewer
from simulator.arrays import Floats, Record, Records, new_record
from twin.engagement.blocks import CURVES, TERMS
from twin.engagement.errors import DRAWS, SOURCES
from twin.engagement.format_1 import migrated
from twin.saved.folders import add_to_model
from twin.saved.opening import opening

if TYPE_CHECKING:
    from xgboost import Booster


@dataclass(frozen=True)
class Twins:
    behaviour: Record
    viewers: pl.DataFrame  # viewer, views, and a column for each sensitivity
    errors: Floats  # of the curves: see `errors`
    steady_errors: Floats  # by picture: see `steady`
    logged_s: Floats  # [feature, bin]: how much of each the log held
    about: dict[str, Any]
    booster: "Booster | None" = None  # that found the curves' ramps; runs use the curves

    @cached_property
    def sensitivities(self) -> Records:
        return self.viewers.select(TERMS).to_numpy(order="c").view(viewer.SENSITIVITY)[:, 0].copy()

    def files(self) -> dict[str, Any]:
        names = (name for name in viewer.BEHAVIOUR.names or () if name != "annoyance")
        saved = {
            "kind": "engagement",
            "about": self.about,
            "behaviour": {name: np.asarray(self.behaviour[name]).tolist() for name in names},
            "steady_errors": self.steady_errors.tolist(),
            "logged_s": self.logged_s.tolist(),
        }
        tables = {"viewers.parquet": self.viewers, "errors.parquet": pl.DataFrame({"error": self.errors.ravel()})}
        return {"model.json": saved} | tables | ({"hazard-ramps.ubj": self.booster} if self.booster else {})

    def save(self, folder: Path) -> None:
        add_to_model(folder, self.files())


def load_twins(folder: Path) -> Twins:
    with opening(folder, "model", "fit engagement") as files:
        saved = files["model.json"]
        if saved.get("format") == 1:
            saved = migrated(saved)
        else:
            saved["errors"] = files["errors.parquet"].collect()["error"].to_numpy()
        twins = Twins(
            new_record(viewer.BEHAVIOUR, **saved["behaviour"]),
            files["viewers.parquet"].collect(),
            np.array(saved["errors"], np.float64).reshape(len(SOURCES), DRAWS, *CURVES),
            np.array(saved["steady_errors"], np.float64).reshape(viewer.BINS),
            np.array(saved["logged_s"], np.float64).reshape(CURVES),
            saved["about"],
        )
        numbers = (twins.sensitivities.view(np.float64), twins.behaviour.curves, twins.errors, twins.steady_errors)
        if not all(part.size and np.isfinite(part).all() for part in numbers):
            raise ValueError("numbers are missing")
    return twins

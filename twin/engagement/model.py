"""Fitted twins, and their folder: XGBoost's own format, JSON and Parquet."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from simulator import viewer
from simulator.arrays import Floats, Record, Records, new_record
from twin.damage import check_format, opening_model
from twin.engagement.blocks import CURVES, TERMS
from twin.engagement.errors import DRAWS, SOURCES
from twin.engagement.format_1 import migrated
from twin.trees import save_trees

if TYPE_CHECKING:
    from xgboost import Booster

FORMAT = 2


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

    def save(self, folder: Path) -> None:
        names = (name for name in viewer.BEHAVIOUR.names or () if name != "annoyance")
        saved = {
            "format": FORMAT,
            "kind": "engagement",
            "about": self.about,
            "behaviour": {name: np.asarray(self.behaviour[name]).tolist() for name in names},
            "steady_errors": self.steady_errors.tolist(),
            "logged_s": self.logged_s.tolist(),
        }
        (folder / "model.json").write_text(json.dumps(saved))
        self.viewers.write_parquet(folder / "viewers.parquet")
        pl.DataFrame({"error": self.errors.ravel()}).write_parquet(folder / "errors.parquet")
        if self.booster:
            save_trees(self.booster, folder / "hazard-ramps.ubj")


def load_twins(folder: Path) -> Twins:
    with opening_model(folder, "engagement"):
        saved = json.loads((folder / "model.json").read_bytes())
        check_format(folder, saved["format"], FORMAT)
        if saved["format"] == 1:
            saved = migrated(saved)
        else:
            saved["errors"] = pl.read_parquet(folder / "errors.parquet", glob=False)["error"].to_numpy()
        twins = Twins(
            new_record(viewer.BEHAVIOUR, **saved["behaviour"]),
            pl.read_parquet(folder / "viewers.parquet", glob=False),
            np.array(saved["errors"], np.float64).reshape(len(SOURCES), DRAWS, *CURVES),
            np.array(saved["steady_errors"], np.float64).reshape(viewer.BINS),
            np.array(saved["logged_s"], np.float64).reshape(CURVES),
            saved["about"],
        )
        numbers = (twins.sensitivities.view(np.float64), twins.behaviour.curves, twins.errors, twins.steady_errors)
        if not all(part.size and np.isfinite(part).all() for part in numbers):
            raise ValueError("numbers are missing")
    return twins

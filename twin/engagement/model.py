"""Fitted twins, and their folder: XGBoost's own format, JSON and Parquet."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from simulator import viewer
from simulator.arrays import Floats, Record, Records, new_record
from simulator.errors import TwinError
from twin.damage import DAMAGE
from twin.engagement.blocks import TERMS

FORMAT = 1
TABLES = (len(viewer.FEATURES) + 1, viewer.BINS)


@dataclass(frozen=True)
class Twins:
    behaviour: Record
    viewers: pl.DataFrame  # viewer, views, and a column for each sensitivity
    errors: Floats  # [draw, table, bin]; the squares of the draws sum to the tables' variance
    logged_s: Floats  # [table, bin]: how much of each the log held
    about: dict[str, Any]
    boosters: dict[str, bytes]

    @property
    def sensitivities(self) -> Records:
        return self.viewers.select(TERMS).to_numpy(order="c").view(viewer.SENSITIVITY)[:, 0].copy()

    def save(self, folder: Path) -> None:
        names = (name for name in viewer.BEHAVIOUR.names or () if name != "annoyance")
        saved = {
            "format": FORMAT,
            "kind": "engagement",
            "about": self.about,
            "behaviour": {name: np.asarray(self.behaviour[name]).tolist() for name in names},
            "errors": self.errors.tolist(),
            "logged_s": self.logged_s.tolist(),
        }
        (folder / "model.json").write_text(json.dumps(saved))
        self.viewers.write_parquet(folder / "viewers.parquet")
        for name, booster in self.boosters.items():
            (folder / f"hazard-{name}.ubj").write_bytes(booster)


def load_twins(folder: Path) -> Twins:
    try:
        saved = json.loads((folder / "model.json").read_bytes())
        if saved["format"] > FORMAT:
            raise TwinError(f"{folder} was saved by a later StreamTwin. Upgrade to open it.")
        twins = Twins(
            new_record(viewer.BEHAVIOUR, **saved["behaviour"]),
            pl.read_parquet(folder / "viewers.parquet", glob=False),
            np.array(saved["errors"], np.float64).reshape(-1, *TABLES),
            np.array(saved["logged_s"], np.float64).reshape(TABLES),
            saved["about"],
            {path.stem.removeprefix("hazard-"): path.read_bytes() for path in folder.glob("hazard-*.ubj")},
        )
        numbers = (twins.sensitivities.view(np.float64), twins.behaviour.watching, twins.behaviour.starting)
        if not all(part.size and np.isfinite(part).all() for part in numbers):
            raise ValueError("numbers are missing")
    except DAMAGE as error:
        raise TwinError(
            f"{folder}: not a whole model ({error}). Name a folder that `twin fit engagement` wrote."
        ) from None
    return twins

"""Fitted twins, and their folder: XGBoost's own format, JSON and Parquet."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from simulator.arrays import Record, Records, new_record
from simulator.errors import TwinError
from simulator.viewer import BEHAVIOUR, SENSITIVITY

FORMAT = 1


@dataclass(frozen=True)
class Twins:
    behaviour: Record
    sensitivities: Records
    boosters: dict[str, bytes]

    def save(self, folder: Path) -> None:
        import polars as pl

        tables = {name: np.asarray(self.behaviour[name]).tolist() for name in BEHAVIOUR.names or ()}
        (folder / "model.json").write_text(json.dumps({"format": FORMAT, "behaviour": tables}))
        pl.from_numpy(self.sensitivities).write_parquet(folder / "viewers.parquet")
        for name, booster in self.boosters.items():
            (folder / f"{name}.ubj").write_bytes(booster)


def load_twins(folder: Path) -> Twins:
    import polars as pl

    try:
        saved = json.loads((folder / "model.json").read_bytes())
        viewers = pl.read_parquet(folder / "viewers.parquet", columns=list(SENSITIVITY.names or ()))
        behaviour = new_record(BEHAVIOUR, **saved["behaviour"])
    except (OSError, ValueError, KeyError, pl.exceptions.PolarsError) as error:
        raise TwinError(f"{folder}: not a folder of twins ({error}). Name a saved model.") from None
    boosters = {path.stem: path.read_bytes() for path in folder.glob("*.ubj")}
    return Twins(behaviour, viewers.to_numpy(order="c").view(SENSITIVITY)[:, 0].copy(), boosters)

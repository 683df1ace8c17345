"""The folder that any demand model is saved in.

Every model has `fit(history)`, `predict(history, future)`, `state()` and `restore(state)`. `future` is a horizon, or
the titles to come. The history given to `predict` may be later than the one that was fitted.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from simulator.errors import TwinError
from twin.saved.opening import opening

if TYPE_CHECKING:
    from xgboost import Booster


@dataclass(frozen=True)
class State:
    """All that a fitted model knows. It is data, so loading it runs no code."""

    values: dict[str, Any] = field(default_factory=dict)  # as JSON holds them
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    trees: dict[str, "Booster"] = field(default_factory=dict)

    def with_tables(self, **tables: pl.DataFrame) -> "State":
        return State(self.values, self.tables | tables, self.trees)


@dataclass(frozen=True)
class Saved:
    kind: str  # uploads, views or releases
    name: str  # of the model
    state: State
    demand: Mapping[str, Any] = field(default_factory=dict)  # the scenario's `demand` keys that the data implies

    def files(self) -> dict[str, Any]:
        about = {"kind": self.kind, "model": self.name, "demand": dict(self.demand), "values": self.state.values}
        tables = {f"table-{name}.parquet": table for name, table in self.state.tables.items()}
        return {"model.json": about} | tables | {f"trees-{name}.ubj": each for name, each in self.state.trees.items()}


@contextmanager
def restoring(folder: Path, kind: str) -> Iterator[Saved]:
    """The saved model, for a block that rebuilds it."""
    with opening(folder, "model", f"fit {kind}") as files:
        about = files["model.json"]
        if about["kind"] != kind:
            raise TwinError(f"{folder} is a model of {about['kind']}. Name one that `twin fit {kind}` wrote.")
        tables, trees = (
            {Path(name).stem.removeprefix(prefix): files[name] for name in files if name.startswith(prefix)}
            for prefix in ("table-", "trees-")
        )
        state = State(about["values"], {name: table.collect() for name, table in tables.items()}, trees)
        yield Saved(kind, about["model"], state, about["demand"])

"""Many videos' views on one clock, and a forecast of them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from simulator.arrays import Floats

WEEK_DAYS = 7


@dataclass(frozen=True)
class Panel:
    videos: NDArray[np.str_]
    views: Floats  # [video, step], in that step alone; NaN before a video exists, and in gaps
    step_days: float = 1.0
    driver: Floats | None = None  # [video, step]: shares, danmaku or the like; NaN where unknown
    attributes: Floats | None = None  # [video, attribute]
    uploader: NDArray[np.str_] | None = None  # [video]; empty where unknown
    followers: Floats | None = None  # [video]; NaN where unknown
    tags: NDArray[np.str_] | None = None  # [video], joined by `|`

    @property
    def steps(self) -> int:
        return int(self.views.shape[1])

    def steps_in(self, days: float) -> int:
        return max(1, round(days / self.step_days))

    def until(self, step: int) -> Self:
        """What was known before `step`."""
        return replace(self, views=self.views[:, :step], driver=None if self.driver is None else self.driver[:, :step])

    def take(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> Self:
        """Some of the videos."""
        return replace(self, **{name: value[rows] for name, value in vars(self).items() if np.ndim(value)})

    def table(self) -> pl.DataFrame:
        """A row a video, as a model saves its history."""
        return pl.DataFrame({name: value for name, value in vars(self).items() if np.ndim(value)})

    @classmethod
    def of_table(cls, table: pl.DataFrame, step_days: float) -> Self:
        arrays: dict[str, Any] = {
            column.name: column.to_numpy().astype(str if column.dtype == pl.String else float) for column in table
        }
        return cls(step_days=step_days, **arrays)


@dataclass(frozen=True)
class Forecast:
    """Forecast views.

    Each array is [video, step]. `mean` is the point forecast; `low` and `high` bound an 80 % interval.
    """

    mean: Floats
    low: Floats
    high: Floats

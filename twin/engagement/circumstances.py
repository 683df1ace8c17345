"""What no policy can change about a view: its network level, device, connection and video.

Each has an effect of its own in the fit, so that the curves are learned from like with like.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from simulator import viewer
from simulator.arrays import Floats, Ints, Records
from twin.engagement.blocks import CURVE_CELLS
from twin.engagement.slices import PLACE_STEPS

CATEGORIES = ("device", "connection", "video")
MOST_NAMES, MOST_ARMS = 300, 100  # the commonest; the others count as one
NETWORK_CELL = CURVE_CELLS
PHASE_ENDS_S = (10, 60)
PHASES = len(PHASE_ENDS_S) + 2  # with start-up


@dataclass(frozen=True)
class Circumstances:
    """What a view meets that no policy can change.

    After the curves' cells come the network level's, each category's names, and each arm in each phase.
    """

    names: dict[str, list[str]]  # by category, and then the arms under `policy`
    usual_level: float | None  # the mean of ln(throughput); None if most views have none

    @classmethod
    def of(cls, views: pl.DataFrame) -> "Circumstances":
        def commonest(column: str, most: int) -> list[str]:
            counts = views[column].drop_nulls().value_counts().sort("count", column, descending=True)
            return counts[column].head(most).to_list()

        levels = _log_throughput(views)
        names = {name: commonest(name, MOST_NAMES) for name in CATEGORIES} | {"policy": commonest("policy", MOST_ARMS)}
        return cls(names, float(np.nanmean(levels)) if np.isfinite(levels).mean() > 0.5 else None)

    @property
    def spans(self) -> dict[str, slice]:
        """The cells of each category, and of the arms."""
        spans, start = {}, NETWORK_CELL + 1
        for column, names in self.names.items():
            spans[column] = slice(start, start := start + (len(names) + 1) * (PHASES if column == "policy" else 1))
        return spans

    @property
    def has_arms(self) -> bool:
        return len(self.names["policy"]) > 1

    @property
    def has_network(self) -> bool:
        return self.usual_level is not None

    @property
    def cell_count(self) -> int:
        return int(self.spans["policy"].stop)

    def effects(self, views: pl.DataFrame, heights: Floats) -> tuple[Floats, Floats]:
        """What each view's network level adds to its log hazard, and what its categories add."""
        categories = sum(heights[self.spans[column]][self._numbers(views, column)] for column in CATEGORIES)
        return heights[NETWORK_CELL] * self._levels(views), np.asarray(categories)

    def mean_design(self, views: pl.DataFrame) -> Floats:
        """The share of these views that meet each cell. Their mean network level is 0."""
        cells = [self.spans[column].start + self._numbers(views, column) for column in CATEGORIES]
        return np.bincount(np.concatenate(cells), minlength=self.cell_count) / len(views)

    def design(self, views: pl.DataFrame, slices: Records) -> tuple[Records, Records]:
        """The cells that each slice meets, and its values in them: [slice, circumstance]."""
        view, spans = slices["of_view"], self.spans
        cells = np.full((len(slices), 2 + len(CATEGORIES)), NETWORK_CELL, np.uint16)
        for index, column in enumerate(CATEGORIES, 1):
            cells[:, index] = spans[column].start + self._numbers(views, column)[view]
        phase = np.where(
            slices["starting"], 0, 1 + np.digitize(slices["furthest_s"] // viewer.TICK_S * viewer.TICK_S, PHASE_ENDS_S)
        )
        cells[:, -1] = spans["policy"].start + PHASES * self._numbers(views, "policy")[view] + phase
        values = np.ones(cells.shape, np.float32)
        values[:, 0] = self._levels(views)[view]
        # One who leaves before the first frame often measures no throughput, which would give their leaving away. So a
        # start-up gets the mean level of all those that lasted as long.
        waits = np.flatnonzero(slices["starting"])
        tick, is_known = slices["places"][waits, viewer.STARTING] // PLACE_STEPS, values[waits, 0] != 0
        values[waits, 0] = (np.bincount(tick, values[waits, 0]) / np.bincount(tick, is_known).clip(1))[tick]
        return cells, values

    def _levels(self, views: pl.DataFrame) -> Floats:
        return np.nan_to_num(_log_throughput(views) - (np.nan if self.usual_level is None else self.usual_level))

    def _numbers(self, views: pl.DataFrame, column: str) -> Ints:
        names = self.names[column]
        return (
            views[column]
            .cast(pl.Enum(names), strict=False)
            .to_physical()
            .cast(pl.Int64)
            .fill_null(len(names))
            .to_numpy()
        )


def _log_throughput(views: pl.DataFrame) -> Floats:
    """Each view's ln(throughput), clipped, since one that ends on its first download may measure next to nothing."""
    return views["throughput_kbps"].replace(0, None).clip(100, 200_000).log().to_numpy()

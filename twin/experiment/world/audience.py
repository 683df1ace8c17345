"""A viewer model, loaded: the viewers of a run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from simulator.arrays import Floats, Record, Records

if TYPE_CHECKING:
    from twin.engagement.model import Twins
    from twin.inputs.logs.log import Batch


@dataclass(frozen=True)
class Audience:
    behaviour: Record
    sensitivities: Records
    basis: str  # what a result says that it rests on
    paths: tuple[Path, ...] = ()
    twins: Twins | None = None
    watch_shares: Callable[[Batch], Floats] | None = None  # of whole playbacks, for a model in which nobody quits
    preset: str | None = None  # of the built-in population, if they are that or were fitted to it

    @property
    def activity(self) -> Floats:
        """How often each viewer watches: as in their log, for twins from one."""
        if self.twins and self.paths:
            return self.twins.viewers["views"].to_numpy().astype(np.float64)
        return np.ones(len(self.sensitivities))

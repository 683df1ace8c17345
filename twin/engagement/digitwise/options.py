"""What a user may choose about the pipeline."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from simulator.errors import TwinError

Architecture = Literal["xgboost", "mlp"]
Progress = Callable[[int, int], None]
ARCHITECTURES: tuple[Architecture, ...] = ("xgboost", "mlp")
FEWEST_VIEWS = 10  # with fewer, a round of the search has an empty fold


@dataclass(frozen=True)
class Options:
    first_s: float | None = None  # on the wall clock; None is the whole session
    threshold: float = 0.005  # on selection scores, which sum to 1
    architecture: Architecture = "xgboost"
    sensitivity: Literal["gain", "permutation"] = "gain"  # an MLP has no gain, so it always permutes
    search: bool = True  # False takes the middle of each setting's range
    whole_grid: bool = False  # halve the whole grid of settings, as the paper does, not eight drawn from it
    # A viewer needs these. None is the paper's 50, 5 and 100, lowered with a note if too few viewers would remain.
    min_views: int | None = None
    min_videos: int | None = None
    min_balanced_views: int | None = None
    min_watched_s: float = 10.0
    balance: bool = True
    benchmark: bool = True  # also fit the model without sensitivities
    jobs: int = -1  # processes for the viewers' searches; -1 is one a core
    seed: int = 0

    def __post_init__(self) -> None:
        demands = {
            "first_s": (self.first_s is None or 0 < self.first_s < math.inf, "a number of seconds above 0"),
            "threshold": (0 <= self.threshold <= 1, "from 0 to 1"),
            "architecture": (self.architecture in ARCHITECTURES, "xgboost or mlp"),
            "sensitivity": (self.sensitivity in ("gain", "permutation"), "gain or permutation"),
            "min_balanced_views": (
                self.min_balanced_views is None or self.min_balanced_views >= FEWEST_VIEWS,
                f"{FEWEST_VIEWS} or more",
            ),
            "min_watched_s": (self.min_watched_s >= 0, "0 or more"),
            "jobs": (self.jobs != 0, "1 or more, or -1 for one a core"),
            "seed": (0 <= self.seed < 2**32, "from 0 to 2**32 - 1"),
        }
        for name, (met, demand) in demands.items():
            if not met:
                raise TwinError(f"digitwise: {name} is {getattr(self, name)!r}, but must be {demand}.")

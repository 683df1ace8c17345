"""Will a title be hot, in the top 20 % of its time, before anyone has seen it?"""

import polars as pl

from simulator.arrays import Floats
from twin.demand.releases.blend import Blend
from twin.demand.releases.calibrated import Calibrated
from twin.demand.releases.hybrid import Hybrid
from twin.demand.releases.plain import Plain

__all__ = ["DEFAULT", "MODELS", "hot_chances"]

DEFAULT = "xgboost"
MODELS: dict[str, type[Calibrated]] = {DEFAULT: Plain, "blend": Blend, "hybrid": Hybrid}


def hot_chances(known: pl.DataFrame, coming: pl.DataFrame) -> Floats:
    """The default model's chance for each of `coming`. Every column is trusted to be known before release.

    Both frames have `title`, `release`, `series` and any metadata; `known` also has `views`.
    """
    return Plain().fit(known).predict(known, coming)

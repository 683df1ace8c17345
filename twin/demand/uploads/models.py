"""The uploads models, by name."""

from typing import TypeAlias

from twin.demand.model import Model
from twin.demand.uploads import baselines, hawkes
from twin.demand.uploads.history import History, Horizon, Outlook

UploadsModel: TypeAlias = Model[History, Horizon, Outlook]

DEFAULT = "trend-hawkes"
SIMPLE = ("last-week", "straight-line", "poisson")
MODELS: dict[str, type[UploadsModel]] = {
    DEFAULT: hawkes.TrendHawkes,
    "hawkes": hawkes.GenreHawkes,
    "piecewise-poisson": baselines.PiecewisePoisson,
    "drifting-poisson": baselines.DriftingPoisson,
    "unclustered-hawkes": hawkes.UnclusteredHawkes,
    "arima": baselines.Arima,
    "last-week": baselines.LastWeek,
    "straight-line": baselines.StraightLine,
    "poisson": baselines.Poisson,
}

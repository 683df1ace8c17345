"""The uploads models, by name."""

from twin.demand.uploads import baselines, hawkes

UploadsModel = hawkes.GenreHawkes | baselines.DailyModel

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

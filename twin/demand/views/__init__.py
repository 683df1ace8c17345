"""Forecasts of each video's views. Every model is `Model().fit(panel).predict(panel, steps) -> Forecast`."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any

DEFAULT = "xgboost"
_HOMES = {
    "xgboost": "boosted.Boosted",
    "last-value": "simple.LastValue",
    "seasonal-naive": "simple.SeasonalNaive",
    "recent-median": "simple.RecentMedian",
    "arima": "simple.Arima",
    "grey": "grey.Grey",
    "hip": "hip.Hip",
    "wavelet": "wavelet.Wavelet",
}


class _Models(Mapping[str, Any]):
    """Classes by name, each imported when it is asked for."""

    def __getitem__(self, name: str) -> Any:
        module, _, model = _HOMES[name].partition(".")
        return getattr(import_module(f"{__name__}.{module}"), model)

    def __iter__(self) -> Iterator[str]:
        return iter(_HOMES)

    def __len__(self) -> int:
        return len(_HOMES)


MODELS = _Models()

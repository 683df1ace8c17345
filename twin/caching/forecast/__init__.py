"""The `Forecast` of each object's hits at each site, and the `Guard` that decides whether caches follow it."""

from twin.caching.forecast.forecast import Forecast
from twin.caching.forecast.guard import Guard

__all__ = ["Forecast", "Guard"]

"""The policy `predicted` on a recorded log: a `LogForecast` for the replay, and `GuardedSites` for each of its runs."""

from twin.storage.log_forecast.forecast import FORECASTERS, LEARNED, LogForecast
from twin.storage.log_forecast.guard import GuardedSites

__all__ = ["FORECASTERS", "LEARNED", "GuardedSites", "LogForecast"]

"""The folder of a backtest, a forecast, a cache replay or a session: its rows as CSV, and its report."""

import logging

import polars as pl

from twin.saved.folders import Destination, Kind

BACKTEST = Kind("backtest", ("backtest.csv", "report.html"))
FORECAST = Kind("forecast", ("forecast.csv", "report.html"))
EXPLANATION = Kind("explanation", ("requests.csv", "report.html"))
CACHE_REPLAY = Kind("cache replay", ("cache.csv", "report.html"))

log = logging.getLogger("twin")


def save(destination: Destination, rows: pl.DataFrame, report: str) -> None:
    destination.save(dict(zip(destination.kind.files, (rows, report), strict=True)))
    log.info("Wrote %s and %s", *(destination.folder / name for name in destination.kind.files))

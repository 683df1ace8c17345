"""The folder of a backtest, a forecast, a cache replay or a session: its rows as CSV, and its report."""

import logging

import polars as pl

from twin.saved.folders import Destination, Kind

BACKTEST = Kind("backtest", ("backtest.csv", "report.html"))
FORECAST = Kind("forecast", ("forecast.csv", "report.html"))
VIEWS_FORECAST = Kind("forecast", (*FORECAST.files, "totals.csv", "related.csv"))
EXPLANATION = Kind("explanation", ("requests.csv", "report.html"))
CACHE_REPLAY = Kind("cache replay", ("cache.csv", "report.html"))

log = logging.getLogger("twin")


def save(destination: Destination, rows: pl.DataFrame, report: str, **more: pl.DataFrame | None) -> None:
    files = dict(zip(destination.kind.files[:2], (rows, report), strict=True))
    files |= {f"{name}.csv": table for name, table in more.items() if table is not None}
    destination.save(files)
    *others, last = (str(destination.folder / name) for name in files)
    log.info("Wrote %s and %s", ", ".join(others), last)

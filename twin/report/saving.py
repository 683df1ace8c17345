"""The folder of a backtest, a forecast or a cache replay: its rows as CSV, and its report."""

from pathlib import Path

import polars as pl

from simulator.errors import TwinError
from twin.folders import staged
from twin.spreadsheets import spreadsheet_safe

BACKTEST_FILE, FORECAST_FILE, CACHE_FILE = "backtest.csv", "forecast.csv", "cache.csv"
REPORT_FILE = "report.html"


def check_folder(out: str | Path | None, rows_file: str, *, replace: bool) -> None:
    """Call it before the work, so that a refusal costs nothing. Another command's report is never replaced."""
    if out is None:
        return
    folder = Path(out)
    if (folder / rows_file).is_file():
        if not replace:
            raise TwinError(f"{folder} already holds a {rows_file}. Name another folder, or add --replace.")
    elif folder.is_file() or (folder / REPORT_FILE).exists():
        raise TwinError(f"{folder} exists and holds something other than a {rows_file}. Name a new or empty folder.")


def usual_forecast_folder(kind: str, *, replace: bool) -> Path:
    """results/KIND-forecast, numbered if that is taken, so that no earlier result is lost."""
    folder, number = Path("results", f"{kind}-forecast"), 1
    while folder.exists() and not (replace and (folder / FORECAST_FILE).is_file()):
        number += 1
        folder = folder.with_name(f"{kind}-forecast-{number}")
    return folder


def save(out: str | Path, rows_file: str, rows: pl.DataFrame, report: str) -> None:
    """The files are staged inside the folder, since the one above it may not be the user's to write in."""
    try:
        with staged(Path(out, rows_file)) as scratch:
            spreadsheet_safe(rows).write_csv(scratch / rows_file)
            (scratch / REPORT_FILE).write_text(report, encoding="utf-8")
            for name in (rows_file, REPORT_FILE):
                (scratch / name).replace(Path(out, name))
    except OSError as error:
        raise TwinError(f"{out}: cannot be written ({error.strerror or error}). Name another folder.") from None

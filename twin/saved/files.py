"""What a saved folder may hold. A file's suffix says how it is written and read, and reading one runs no code."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl
from polars.exceptions import PanicException, PolarsError

from twin.saved.spreadsheets import spreadsheet_safe
from twin.saved.trees import load_trees

# By name: a dict for .json, a frame for .parquet and .csv, a booster for .ubj, and otherwise text.
Files = Mapping[str, Any]
# What reading a damaged file can raise
DAMAGE = (OSError, ValueError, LookupError, TypeError, RecursionError, PolarsError, PanicException)
SMALL_BYTES = 200_000_000


def write_file(path: Path, content: Any) -> None:
    if isinstance(content, str):
        path.write_text(content, encoding="utf-8")
    elif path.suffix == ".json":
        path.write_text(json.dumps(content, indent=1, default=str), encoding="utf-8")
    elif path.suffix == ".parquet":
        content.lazy().sink_parquet(
            path, compression="lz4", statistics=pl.Binary not in content.collect_schema().dtypes()
        )
    elif path.suffix == ".csv":
        spreadsheet_safe(content).write_csv(path)
    else:
        path.write_bytes(content.save_raw("ubj"))


def read_file(path: Path) -> Any:
    """Parquet gives a lazy frame, which outlives the folder if it is small. CSV is only an export, so it gives text."""
    if path.suffix == ".json":
        return json.loads(path.read_bytes())
    if path.suffix == ".parquet":
        return pl.scan_parquet(path.read_bytes() if path.stat().st_size < SMALL_BYTES else path.resolve(), glob=False)
    return load_trees(path) if path.suffix == ".ubj" else path.read_text(encoding="utf-8")

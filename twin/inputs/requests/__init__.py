"""Request logs. A new format is a file in this folder and a line here."""

import re
from collections.abc import Mapping
from pathlib import Path

from simulator.errors import TwinError
from twin.inputs.requests import combined, oracle_general, table
from twin.inputs.requests.log import RequestLog, gather
from twin.inputs.sheets import open_start
from twin.section import nearest

__all__ = ["RequestLog", "read_request_log"]

FORMATS = {"table": table.read, "combined": combined.read, "oracleGeneral": oracle_general.read}


def read_request_log(
    path: Path,
    columns: Mapping[str, str] | None = None,
    *,
    format: str | None = None,
    object_bytes: float | None = None,
) -> RequestLog:
    format = format or _format_of(path)
    if format not in FORMATS:
        raise TwinError(f"No log format is named {format!r}. {nearest(format, FORMATS)}")
    return gather(path, FORMATS[format](path, columns or {}), object_bytes)


def _format_of(path: Path) -> str:
    if oracle_general.recognises(path):
        return "oracleGeneral"
    if path.suffix.lower() == ".zst":
        raise TwinError(f"{path}: zstd is read only with `--format oracleGeneral`. Add that, or unpack the file.")
    start = open_start(path)[0].text[: 2**16]
    if re.match(r'\s*\[?\s*\{\s*"', start):
        raise TwinError(f"{path}: JSON is not read. Save it as CSV or Parquet, with a row a request.")
    if re.search("^#Fields:", start, re.MULTILINE):
        raise TwinError(f"{path}: a W3C log. Delete `#Fields: `, and separate the names after it as the rows are.")
    return "combined" if combined.recognises(start) else "table"

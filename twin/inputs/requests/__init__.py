"""Request logs. A new format is a file in this folder and a line here."""

import re
from collections.abc import Mapping
from pathlib import Path

from simulator.errors import TwinError
from twin.inputs.json_lines import DOCKER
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
    sheet, _ = open_start(path)
    if sheet.json_names or sheet.w3c_names:
        return "table"
    if combined.recognises(sheet.text[: 2**16]):
        return "combined"
    if re.match(DOCKER, sheet.text):
        raise TwinError(
            f"{path}: a Docker log that starts with no access log. Unwrap it with `jq -j .log`, and read that."
        )
    if re.match(r'\s*\[?\s*\{\s*"', sheet.text):
        raise TwinError(f"{path}: JSON, but not a whole object a line. Save it so, as `jq -c` does.")
    return "table"

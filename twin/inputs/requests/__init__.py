"""Request logs. A new format is a line in `lines.FORMATS`, or a file in this folder and a line here."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from simulator.errors import TwinError
from twin.inputs.dialect import Stated
from twin.inputs.json_lines import DOCKER
from twin.inputs.requests import lines, oracle_general, table
from twin.inputs.requests.fields import pieces
from twin.inputs.requests.keys import Key
from twin.inputs.requests.log import RequestLog, gather
from twin.inputs.requests.objects import SLICE_BYTES
from twin.inputs.sheets import Sheet, open_sheet
from twin.options import option
from twin.section import nearest

__all__ = ["RequestLog", "read_request_log"]

FORMATS = ("table", *lines.FORMATS, "lrb", "oracleGeneral")


def read_request_log(
    path: Path,
    columns: Mapping[str, Any] | None = None,
    *,
    dialect: Mapping[str, Any] | None = None,
    format: str | None = None,
    key: str | None = None,
    slice_bytes: float = SLICE_BYTES,
    object_bytes: float | None = None,
) -> RequestLog:
    stated, keyed = Stated.of(columns, dialect), Key.parse(key)
    if format and format not in FORMATS:
        raise TwinError(f"No log format is named {format!r}. {nearest(format, FORMATS)}")
    if format == "oracleGeneral" or (not format and oracle_general.recognises(path)):
        return gather(path, oracle_general.read(path, stated), object_bytes, slice_bytes)
    if path.suffix.lower() == ".zst":
        raise TwinError(
            f"{path}: zstd is read only with {option('format', 'oracleGeneral')}. Add that, or unpack the file."
        )
    sheet = open_sheet(path, stated, whole=False)
    format = format or log_format(sheet)
    tables = lines.read(sheet, format) if format in lines.FORMATS else table.read(sheet, is_lrb=format == "lrb")
    return gather(path, pieces(tables, keyed), object_bytes, slice_bytes)


def log_format(sheet: Sheet) -> str:
    start = sheet.start.text[: 2**16]
    if re.match(r'\s*\{\s*"records"\s*:\s*\[', start):
        raise TwinError(f"{sheet.path}: its requests lie in a list. Save one a line, with `jq -c '.records[]'`.")
    if sheet.json_fields or sheet.w3c_header or any(map(str.isdecimal, sheet.stated.columns.values())):
        return "table"
    if name := lines.format_of(start):
        return name
    if re.match(DOCKER, start):
        raise TwinError(
            f"{sheet.path}: a Docker log that starts with no access log. Unwrap it with `jq -j .log`, and read that."
        )
    if re.match(r'\s*\[?\s*\{\s*"', start):
        raise TwinError(
            f"{sheet.path}: JSON, but not a whole object a line. Use `jq -c .`, or `jq -c '.[]'` on a list."
        )
    return "lrb" if table.is_lrb(sheet) else "table"

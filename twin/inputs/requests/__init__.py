"""Request logs. A new format is a file in this folder and a line here."""

from collections.abc import Mapping
from pathlib import Path

from twin.inputs.requests import table
from twin.inputs.requests.log import RequestLog, gather

__all__ = ["RequestLog", "read_request_log"]


def read_request_log(
    path: Path, columns: Mapping[str, str] | None = None, *, object_bytes: float | None = None
) -> RequestLog:
    return gather(path, table.read(path, columns or {}), object_bytes)

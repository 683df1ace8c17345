"""Player logs: a format a file, all read as `rows`, then assembled into views and cleaned."""

from twin.inputs.logs.log import Batch, PlayerLog
from twin.inputs.logs.reading import read_log

__all__ = ["Batch", "PlayerLog", "read_log"]

"""Network traces, from files and bundled."""

from twin.inputs.traces.bundled import BUNDLED
from twin.inputs.traces.describe import describe_traces
from twin.inputs.traces.find import find_traces, trace_names
from twin.inputs.traces.formats import FORMATS, TraceFile, read_traces
from twin.inputs.traces.shaping import reshape

__all__ = [
    "BUNDLED",
    "FORMATS",
    "TraceFile",
    "describe_traces",
    "find_traces",
    "read_traces",
    "reshape",
    "trace_names",
]

"""The formats, in the order in which they are tried."""

from twin.inputs.logs import bitmovin, mux, results, views
from twin.inputs.logs.source import Format

FORMATS = {
    "results": Format(results.recognises, results.rows, simulated=True),
    "mux": Format(mux.recognises, mux.rows, zero_is_shared=True),
    "bitmovin": Format(bitmovin.recognises, bitmovin.rows, zero_is_shared=True, completed=bitmovin.with_last_stalls),
    "views": Format(lambda sheet: True, views.rows),
}

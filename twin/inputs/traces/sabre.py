"""Sabre's JSON network files."""

from twin.inputs.traces.source import Format, Reading, Source, unused

KEYS = ("duration_ms", "bandwidth_kbps", "latency_ms")


def read(source: Source) -> Reading:
    records = source.records
    return Reading(
        records,
        records.amounts("duration_ms") / 1000,
        records.amounts("bandwidth_kbps"),
        records.amounts("latency_ms", missing_ok=True),
        unused(set().union(*records.rows), KEYS),
    )


FORMAT = Format(
    "JSON list of duration_ms, bandwidth_kbps and latency_ms",
    lambda source: "duration_ms" in source.records,
    read,
)

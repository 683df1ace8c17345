"""Sabre's JSON network files."""

from collections.abc import Iterator

from twin.inputs.traces.source import Reading, Source, unused

KEYS = ("duration_ms", "bandwidth_kbps", "latency_ms")


def recognises(source: Source) -> bool:
    return "duration_ms" in source.records()


def read(source: Source) -> Iterator[Reading]:
    records = source.records()
    yield Reading(
        records,
        records.amounts("duration_ms") / 1000,
        records.amounts("bandwidth_kbps"),
        records.amounts("latency_ms", missing_ok=True),
        unused(set().union(*records.rows), KEYS),
    )

"""CAdViSE's JSON shaping profiles, in which a rate of 0 means no limit."""

from collections.abc import Iterator

import numpy as np

from twin.inputs.notes import counted
from twin.inputs.traces.source import Reading, Source

UNLIMITED_KBPS = 1_000_000.0


def recognises(source: Source) -> bool:
    return "clientIngress" in source.records() or "availableBandwidth" in source.records()


def read(source: Source) -> Iterator[Reading]:
    records = source.records()
    rate, latency = (
        ("clientIngress", "serverLatency") if "clientIngress" in records else ("availableBandwidth", "latency")
    )
    client_kbps, server_kbps, client_ms, server_ms = (
        records.amounts(key, missing_ok=True) for key in (rate, "serverEgress", "clientLatency", latency)
    )
    kept = ~np.isnan(client_kbps)
    limits_kbps = np.array([client_kbps, server_kbps])[:, kept]
    kbps = np.where(limits_kbps > 0, limits_kbps, np.inf).min(axis=0)
    unlimited = np.isinf(kbps)
    client_ms[client_kbps > 0] = np.nan  # CAdViSE's client applies its latency only in a step with no rate limit
    rtt_ms = np.where(np.isnan(client_ms), server_ms, client_ms + np.nan_to_num(server_ms))
    yield Reading(
        records,
        records.amounts("duration")[kept],
        np.where(unlimited, UNLIMITED_KBPS, kbps),
        rtt_ms[kept],
        (
            *counted("rows without a rate left out", (~kept).sum()),
            *counted(f"rows of 0 (no limit) read as {UNLIMITED_KBPS / 1000:g} Mbit/s", unlimited.sum()),
        ),
    )

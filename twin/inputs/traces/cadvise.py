"""CAdViSE's JSON shaping profiles, in which a rate of 0 means no limit."""

import numpy as np

from twin.inputs.notes import counted
from twin.inputs.traces.source import Format, Reading, Source

UNLIMITED_KBPS = 1_000_000.0


def read(source: Source) -> Reading:
    records = source.records
    client_kbps, server_kbps, client_ms, server_ms = (
        records.amounts(key, missing_ok=True)
        for key in ("clientIngress", "serverEgress", "clientLatency", "serverLatency")
    )
    kept = ~np.isnan(client_kbps)
    limits_kbps = np.array([client_kbps, server_kbps])[:, kept]
    kbps = np.where(limits_kbps > 0, limits_kbps, np.inf).min(axis=0)
    unlimited = np.isinf(kbps)
    rtt_ms = np.where(np.isnan(client_ms), server_ms, client_ms + np.nan_to_num(server_ms))
    return Reading(
        records,
        records.amounts("duration")[kept],
        np.where(unlimited, UNLIMITED_KBPS, kbps),
        rtt_ms[kept],
        (
            *counted("rows without a rate left out", (~kept).sum()),
            *counted(f"rows of 0 (no limit) read as {UNLIMITED_KBPS / 1000:g} Mbit/s", unlimited.sum()),
        ),
    )


FORMAT = Format(
    "JSON list of duration (s), clientIngress (kbit/s; 0 is no limit) and latencies (ms)",
    lambda source: "clientIngress" in source.records,
    read,
)

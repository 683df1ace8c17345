"""A browser's HTTP archive. The link is seen only while responses arrive, so the time between is cut out."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from simulator.errors import TwinError
from twin.inputs.dates import instants_us
from twin.inputs.notes import counted
from twin.inputs.traces.source import Reading, Source

LEAST_BYTES = 50_000  # a smaller response arrives in a few bursts, whose timing says nothing of the link
BEFORE_BODY = ("blocked", "dns", "connect", "send", "wait")  # `ssl` is a part of `connect`


def recognises(source: Source) -> bool:
    return "timings" in source.records("log", "entries")


def read(source: Source) -> Iterator[Reading]:
    entries = source.records("log", "entries")

    def known(key: str) -> np.ndarray:  # -1 is how the format says that it does not apply
        return np.nan_to_num(entries.amounts(key, missing_ok=True, least=-1)).clip(0)

    sent = known("response._transferSize")  # Chrome's; it leaves `bodySize` at -1 under HTTP/2
    sent = np.where(sent > 0, sent, known("response.bodySize"))
    stamps = pl.Series([str(row.get("startedDateTime")) for row in entries.rows])
    starts_s = instants_us(stamps, None).to_numpy() / 1e6 + sum(known(f"timings.{each}") for each in BEFORE_BODY) / 1000
    receive_s = known("timings.receive") / 1000
    is_streamed = ["event-stream" in str(kind) for kind in entries.values("response.content.mimeType")]
    kept = (
        (known("response.status") != 304)
        & ~np.array(is_streamed)
        & (sent >= LEAST_BYTES)
        & (receive_s > 0)
        & np.isfinite(starts_s)
    )
    if not kept.any():
        raise TwinError(
            f"{entries.path}, line 1: no timed response of {LEAST_BYTES // 1000} kB or more came over the network. "
            "Record while a video plays, with the browser's cache off."
        )
    starts_s, receive_s = np.round(starts_s[kept] - starts_s[kept].min(), 6), receive_s[kept]
    # Responses that overlap share the link, so their rates add.
    edges_s, edge = np.unique(np.round([starts_s, starts_s + receive_s], 6), return_inverse=True)
    signs = np.array([[1], [-1]]) * np.ones(len(starts_s))
    open_count, kbps = (
        np.bincount(edge.ravel(), (signs * each).ravel()).cumsum()[:-1] for each in (1, sent[kept] / 125 / receive_s)
    )
    busy, waits_ms = open_count > 0.5, known("timings.wait")[kept]
    rtt_ms = np.full(busy.sum(), np.median(waits_ms) or np.nan)
    notes = (
        "the rate is that of arriving responses, which can only understate the link; the RTT is their median wait",
        *counted("small, cached or untimed responses left out", (~kept).sum()),
    )
    yield Reading(entries, np.diff(edges_s)[busy], kbps[busy], rtt_ms, notes)

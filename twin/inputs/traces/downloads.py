"""A table of downloads. Each session's network is inferred from the times and sizes of its own."""

from collections.abc import Iterator

import numpy as np

from twin.inputs.downloads.capacity import networks
from twin.inputs.downloads.table import read_downloads
from twin.inputs.table import Table
from twin.inputs.traces.source import Reading, Source


def recognises(source: Source) -> bool:
    return source.format == "downloads" or all(
        name in source.sheet.head[0] for name in ("session", "request_s", "bytes")
    )


def read(source: Source) -> Iterator[Reading]:
    downloads, notes = read_downloads(source.sheet)
    rows = Table(source.sheet.path, {}, {}, np.ones(1, np.int64), notes=notes)
    for session, (duration_s, kbps, rtt_ms) in networks(downloads).items():
        yield Reading(rows, duration_s, kbps, rtt_ms, link=f"#session={session}")

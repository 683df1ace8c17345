"""A whole catalogue in one Parquet table, as `twin fit service` writes it: a row for each rung of each title."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from simulator.encoding import checked_ladder, segment_edges_s, whole_bytes
from simulator.errors import TwinError
from twin.inputs.videos.shaping import VideoFile, shape
from twin.inputs.videos.source import Source, Wanted, about
from twin.saved.files import DAMAGE

COLUMNS: dict[str, Any] = {
    "video": pl.String,
    "bitrate_kbps": pl.Float64,
    "segment_s": pl.Float64,
    "duration_s": pl.Float64,
    "bytes": pl.List(pl.UInt32),  # of each segment
}


def load_titles(path: Path, wanted: Wanted) -> dict[str, VideoFile]:
    """Each title by its name. A key that does not suit one, such as a cap below its ladder, goes as far as it can."""
    try:
        rows = pl.read_parquet(path, glob=False).select(*COLUMNS).cast(COLUMNS).sort("video", "bitrate_kbps")  # type: ignore[arg-type]
        ends = rows["video"].rle().struct["len"].cum_sum().to_list()
        names, kbps, segment_s, duration_s = (rows[name].to_numpy() for name in list(COLUMNS)[:-1])
        sizes, starts = rows["bytes"].explode().to_numpy(), np.append(0, rows["bytes"].list.len().cum_sum())
        sources = {}
        for first, stop in zip([0, *ends], ends, strict=False):
            segments = len(segment_edges_s(segment_s[first], duration_s[first])) - 1
            own = whole_bytes(sizes[starts[first] : starts[stop]].reshape(stop - first, segments).T.astype(float))
            sources[names[first]] = Source((path,), kbps[first:stop], segment_s[first], duration_s[first], own)
        most_rungs = max(len(source.ladder_kbps) for source in sources.values())
    except DAMAGE:
        raise TwinError(f"{path}: missing, or not a table of titles from `twin fit service`. Fit it again.") from None
    if wanted.rungs and max(wanted.rungs) >= (rungs := len(wanted.ladder_kbps or ()) or most_rungs):
        raise TwinError(f"rungs has {max(wanted.rungs)}, but no title has over {rungs}. They count from 0.")
    with about(path):
        return {name: _shaped(source, wanted) for name, source in sources.items()}


def _shaped(source: Source, wanted: Wanted) -> VideoFile:
    assert source.segment_bytes is not None and source.duration_s
    if wanted.ladder_kbps:
        ladder, scenes = checked_ladder(wanted.ladder_kbps), (source.segment_bytes / source.ladder_kbps).mean(axis=1)
        source = replace(source, ladder_kbps=ladder, segment_bytes=whole_bytes(np.outer(scenes, ladder)))
    rungs = wanted.rungs and sorted({min(rung, len(source.ladder_kbps) - 1) for rung in wanted.rungs})
    own = replace(
        wanted,
        rungs=rungs,
        max_kbps=wanted.max_kbps and max(wanted.max_kbps, source.ladder_kbps[rungs[0] if rungs else 0]),
        duration_s=wanted.duration_s and min(wanted.duration_s, source.duration_s or 0),
    )
    return shape(source, own)

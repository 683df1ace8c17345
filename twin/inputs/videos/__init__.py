"""Videos from the files that people have: size lists, tables and manifests."""

from collections.abc import Sequence
from pathlib import Path

from twin.inputs.videos.formats import format_of
from twin.inputs.videos.shaping import VideoFile, shape
from twin.inputs.videos.source import Wanted, about

__all__ = ["VideoFile", "load_video"]


def load_video(
    path: Path,
    *,
    ladder_kbps: Sequence[float] | None = None,
    segment_s: float | None = None,
    duration_s: float | None = None,
    max_kbps: float | None = None,
    keyframe_s: float = 0.2,
    variation: float = 0.2,
    audio_kbps: float | None = None,
    codec: str | None = None,
    rungs: Sequence[int] | None = None,
    vmaf: Sequence[float] | None = None,
) -> VideoFile:
    """Read one video. The keywords are the scenario's `video` keys, None where they were left out."""
    with about(path):
        wanted = Wanted(
            ladder_kbps, segment_s, duration_s, max_kbps, keyframe_s, variation, audio_kbps, codec, rungs, vmaf
        )
    source = format_of(path).read(path, wanted)
    with about(path):
        return shape(source, wanted)

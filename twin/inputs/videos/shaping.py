"""From what a file says to the video that the scenario asked for, with a note for each change."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from simulator.encoding import (
    Encoding,
    cap,
    checked_ladder,
    generate,
    keyframe_scale,
    recut,
    segment_edges_s,
    trim,
)
from simulator.errors import TwinError
from twin.inputs.videos.source import SAME_LENGTH, Source, Wanted, listed

DEFAULT_SEGMENT_S = 2.0
DEFAULT_DURATION_S = 300.0
SAME_RATE_KBPS = 1.0  # people write 4191 for a manifest's 4190760 bit/s


@dataclass(frozen=True)
class VideoFile:
    name: str
    format: str
    encoding: Encoding
    generated_sizes: bool
    init_bytes: float | None  # the mean over the file's rungs
    audio_kbps: float | None  # of the lowest-rate audio track
    notes: tuple[str, ...]  # sentences for the user
    paths: tuple[Path, ...]  # the text files that were parsed


def shape(source: Source, wanted: Wanted, format_name: str) -> VideoFile:
    _check_ladder(source, wanted)
    notes = list(source.notes)
    encoding = _stated(source) or _generated(source, wanted, notes)
    if wanted.duration_s is not None and wanted.duration_s != encoding.duration_s:
        notes.append(f"The first {wanted.duration_s:g} s of {encoding.duration_s:g} s are used.")
        encoding = trim(encoding, wanted.duration_s)
    if wanted.max_kbps is not None:
        encoding = _capped(encoding, wanted.max_kbps, notes)
    if wanted.segment_s is not None and wanted.segment_s != encoding.segment_s:
        encoding = _recut(encoding, wanted.segment_s, wanted.keyframe_s, notes)
    return VideoFile(
        name=source.name,
        format=format_name,
        encoding=encoding,
        generated_sizes=source.segment_bytes is None,
        init_bytes=source.init_bytes,
        audio_kbps=source.audio_kbps,
        notes=tuple(notes),
        paths=source.paths,
    )


def _check_ladder(source: Source, wanted: Wanted) -> None:
    own, asked = checked_ladder(source.ladder_kbps), wanted.ladder_kbps
    if asked is not None and (len(asked) != len(own) or np.abs(own - asked).max() > SAME_RATE_KBPS):
        raise TwinError(
            f"its ladder is {listed(own)} kbit/s, but ladder_kbps is {listed(asked)}. "
            "Leave ladder_kbps out; max_kbps drops the upper rungs."
        )


def _stated(source: Source) -> Encoding | None:
    if source.segment_bytes is None or source.segment_s is None or source.duration_s is None:
        return None
    segment_edges_s(source.segment_s, source.duration_s)  # refuses a video past the limits
    sizes = np.ascontiguousarray(source.segment_bytes)  # one layout, for compiled code
    vmaf = None if source.vmaf is None else np.ascontiguousarray(source.vmaf)
    return Encoding(source.ladder_kbps, source.segment_s, source.duration_s, sizes, vmaf)


def _generated(source: Source, wanted: Wanted, notes: list[str]) -> Encoding:
    segment_s = source.segment_s or wanted.segment_s or DEFAULT_SEGMENT_S
    duration_s = wanted.duration_s or source.duration_s or DEFAULT_DURATION_S
    notes.append("Segment sizes are generated from the ladder (synthetic): the true ones are not at hand.")
    if source.segment_s is None:
        notes.append(f"The file gives no segment length, so it is {segment_s:g} s (video.segment_s).")
    if source.duration_s is None:
        notes.append(f"The file gives no duration, so it is {duration_s:g} s (video.duration_s).")
    elif duration_s != source.duration_s:
        notes.append(f"The video lasts {duration_s:g} s (video.duration_s), not the file's {source.duration_s:g} s.")
    return generate(source.ladder_kbps, segment_s, duration_s, variation=wanted.variation)


def _capped(encoding: Encoding, max_kbps: float, notes: list[str]) -> Encoding:
    capped = cap(encoding, max_kbps)
    if len(dropped := encoding.ladder_kbps[len(capped.ladder_kbps) :]):
        notes.append(f"Rungs above {max_kbps:g} kbit/s are dropped: {listed(dropped)}.")
    return capped


def _recut(encoding: Encoding, segment_s: float, keyframe_s: float, notes: list[str]) -> Encoding:
    own_s = encoding.segment_s
    if math.isclose(segment_s, own_s, rel_tol=SAME_LENGTH):
        notes.append(f"The file's own {own_s:g} s segments are kept: they are within 1 % of {segment_s:g} s.")
        return encoding
    percent = 100 * (keyframe_scale(own_s, segment_s, keyframe_s) - 1)
    notes.append(
        f"The video is re-cut from {own_s:g} s to {segment_s:g} s segments. Keyframe overhead changes "
        f"its size by {percent:+.1f} %, an estimate from video.keyframe_s = {keyframe_s:g}."
    )
    return recut(encoding, segment_s, keyframe_s)

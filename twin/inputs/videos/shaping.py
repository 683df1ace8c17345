"""From what a file says to the video that the scenario asked for, with a note for each change."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from simulator.encoding import (
    NOMINAL_SEGMENT_S,
    Encoding,
    cap,
    checked_ladder,
    generate,
    keep_rungs,
    keyframe_scale,
    pay_for_keyframes,
    recut,
    segment_edges_s,
    trim,
    with_vmaf,
)
from simulator.errors import TwinError
from twin.inputs.videos.source import SAME_LENGTH, Source, Wanted, listed

DEFAULT_DURATION_S = 300.0
SAME_RATE_KBPS = 1.0  # people write 4191 for a manifest's 4190760 bit/s


@dataclass(frozen=True)
class VideoFile:
    encoding: Encoding
    whole: Encoding  # before rungs were dropped and before any re-cut
    generated_sizes: bool
    recut: bool  # its sizes depend on `keyframe_s`
    fetched_audio_kbps: float  # as in `Source`
    notes: tuple[str, ...]  # sentences for the user
    paths: tuple[Path, ...]  # the text files that were parsed


def shape(source: Source, wanted: Wanted) -> VideoFile:
    _check_ladder(source, wanted)
    notes = list(source.notes)
    whole = _described(_stated(source) or _generated(source, wanted, notes), source, wanted, notes)
    if wanted.duration_s is not None and wanted.duration_s != whole.duration_s:
        notes.append(f"The first {wanted.duration_s:g} s of {whole.duration_s:g} s are used.")
        whole = trim(whole, wanted.duration_s)
    encoding = _cut(whole, wanted, notes)
    if source.segment_s is None:
        encoding = pay_for_keyframes(encoding, wanted.keyframe_s)
        notes += keyframe_notes(encoding.segment_s, wanted.keyframe_s)
    elif wanted.segment_s is not None and wanted.segment_s != encoding.segment_s:
        encoding = _recut(encoding, wanted.segment_s, wanted.keyframe_s, notes)
    return VideoFile(
        encoding=encoding,
        whole=whole,
        generated_sizes=source.segment_bytes is None,
        recut=encoding.segment_s != (source.segment_s or NOMINAL_SEGMENT_S),
        fetched_audio_kbps=source.fetched_audio_kbps,
        notes=tuple(notes),
        paths=source.paths,
    )


def keyframe_notes(segment_s: float, keyframe_s: float) -> list[str]:
    """What `pay_for_keyframes` did, if anything."""
    change = keyframe_scale(NOMINAL_SEGMENT_S, segment_s, keyframe_s) - 1
    note = f"For keyframes, {segment_s:g} s segments take {change:+.1%} bytes against {NOMINAL_SEGMENT_S:g} s."
    return [note] if change else []


def _check_ladder(source: Source, wanted: Wanted) -> None:
    own, asked = checked_ladder(source.ladder_kbps), wanted.ladder_kbps
    if asked is not None and (len(asked) != len(own) or np.abs(own - asked).max() > SAME_RATE_KBPS):
        raise TwinError(
            f"its ladder is {listed(own)} kbit/s, but ladder_kbps is {listed(asked)}. "
            "Leave ladder_kbps out; max_kbps drops the upper rungs, and rungs any."
        )


def _stated(source: Source) -> Encoding | None:
    if source.segment_bytes is None or source.segment_s is None or source.duration_s is None:
        return None
    segment_edges_s(source.segment_s, source.duration_s)  # refuses a video past the limits
    sizes = np.ascontiguousarray(source.segment_bytes)  # one layout, for compiled code
    vmaf = None if source.vmaf is None else np.ascontiguousarray(source.vmaf)
    return Encoding(source.ladder_kbps, source.segment_s, source.duration_s, sizes, vmaf)


def _generated(source: Source, wanted: Wanted, notes: list[str]) -> Encoding:
    segment_s = source.segment_s or wanted.segment_s or NOMINAL_SEGMENT_S
    duration_s = wanted.duration_s or source.duration_s or DEFAULT_DURATION_S
    notes.append("Segment sizes are generated from the ladder (synthetic): the true ones are not at hand.")
    if source.segment_s is None:
        notes.append(f"The file gives no segment length, so it is {segment_s:g} s (video.segment_s).")
    if source.duration_s is None:
        notes.append(f"The file gives no duration, so it is {duration_s:g} s (video.duration_s).")
    elif duration_s != source.duration_s:
        notes.append(f"The video lasts {duration_s:g} s (video.duration_s), not the file's {source.duration_s:g} s.")
    return generate(source.ladder_kbps, segment_s, duration_s, variation=wanted.variation)


def _described(encoding: Encoding, source: Source, wanted: Wanted, notes: list[str]) -> Encoding:
    """The encoding with all that the file and the scenario say of how it looks."""
    if wanted.vmaf is not None:
        if encoding.vmaf is not None:
            notes.append("video.vmaf replaces the file's own scores.")
        encoding = with_vmaf(encoding, wanted.vmaf)
    codec = source.codec or wanted.codec or ""
    return replace(encoding, codec=codec, resolutions=source.resolutions, audio_kbps=source.muxed_audio_kbps)


def _cut(whole: Encoding, wanted: Wanted, notes: list[str]) -> Encoding:
    """The encoding without the rungs that `rungs` and `max_kbps` drop."""
    kept = whole if wanted.rungs is None else keep_rungs(whole, wanted.rungs)
    if len(dropped := np.setdiff1d(whole.ladder_kbps, kept.ladder_kbps)):
        notes.append(f"video.rungs drops the rungs of {listed(dropped)} kbit/s.")
    capped = kept if wanted.max_kbps is None else cap(kept, wanted.max_kbps)
    if len(dropped := kept.ladder_kbps[len(capped.ladder_kbps) :]):
        notes.append(f"Rungs above {wanted.max_kbps:g} kbit/s are dropped: {listed(dropped)}.")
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

"""What DASH and HLS share: choosing a manifest's rungs, and putting their segments on one even grid."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from simulator.arrays import Floats
from simulator.encoding import BYTES_PER_KBIT, checked_ladder, regrid, segment_edges_s, whole_bytes
from simulator.errors import TwinError
from twin.inputs.videos.source import SAME_LENGTH, Source, listed, plural

MIN_KNOWN_SHARE = 0.9  # of a rung's playing time; below it, the sizes are no longer the file's
DOLBY_VISION = {"dva1": "h264", "dvav": "h264", "dvh1": "hevc", "dvhe": "hevc", "dav1": "av1"}
CODECS = {
    **dict.fromkeys(("avc1", "avc2", "avc3", "avc4"), "h264"),
    **dict.fromkeys(("hvc1", "hev1"), "hevc"),
    **dict.fromkeys(("vvc1", "vvi1"), "vvc"),
    "vp08": "vp8",
    "vp09": "vp9",
    "av01": "av1",
    **DOLBY_VISION,
}
CODEC_NAMES = {"h264": "H.264", **{codec: codec.upper() for codec in ("hevc", "vvc", "vp8", "vp9", "av1")}}
AUDIO_CODECS = ("mp4a", "ac-3", "ec-3", "ac-4", "opus", "vorbis", "flac", "alac", "mp3", "dts", "mha", "mhm")
TEXT_CODECS = ("wvtt", "stpp")
IMAGE_CODECS = ("jpeg", "mjpg", "png")

Entry = TypeVar("Entry")


@dataclass(frozen=True)
class Track(Generic[Entry]):
    kbps: float
    family: str  # a player switches only within one: the codec, and the range, view or adaptation set; may be empty
    entry: Entry  # the manifest's own description
    codec: str = ""
    resolution: str = ""


@dataclass(frozen=True)
class Segments:
    """One rung's segments, as far as the manifest and the local files tell."""

    lengths_s: Floats = field(default_factory=lambda: np.empty(0))
    sizes_bytes: Floats = field(default_factory=lambda: np.empty(0))  # NaN where unknown
    whole: bool = False  # false for the window of a live stream
    is_tagged: bool = False  # some sizes follow from #EXT-X-BITRATE
    notes: tuple[str, ...] = ()

    def known_s(self) -> float:
        return float(self.lengths_s[~np.isnan(self.sizes_bytes)].sum())

    def bytes_per_s(self) -> float:
        """The mean over the segments whose size is known; 0 if there is none."""
        return float(np.nansum(self.sizes_bytes)) / (self.known_s() or math.inf)

    def kbps(self) -> float:
        return float(round(self.bytes_per_s() / BYTES_PER_KBIT))

    def has_sizes(self) -> bool:
        return self.whole and self.known_s() >= MIN_KNOWN_SHARE * float(self.lengths_s.sum())


def video_codec(codecs: str) -> str:
    """The video codec in a `codecs` attribute, as `video.codec` names it; empty if it lists none."""
    tag = _video_tag(codecs)
    return CODECS.get(tag, tag)


def codec_family(codecs: str) -> str:
    """The codec's name for people. Dolby Vision is a family of its own, whichever codec carries it."""
    codec = video_codec(codecs)
    return "Dolby Vision" if _video_tag(codecs) in DOLBY_VISION else CODEC_NAMES.get(codec, codec)


def _video_tag(codecs: str) -> str:
    others = AUDIO_CODECS + TEXT_CODECS + IMAGE_CODECS
    tags = (codec.strip().partition(".")[0].lower() for codec in codecs.split(","))
    return next((tag for tag in tags if tag and not tag.startswith(others)), "")


def refuse_absent_codec(tracks: Iterable[Track[Entry]], codec: str | None) -> None:
    stated = sorted({track.codec for track in tracks} - {""})
    if codec and stated and codec not in stated:
        raise TwinError(f"has no {codec} ladder, only {' and '.join(stated)}. Change video.codec, or leave it out.")


def choose_rungs(tracks: Sequence[Track[Entry]], codec: str | None, notes: list[str]) -> list[Track[Entry]]:
    """The ladder: one track for each rate of the largest family, lowest first. Tracks in `codec` are preferred."""
    tracks = [track for track in tracks if track.codec == codec] or tracks
    rates = dict.fromkeys((track.family, track.kbps) for track in tracks if track.family)
    families = [family for family, _ in Counter(family for family, _ in rates).most_common()]
    if len(families) > 1:
        advice = (
            " See video.codec." if len({track.codec for track in tracks}) > 1 else " To play another, delete this one."
        )
        notes.append(f"The {families[0]} ladder is used. Left out: {', '.join(families[1:])}.{advice}")
    kept = [track for track in tracks if not track.family or track.family == families[0]]
    by_rate = {track.kbps: track for track in reversed(kept)}
    if len(by_rate) < len(kept):
        notes.append(f"Tracks with the same rate are merged: {len(kept)} make {plural(len(by_rate), 'rung')}.")
    return [by_rate[kbps] for kbps in checked_ladder(sorted(by_rate))]


def manifest_source(
    paths: Sequence[Path],
    tracks: Sequence[Track[Segments]],
    notes: list[str],
    stated_s: float | None = None,
    programme: Segments | None = None,
) -> Source:
    """The video that these tracks make, with true sizes if every rung has them.

    The segment length is that of `programme` (the periods that are no adverts), or else of the first timed rung.
    """
    ladder_kbps, rungs = [track.kbps for track in tracks], [track.entry for track in tracks]
    timed = [rung for rung in rungs if len(rung.lengths_s)]
    main = programme if programme and len(programme.lengths_s) else next(iter(timed), None)
    segment_s = _usual_length_s(main.lengths_s) if main else None
    notes += [note for rung in rungs for note in rung.notes]
    if any(rung.is_tagged for rung in rungs):
        notes.append("Segment sizes follow from #EXT-X-BITRATE, which gives them to within 10 %.")
    if segment_s and not all(_is_even(rung.lengths_s, segment_s) for rung in timed):
        lengths_s = np.concatenate([rung.lengths_s for rung in timed])
        notes.append(
            f"Segments last from {lengths_s.min():g} to {lengths_s.max():g} s; "
            f"they are put on an even grid of {segment_s:g} s."
        )
    totals_s = [_total_s(rung.lengths_s, segment_s) for rung in timed if rung.whole and segment_s]
    duration_s, sizes = min(totals_s, default=None), None
    if segment_s and duration_s and all(rung.has_sizes() for rung in rungs):
        if max(totals_s) - duration_s > segment_s / 2:
            notes.append(f"The rungs last up to {max(totals_s):g} s; all are cut to the shortest.")
        sizes = _size_table(rungs, segment_s, duration_s, notes)
    else:
        duration_s = stated_s or duration_s
        if any(rung.whole and rung.known_s() for rung in rungs):
            lacking = [kbps for kbps, rung in zip(ladder_kbps, rungs, strict=True) if not rung.has_sizes()]
            notes.append(f"True sizes are not used, as segments are missing at {listed(lacking)} kbit/s.")
    return Source(
        paths=tuple(dict.fromkeys(paths)),
        ladder_kbps=np.array(ladder_kbps, dtype=np.float64),
        segment_s=segment_s,
        duration_s=duration_s,
        segment_bytes=sizes,
        notes=tuple(dict.fromkeys(notes)),
        codec=next((track.codec for track in tracks if track.codec), ""),
        resolutions=tuple(track.resolution for track in tracks),
    )


def _usual_length_s(lengths_s: Floats) -> float:
    """The median by playing time, without the last segment, which is what was left over."""
    others_s = np.sort(lengths_s[:-1] if len(lengths_s) > 1 else lengths_s)
    return float(f"{others_s[others_s.cumsum().searchsorted(others_s.sum() / 2)]:.12g}")


def _is_even(lengths_s: Floats, segment_s: float) -> bool:
    excess = lengths_s / segment_s - 1
    return bool(np.all(excess <= SAME_LENGTH) and np.all(excess[:-1] >= -SAME_LENGTH))


def _on_grid_s(lengths_s: Floats, segment_s: float) -> Floats:
    """Nearly even lengths count as even, so that each segment keeps its exact size."""
    if not _is_even(lengths_s, segment_s):
        return lengths_s
    return np.append(np.full(len(lengths_s) - 1, segment_s), min(lengths_s[-1], segment_s))


def _total_s(lengths_s: Floats, segment_s: float) -> float:
    return float(f"{_on_grid_s(lengths_s, segment_s).sum():.14g}")


def _size_table(rungs: Sequence[Segments], segment_s: float, duration_s: float, notes: list[str]) -> Floats:
    if missing := sum(int(np.isnan(rung.sizes_bytes).sum()) for rung in rungs):
        notes.append(f"The rung's mean rate stands in for {plural(missing, 'segment')} of unknown size.")
    grid_s = segment_edges_s(segment_s, duration_s)
    columns = []
    for rung in rungs:
        sizes = np.where(np.isnan(rung.sizes_bytes), rung.lengths_s * rung.bytes_per_s(), rung.sizes_bytes)
        edges_s = np.append(0.0, np.cumsum(_on_grid_s(rung.lengths_s, segment_s)))
        columns.append(regrid(sizes, edges_s, grid_s))
    return whole_bytes(np.column_stack(columns))

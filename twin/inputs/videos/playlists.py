"""One HLS playlist, parsed by the m3u8 library and checked for what that library lets through."""

import re
from collections import Counter
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from simulator.encoding import BYTES_PER_KBIT, MAX_SEGMENTS
from simulator.errors import TwinError
from twin.inputs.videos.local_files import local_bytes
from twin.inputs.videos.source import plural, video_text
from twin.inputs.videos.tracks import Segments

Playlist: TypeAlias = Any  # m3u8.M3U8, which has no type annotations

MAX_VARIANTS = 1000
# The tags that matter here: what each must hold, an example, and how many may appear.
TAGS = {
    "#EXTINF": (r"(?=\.?\d)\d{0,6}(\.\d{1,30})?\s*(,.*)?", "4.0,", MAX_SEGMENTS),
    "#EXT-X-BYTERANGE": (r"0*[1-9]\d{0,11}(@\d+)?", "587500@0", MAX_SEGMENTS),
    "#EXT-X-BITRATE": (r"\d{1,8}", "800", MAX_SEGMENTS),
    "#EXT-X-STREAM-INF": (
        r"(.*,)?\s*BANDWIDTH=[1-9]\d{0,11}(\.0*)?\s*(,.*)?",
        "BANDWIDTH=800000",
        MAX_VARIANTS,
    ),
    "#EXT-X-MEDIA": (r".*", "TYPE=AUDIO", MAX_VARIANTS),
    "#EXT-X-PLAYLIST-TYPE": (r".*", "VOD", MAX_VARIANTS),
    "#EXT-X-ENDLIST": (r".*", "", MAX_VARIANTS),
    "#EXT-X-I-FRAMES-ONLY": (r".*", "", MAX_VARIANTS),
    "#EXT-X-IMAGES-ONLY": (r".*", "", MAX_VARIANTS),
}
NEEDS_ADDRESS = ("#EXTINF", "#EXT-X-STREAM-INF")


def read_playlist(path: Path) -> Playlist:
    import m3u8

    text = video_text(path)
    if "#EXTM3U" not in text:
        raise TwinError(f"{path}: has no #EXTM3U line, so it is not an HLS playlist. Save the playlist itself.")
    try:
        return m3u8.loads("\n".join(_checked_lines(text, path)))
    except (ValueError, TypeError, LookupError, ArithmeticError) as error:
        raise TwinError(f"{path}: a tag has a bad attribute ({error!s:.100}). Correct or remove it.") from None


def _checked_lines(text: str, path: Path) -> list[str]:
    """The addresses and the `TAGS`, checked line by line.

    The library would drop a stray address unseen, names no line in its errors, and is quadratic in #EXT-X-KEY tags.
    """
    kept, seen = [], Counter[str]()
    waiting: str | None = None  # the place of a tag whose address is still to come
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        tag, _, value = line.partition(":")
        if line and not line.startswith("#"):
            if not waiting:
                raise TwinError(
                    f"{path}, line {number}: no #EXTINF or #EXT-X-STREAM-INF tag comes before this address. "
                    "Add the tag, or remove the line."
                )
            waiting = None
            kept.append(line)
        elif tag in TAGS:
            pattern, example, limit = TAGS[tag]
            seen[tag] += 1
            if not re.fullmatch(pattern, value.strip()):
                raise TwinError(f"{path}, line {number}: {tag} holds {value[:60]!r}. Write it as {tag}:{example}")
            if seen[tag] > limit:
                raise TwinError(f"{path}, line {number}: more than {limit:,} {tag} tags. Use fewer.")
            if tag in NEEDS_ADDRESS:
                if waiting:
                    break
                waiting = f"line {number}: {tag}"
            kept.append(f"{tag}:{value.strip()}")
    if waiting:
        raise TwinError(f"{path}, {waiting} has no address on the line after it. Add it, or remove the tag.")
    return kept


def segments_of(playlist: Playlist, path: Path) -> Segments:
    """The segments of a media playlist."""

    def size_bytes(part: Any) -> float:
        return float(part.byterange.partition("@")[0]) if part.byterange else local_bytes(path, part.uri)

    if playlist.is_i_frames_only or playlist.is_images_only:
        raise TwinError(f"{path}: holds only I-frames or thumbnails. Name the master playlist.")
    played = [segment for segment in playlist.segments if segment.duration]  # packagers may end on an empty one
    if not played or not all(segment.uri for segment in playlist.segments):
        raise TwinError(f"{path}: is not a whole list of segments (#EXTINF). Save the playlist again.")
    lengths_s = np.array([segment.duration for segment in played])
    sizes_bytes = np.array([size_bytes(segment) for segment in played])
    # An #EXT-X-BITRATE holds until the next, but the library gives it to one segment only.
    rates_kbps = np.array([*accumulate((each.bitrate for each in played), lambda last, own: own or last)], float)
    is_tagged = np.isnan(sizes_bytes) & (rates_kbps > 0)
    empty = len(playlist.segments) - len(played)
    return Segments(
        lengths_s=lengths_s,
        sizes_bytes=np.where(is_tagged, rates_kbps * BYTES_PER_KBIT * lengths_s, sizes_bytes),
        whole=playlist.is_endlist or playlist.playlist_type == "vod",
        is_tagged=bool(is_tagged.any()),
        notes=(f"Left out: {plural(empty, 'segment')} of no length.",) if empty else (),
    )

"""The table of video formats, and which of them a path is in."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from simulator.errors import TwinError
from twin.inputs.text import PARQUET_SUFFIXES
from twin.inputs.videos import comyco, dash, hls, pensieve, sabre
from twin.inputs.videos.source import Source, Wanted, plain_name, video_text

MEDIA_SUFFIXES = (".mp4", ".m4s", ".m4v", ".mkv", ".mov", ".ts", ".webm")
HEAD_CHARACTERS = 10_000


@dataclass(frozen=True)
class Format:
    read: Callable[[Path, Wanted], Source]
    is_named: Callable[[Path], bool]
    mark: str | None = None  # a pattern that gives away a file saved under another name


def _ending_in(*suffixes: str) -> Callable[[Path], bool]:
    return lambda path: plain_name(path).endswith(suffixes) and not path.is_dir()


def _read_table(path: Path, wanted: Wanted) -> Source:
    from twin.inputs.videos import size_table  # it takes polars, which no other format needs

    return size_table.read(path, wanted)


FORMATS = (
    Format(pensieve.read, pensieve.is_named),
    Format(comyco.read, comyco.is_named),
    Format(sabre.read, _ending_in(".json"), r'"(segment_duration_ms|segment_sizes_bits)"'),
    Format(dash.read, _ending_in(".mpd"), r"<(\w+:)?MPD\b"),
    Format(hls.read, _ending_in(".m3u8", ".m3u"), r"#EXTM3U"),
    Format(_read_table, _ending_in(".csv", ".tsv", ".xlsx", *PARQUET_SUFFIXES), r"(?i)bytes[ _-]?\d"),
)
CHOICES = (
    "a DASH or HLS manifest, a Sabre JSON file, a table with bytes_<kbps> columns, "
    "or a folder of Pensieve or Comyco size files"
)


def format_of(path: Path) -> Format:
    try:
        found = _by_name(path) or _by_content(path)
    except OSError as error:
        raise TwinError(f"{path}: cannot be read ({error.strerror}). Name a file you may read.") from None
    if found is None:
        raise TwinError(f"{path}: does not describe a video's segments. Name {CHOICES}.")
    return found


def _by_name(path: Path) -> Format | None:
    return next((each for each in FORMATS if each.is_named(path)), None)


def _by_content(path: Path) -> Format | None:
    if path.is_dir():
        inside = (each for pattern in ("*", "*/*") for each in sorted(path.glob(pattern)))
        example = next((f", such as {each}" for each in inside if _by_name(each)), f": {CHOICES}")
        raise TwinError(f"{path}: this folder is not itself a video. Name one video{example}.")
    if plain_name(path).endswith(MEDIA_SUFFIXES):
        return None
    head = video_text(path)[:HEAD_CHARACTERS]
    return next((each for each in FORMATS if each.mark and re.search(each.mark, head)), None)

"""Sabre's movie files: JSON with a segment length, a ladder and every size in bits."""

from pathlib import Path

import numpy as np

from simulator.errors import TwinError
from twin.inputs.records import parse_json
from twin.inputs.videos.source import MAX_SEGMENT_BYTES, Source, Wanted, video_text

KEYS = ("segment_duration_ms", "bitrates_kbps", "segment_sizes_bits")


def read(path: Path, wanted: Wanted) -> Source:
    movie = parse_json(path, video_text(path))
    for key in KEYS:
        if not isinstance(movie, dict) or key not in movie:
            raise TwinError(f"{path}: has no {key}. A Sabre video is one object with {', '.join(KEYS)}.")
    segment_s = _positive(movie["segment_duration_ms"], f"{path}: segment_duration_ms") / 1000
    ladder_kbps = np.array(_row(movie["bitrates_kbps"], f"{path}: bitrates_kbps"))
    bits = []
    for index, entry in enumerate(_list(movie["segment_sizes_bits"], f"{path}: segment_sizes_bits")):
        place = f"{path}: segment_sizes_bits[{index}]"
        bits.append(row := _row(entry, place))
        if len(row) != len(ladder_kbps):
            raise TwinError(f"{place} has {len(row)} sizes for {len(ladder_kbps)} rates. Give one for each.")
    rising = np.argsort(ladder_kbps)
    sizes = np.array(bits)[:, rising] / 8
    return Source((path,), ladder_kbps[rising], segment_s, segment_s * len(sizes), sizes)


def _list(value: object, place: str) -> list[object]:
    if not isinstance(value, list) or not value:
        raise TwinError(f"{place} is empty or not a list. Give its values in square brackets.")
    return value


def _row(value: object, place: str) -> list[float]:
    return [_positive(each, place) for each in _list(value, place)]


def _positive(value: object, place: str) -> float:
    if not isinstance(value, float) or not 0 < value <= MAX_SEGMENT_BYTES:
        raise TwinError(f"{place} holds {value!r:.40}. Give an unquoted number in (0, {MAX_SEGMENT_BYTES:g}].")
    return value

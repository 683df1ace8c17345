"""Pensieve's size files: `video_size_<q>` lists the bytes of each segment at quality q."""

import math
import re
from pathlib import Path

import numpy as np

from simulator.arrays import Floats
from simulator.encoding import BYTES_PER_KBIT
from simulator.errors import TwinError
from twin.inputs.videos import dash
from twin.inputs.videos.size_lists import SIZE, USUAL_SEGMENTS_S, inferred_segment_s, read_lists
from twin.inputs.videos.source import SAME_LENGTH, Source, Wanted, listed, plain_name

FILE_NAME = re.compile(r"video_size_(\d+)(\.txt|\.csv)?")
WILDCARD = re.compile(r"[*?\[]")


def is_named(path: Path) -> bool:
    if path.is_dir():
        return bool(_size_files(path))
    return bool(FILE_NAME.fullmatch(plain_name(path)) or _matching(path))


def read(path: Path, wanted: Wanted) -> Source:
    folder = path if path.is_dir() else path.parent
    files = _size_files(folder)
    named = _matching(path) or (files if path.exists() else [])
    if not named:
        raise TwinError(f"{path}: no such file. Check the path.")
    _check_numbering(files)
    notes: list[str] = []
    sizes = read_lists(files, SIZE, notes)
    rising = np.argsort(sizes.mean(axis=0), kind="stable")
    if np.any(np.diff(rising) < 0):
        notes.append("The files are not numbered from the smallest up, so they are ordered by size.")
    kept = [rung for rung, index in enumerate(rising) if files[index] in named]
    sizes = sizes[:, rising[kept]]

    manifest = None if wanted.ladder_kbps else _manifest_beside(folder, len(files), wanted)
    if wanted.ladder_kbps:
        if len(wanted.ladder_kbps) != len(kept):
            raise TwinError(
                f"{path}: has {len(kept)} size files, but ladder_kbps has {len(wanted.ladder_kbps)} rates. "
                "Give one for each file; max_kbps drops the upper rungs."
            )
        ladder_kbps = np.array(wanted.ladder_kbps, dtype=np.float64)
        segment_s = inferred_segment_s(path, sizes, ladder_kbps, wanted, notes)
    elif manifest:
        notes.append(f"The ladder is that of {manifest.paths[0].name}, which lies beside the size files.")
        ladder_kbps = manifest.ladder_kbps[kept]
        segment_s = inferred_segment_s(path, sizes, ladder_kbps, wanted, notes, _rounded_s(manifest.segment_s))
    elif wanted.segment_s:
        segment_s = wanted.segment_s
        ladder_kbps = _measured_kbps(sizes, segment_s, notes)
    else:
        raise TwinError(
            f"{path}: these size files state neither their rates nor their segment length. Give "
            f"video.ladder_kbps ({len(kept)} rates), or video.segment_s to have the rates measured."
        )
    paths = (*files, *(manifest.paths if manifest else ()))
    return Source(
        paths,
        ladder_kbps,
        segment_s,
        segment_s * len(sizes),
        sizes,
        notes=tuple(notes),
        codec=manifest.codec if manifest else "",
        resolutions=tuple(manifest.resolutions[rung] for rung in kept) if manifest else (),
    )


def _quality(path: Path) -> int:
    found = FILE_NAME.fullmatch(plain_name(path))
    return int(found[1]) if found else -1


def _size_files(folder: Path) -> list[Path]:
    return sorted((path for path in folder.glob("*") if _quality(path) >= 0), key=_quality)


def _matching(pattern: Path) -> list[Path]:
    """The size files that a glob names; none if it is not a glob."""
    if pattern.exists() or not WILDCARD.search(pattern.name):
        return []
    return [path for path in _size_files(pattern.parent) if path.match(pattern.name)]


def _check_numbering(files: list[Path]) -> None:
    for expected, path in enumerate(files, _quality(files[0])):
        if _quality(path) != expected:
            raise TwinError(f"{path}: stands where video_size_{expected} should. Keep one file for each quality.")


def _manifest_beside(folder: Path, rungs: int, wanted: Wanted) -> Source | None:
    manifests = (dash.read(path, wanted) for path in sorted(folder.glob("*")) if plain_name(path).endswith(".mpd"))
    return next((manifest for manifest in manifests if len(manifest.ladder_kbps) == rungs), None)


def _rounded_s(segment_s: float | None) -> float | None:
    """Pensieve counts its 3.993 s segments as 4 s, and its published results rest on that."""
    near_s = (usual for usual in USUAL_SEGMENTS_S if math.isclose(usual, segment_s or 0, rel_tol=SAME_LENGTH))
    return next(near_s, segment_s)


def _measured_kbps(sizes_bytes: Floats, segment_s: float, notes: list[str]) -> Floats:
    ladder_kbps: Floats = np.rint(sizes_bytes.mean(axis=0) / segment_s / BYTES_PER_KBIT)
    notes.append(
        f"video.segment_s ({segment_s:g}) is taken as the files' own, and the ladder is measured from it: "
        f"{listed(ladder_kbps)} kbit/s. To re-cut the video instead, give video.ladder_kbps."
    )
    return ladder_kbps

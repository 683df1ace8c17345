"""Comyco's video descriptions: `size/` and `vmaf/` hold a file for each rung, named `..._<rate>k`."""

import re
from pathlib import Path

import numpy as np

from simulator.arrays import Floats
from simulator.encoding import checked_ladder
from simulator.errors import TwinError
from twin.inputs.videos.size_lists import SIZE, VMAF, inferred_segment_s, read_lists
from twin.inputs.videos.source import Source, Wanted, about, plain_name, plural

FILE_NAME = re.compile(r"(?:[^.].*_)?(\d+)k(\.txt|\.csv)?")
RESOLUTION = re.compile(r"\d+x\d+")
SEGMENT_S = 4.0  # throughout the published data set


def is_named(path: Path) -> bool:
    return bool(_rung_files(_video_folder(path) / "size")) and (path.is_dir() or _kbps(path) > 0)


def read(path: Path, wanted: Wanted) -> Source:
    if not path.exists():
        raise TwinError(f"{path}: no such file. Check the path.")
    folder = _video_folder(path)
    size_files, vmaf_files = _rung_files(folder / "size"), _rung_files(folder / "vmaf")
    with about(folder / "size"):
        ladder_kbps = checked_ladder([_kbps(file) for file in size_files])
    notes: list[str] = []
    sizes = read_lists(size_files, SIZE, notes)
    vmaf = read_lists(vmaf_files, VMAF, notes) if vmaf_files else None
    if vmaf is not None:
        _check_vmaf(folder, vmaf_files, vmaf, ladder_kbps, len(sizes))
        _fill_gaps(vmaf_files, vmaf, notes)
    segment_s = inferred_segment_s(path, sizes, ladder_kbps, wanted, notes, likely_s=SEGMENT_S)
    return Source(
        paths=(*size_files, *vmaf_files),
        ladder_kbps=ladder_kbps,
        segment_s=segment_s,
        duration_s=segment_s * len(sizes),
        segment_bytes=sizes,
        vmaf=vmaf,
        notes=tuple(notes),
        resolutions=tuple(found[0] if (found := RESOLUTION.match(file.name)) else "" for file in size_files),
    )


def _video_folder(path: Path) -> Path:
    """The folder above `size/`, from that folder, either of its two, or a file in them."""
    folder = path if path.is_dir() else path.parent
    return folder.absolute().parent if folder.absolute().name in ("size", "vmaf") else folder


def _kbps(path: Path) -> int:
    found = FILE_NAME.fullmatch(plain_name(path))
    return int(found[1]) if found else 0


def _rung_files(folder: Path) -> list[Path]:
    return sorted(filter(_kbps, folder.glob("*")), key=_kbps)


def _check_vmaf(folder: Path, files: list[Path], vmaf: Floats, ladder_kbps: Floats, segments: int) -> None:
    if len(vmaf) != segments or not np.array_equal([_kbps(file) for file in files], ladder_kbps):
        raise TwinError(
            f"{folder / 'vmaf'}: lacks the {len(ladder_kbps)} rates and {segments} segments of size/. "
            "Make the two folders agree, or remove this one."
        )


def _fill_gaps(files: list[Path], vmaf: Floats, notes: list[str]) -> None:
    """The published files hold `nan` where the score could not be computed."""
    if gaps := int(np.isnan(vmaf).sum()):
        notes.append(f"Neighbouring segments stand in for {plural(gaps, 'VMAF score')} given as nan.")
    for file, scores in zip(files, vmaf.T, strict=True):
        known = np.flatnonzero(~np.isnan(scores))
        if not len(known):
            raise TwinError(f"{file}: every score is nan. Give scores, or remove the vmaf folder.")
        scores[:] = np.interp(np.arange(len(scores)), known, scores[known])

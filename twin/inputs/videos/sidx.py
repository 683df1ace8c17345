"""The segment index of an MP4 file (the `sidx` box of ISO/IEC 14496-12): lengths and sizes."""

import struct
from pathlib import Path
from typing import BinaryIO

import numpy as np

from simulator.arrays import Floats
from simulator.errors import TwinError

MAX_BOXES = 64  # the index comes before the media, after a handful of boxes
NESTED = 2**31  # the flag on an entry that points to another index


def read_index(path: Path, start: int) -> tuple[Floats, Floats] | None:
    """Lengths in seconds and sizes in bytes; None if there is no flat index from byte `start` on."""
    try:
        with path.open("rb") as file:
            return _entries(file) if _seek_index(file, start, path.stat().st_size) else None
    except (struct.error, ValueError):
        raise TwinError(f"{path}: its segment index is damaged. Copy the file again, or remove it.") from None
    except OSError as error:
        raise TwinError(f"{path}: cannot be read ({error.strerror}). Allow it, or remove it.") from None


def _seek_index(file: BinaryIO, position: int, file_bytes: int) -> bool:
    for _ in range(MAX_BOXES):
        if position + 8 > file_bytes:
            break
        file.seek(position)
        box_bytes, kind = struct.unpack(">I4s", file.read(8))
        if kind == b"sidx":
            return True
        if box_bytes < 8 or kind in (b"moof", b"mdat"):
            break
        position += box_bytes
    return False


def _entries(file: BinaryIO) -> tuple[Floats, Floats] | None:
    version, timescale = struct.unpack(">B7xI", file.read(12))
    rest = struct.Struct(">18xH" if version else ">10xH")  # skips the first time and offset
    [count] = rest.unpack(file.read(rest.size))
    sizes, ticks, _ = np.frombuffer(file.read(12 * count), ">u4").reshape(count, 3).astype(np.float64).T
    if np.any(sizes >= NESTED):
        return None
    if not (count and timescale and sizes.all() and ticks.all()):
        raise ValueError("an empty entry")
    return ticks / timescale, sizes

"""The weights of the rules that are neural networks, and the files that hold them."""

import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from simulator.abr import learned, pensieve
from simulator.arrays import Records
from simulator.errors import TwinError

RULE_FILE = "rule.json"
ORIGINAL_PENSIEVE = 0xBF1BE043  # the CRC-32 of `out_w` in the checkpoint that its authors published
MOST_BYTES = 10 * pensieve.WEIGHTS.itemsize


class Weights(NamedTuple):
    written: str  # as the scenario names them
    path: Path
    values: Records  # just the one


def load_weights(rule: str, written: str, folder: Path) -> Weights:
    path = folder / Path(written).expanduser()
    if not path.exists():
        raise TwinError(f"{path} does not exist. Correct the path, which is relative to the scenario.")
    return Weights(written, *{"learned": _of_training, "pensieve": _of_archive}[rule](path))


def as_lists(values: Records) -> dict[str, Any]:
    return {name: values[name][0].tolist() for name in values.dtype.names or ()}


def _of_training(folder: Path) -> tuple[Path, Records]:
    from twin.saved.opening import opening

    with opening(folder, "rule", "train") as files:
        return folder / RULE_FILE, _filled(np.zeros(1, learned.WEIGHTS), files[RULE_FILE]["weights"])


def _of_archive(path: Path) -> tuple[Path, Records]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MOST_BYTES:
                raise ValueError("it is far too large")
        with np.load(path) as arrays:
            is_original = "out_w" in arrays and zlib.crc32(arrays["out_w"].tobytes()) == ORIGINAL_PENSIEVE
            return path, _filled(np.zeros(1, pensieve.WEIGHTS), {**arrays, "is_original": is_original})
    except (OSError, ValueError, MemoryError, zipfile.BadZipFile) as error:
        raise TwinError(f"{path}: not a network of Pensieve's ({error}). docs/learning.md has the layout.") from None


def _filled(values: Records, arrays: dict[str, Any]) -> Records:
    for name in values.dtype.names or ():
        if name not in arrays or np.shape(arrays[name]) != values.dtype[name].shape:
            raise ValueError(f"it needs `{name}`, of shape {values.dtype[name].shape}")
        values[name] = arrays[name]
        if not np.isfinite(values[name]).all():
            raise ValueError(f"`{name}` is not finite")
    return values

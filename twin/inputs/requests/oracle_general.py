"""libCacheSim's binary `oracleGeneral` records: plain, gzip or zstd."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyzstd

from simulator.errors import TwinError
from twin.inputs.dialect import Stated
from twin.inputs.requests.log import Piece
from twin.options import option

RECORD = np.dtype([("time_s", "<u4"), ("name", "<i8"), ("bytes", "<u4"), ("next_request", "<i8")])
PIECE_RECORDS = 2**15  # they stay in the processor's cache while their fields are taken apart
NEVER, LONGEST = 2**63 - 1, 2**48
OPENERS: dict[str, Any] = {".gz": gzip.open, ".zst": pyzstd.open}


def recognises(path: Path) -> bool:
    suffixes = [suffix for suffix in path.name.lower().split(".")[1:] if f".{suffix}" not in OPENERS]
    return (
        bool(suffixes) and (suffixes[-1] == "bin" or "oraclegeneral" in suffixes) and suffixes[-1] not in ("csv", "txt")
    )


def read(path: Path, stated: Stated) -> Iterator[Piece]:
    if stated.columns:
        raise TwinError(f"{path}: an oracleGeneral file has no columns to name. Leave out {option('columns')}.")
    try:
        with OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            while block := file.read(PIECE_RECORDS * RECORD.itemsize):
                records = np.frombuffer(block, RECORD, len(block) // RECORD.itemsize)
                upcoming = records["next_request"].copy()
                if len(block) % RECORD.itemsize or ((np.abs(upcoming) > LONGEST) & (upcoming != NEVER)).any():
                    raise TwinError(f"{path}: not whole oracleGeneral records of 24 bytes. Copy or convert it again.")
                yield Piece(records["name"], {name: records[name].astype(float) for name in ("time_s", "bytes")})
    except (OSError, EOFError, zlib.error, pyzstd.ZstdError) as error:
        raise TwinError(f"{path}: cannot be read ({error}). Check the path, or copy it again.") from None

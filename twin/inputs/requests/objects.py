"""What a cache stores for a server's responses: whole objects, or slices of the files that are read in ranges."""

from pathlib import Path

import numpy as np

from simulator.arrays import Floats
from simulator.errors import TwinError
from twin.inputs.notes import counted
from twin.inputs.requests.spool import Column, spans
from twin.options import column_option, option

SLICE_BYTES = 1e6
WHOLE, UNRANGED = -1.0, -2.0  # in place of a response's first byte
MOST_UNRANGED = 0.01  # of a log's requests or bytes; so few barely move its miss ratio
CUT_SHORT = 0.9  # of an object's largest response; pages and playlists change by less
MOST_SLICES, MOST_MEAN_SLICES = 2**20, 256  # in a file, and in the mean response


def stored_objects(
    path: Path, columns: dict[str, Column], objects: int, slice_bytes: float
) -> tuple[dict[str, Column], tuple[str, ...]]:
    """The responses as requests for stored objects or slices, and notes on them.

    `key` must count from 0. `bytes` becomes the size of what is stored, and `sent` what the viewer got of it.
    """
    lengths, is_sliced, unranged, totals = np.zeros(objects), np.zeros(objects, bool), np.zeros(2), np.zeros(2)
    for span in spans(columns["key"].rows):
        key, start, sent = (columns[name].read(*span) for name in ("key", "start", "bytes"))
        np.maximum.at(lengths, key, columns["reach"].read(*span))
        is_sliced[key[start >= 0]] = True
        unranged += np.count_nonzero(start == UNRANGED), sent[start == UNRANGED].sum()
        totals += len(sent), sent.sum()
    if (unranged > MOST_UNRANGED * totals).any():
        raise TwinError(
            f"{path}: {unranged[0]:,.0f} of {totals[0]:,.0f} responses are 206 and log no range, so nothing tells "
            'which bytes they share. Log it (in nginx, "$http_range"), or name its column with '
            f"{column_option('range')}. If the files that are read in ranges do not matter, delete their lines."
        )
    longest, mean = lengths[is_sliced].max(initial=0), totals[1] / totals[0] * is_sliced.any()
    if longest > MOST_SLICES * slice_bytes or mean > MOST_MEAN_SLICES * slice_bytes:
        raise TwinError(
            f"{path}: slices of {slice_bytes:,.0f} bytes would number over {MOST_SLICES:,} in a file, or over "
            f"{MOST_MEAN_SLICES} in the mean response. Give a larger {option('slice')}."
        )
    stored = {name: Column(each.dtype) for name, each in columns.items() if name not in ("start", "reach")}
    stored["sent"], smaller = Column(float), 0
    for span in spans(columns["key"].rows, 1 + int(mean / slice_bytes)):
        rows = {name: column.read(*span) for name, column in columns.items()}
        length, sliced = lengths[rows["key"]], is_sliced[rows["key"]]
        is_short = ~sliced & (rows["bytes"] < CUT_SHORT * length)
        rows["sent"], rows["bytes"] = rows["bytes"], np.where(is_short, length, rows["reach"])
        smaller += int((~sliced & (rows["sent"] < length)).sum())
        if is_sliced.any():
            rows = _sliced(rows, length, sliced, slice_bytes)
        for name, column in stored.items():
            column.append(rows[name])
    notes = (
        *counted("responses smaller than their object: cut short, or of a live playlist that changes", smaller),
        *counted("206 responses that log no range, taken as cut short", int(unranged[0])),
        *counted(f"files read in ranges, whose slices of {slice_bytes:,.0f} bytes are the objects", is_sliced.sum()),
    )
    return stored, notes


def _sliced(rows: dict[str, Floats], length: Floats, sliced: np.ndarray, slice_bytes: float) -> dict[str, Floats]:
    """A row for each slice that a response touches. Its key is a name, to be numbered again."""
    start = rows["start"].clip(0)
    first = np.where(sliced, start // slice_bytes, 0).astype(np.int64)
    counts = np.where(sliced, np.ceil((start + rows["sent"]) / slice_bytes) - first, 1).astype(np.int64)
    row = np.repeat(np.arange(len(counts)), counts)
    number = first[row] + np.arange(len(row)) - (counts.cumsum() - counts)[row]
    rows, start, sliced = {name: values[row] for name, values in rows.items()}, start[row], sliced[row]
    low, high = number * slice_bytes, np.minimum((number + 1) * slice_bytes, length[row])
    return rows | {
        "key": rows["key"] * MOST_SLICES + number,
        "bytes": np.where(sliced, high - low, rows["bytes"]),
        "sent": np.where(sliced, np.minimum(high, start + rows["sent"]) - np.maximum(low, start), rows["sent"]),
    }

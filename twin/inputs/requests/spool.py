"""Columns that move to temporary files as they grow, so that a log may be larger than memory."""

import tempfile
import weakref
from collections.abc import Iterator, Mapping
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from simulator.errors import TwinError

CHUNK_ROWS = 2**19
MOST_HELD_ROWS = 2**23  # in memory, at 64 MiB a column
SAMPLES_A_CHUNK = 1024


class Column:
    """A growing column of 8-byte numbers."""

    def __init__(self, dtype: Any) -> None:
        self.dtype, self.rows = np.dtype(dtype), 0
        self._held = np.empty(MOST_HELD_ROWS, dtype)  # pages cost nothing until they are written
        self._file: IO[bytes] | None = None

    def write(self, start: int, values: NDArray[Any]) -> None:
        if start + len(values) <= len(self._held):
            self._held[start : start + len(values)] = values
        else:
            self._write_to_file(start, values)
        self.rows = max(self.rows, start + len(values))

    def append(self, values: NDArray[Any]) -> None:
        self.write(self.rows, values)

    def read(self, start: int, stop: int) -> NDArray[Any]:
        """Rows of the column.

        They are no copy, so do not change them. From a file, the memory is given back with the array.
        """
        if self._file is None:
            return self._held[start:stop]
        return np.asarray(np.memmap(self._file, self.dtype, "c", start * self.dtype.itemsize, stop - start))

    def _write_to_file(self, start: int, values: NDArray[Any]) -> None:
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.close)
                self._file.write(self._held[: self.rows].data)
                self._held = np.empty(0, self.dtype)
            self._file.seek(start * self.dtype.itemsize)
            self._file.write(np.ascontiguousarray(values, self.dtype).data)
            self._file.flush()
        except OSError as error:
            raise TwinError(
                f"{tempfile.gettempdir()}: cannot hold the log ({error.strerror}). Set TMPDIR to a larger folder."
            ) from None


def spans(rows: int, growth: int = 1) -> list[tuple[int, int]]:
    """Chunks, which are shorter for rows that will each become `growth` rows."""
    step = max(CHUNK_ROWS // growth, 1)
    return [(start, min(start + step, rows)) for start in range(0, rows, step)]


def sorted_by(name: str, columns: Mapping[str, Column]) -> dict[str, Column]:
    """A stable sort: each chunk in place, then a merge of one range of values at a time."""
    by, stride = columns[name], max(CHUNK_ROWS // SAMPLES_A_CHUNK, 1)
    samples = []
    for start, stop in spans(by.rows):
        order = by.read(start, stop).argsort(kind="stable")
        for column in columns.values():
            column.write(start, column.read(start, stop)[order])
        samples.append(by.read(start, stop)[::stride].copy())
    limits = np.unique(np.sort(np.concatenate(samples))[::SAMPLES_A_CHUNK])
    merged = {each: Column(column.dtype) for each, column in columns.items()}
    for parts in _parts_between(by, limits):
        order = np.concatenate([by.read(*part) for part in parts]).argsort(kind="stable")
        for each, column in columns.items():
            merged[each].append(np.concatenate([column.read(*part) for part in parts])[order])
    return merged


def _parts_between(by: Column, limits: NDArray[Any]) -> Iterator[list[tuple[int, int]]]:
    """For each limit, the rows of each sorted chunk from it up to the next."""
    cuts = [[*(start + by.read(start, stop).searchsorted(limits)).tolist(), stop] for start, stop in spans(by.rows)]
    for index in range(len(limits)):
        yield [(cut[index], cut[index + 1]) for cut in cuts if cut[index] < cut[index + 1]]

"""Regrouping more rows than memory holds. Few enough rows never touch the disk."""

import shutil
import tempfile
import uuid
import weakref
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from simulator.arrays import Ints
from simulator.errors import TwinError

BUCKETS = 4096
HELD_ROWS = 500_000
GROUP_ROWS = 2**13  # the least that can be read back from a file


class Scratch:
    """Temporary Parquet files, removed when this is garbage-collected, or at exit."""

    @cached_property
    def _folder(self) -> Path:
        folder = Path(tempfile.mkdtemp(prefix="streamtwin-log-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return folder

    def write(self, frame: pl.DataFrame) -> Path:
        try:
            path = self._folder / f"{uuid.uuid4().hex}.parquet"
            frame.write_parquet(path, compression="lz4", statistics=False, row_group_size=GROUP_ROWS)
        except (OSError, pl.exceptions.PolarsError) as error:
            raise TwinError(f"Cannot write temporary files ({error}). Set TMPDIR to a folder with room.") from None
        return path

    def scan(self, paths: list[Path]) -> pl.LazyFrame:
        """A lazy frame of these files. It refers to this object, so the files last as long as it does."""
        return pl.scan_parquet(paths, glob=False).map_batches(
            self._unchanged,
            predicate_pushdown=True,
            projection_pushdown=True,
            validate_output_schema=False,
            streamable=True,
        )

    def _unchanged(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame


class Spill:
    """Takes rows in any order, and gives back all those of a range of buckets."""

    def __init__(self, scratch: Scratch) -> None:
        self.counts = np.zeros(BUCKETS, np.int64)
        self._scratch = scratch
        self._held: list[pl.DataFrame] = []
        self._runs: list[tuple[Path, Ints]] = []  # each is sorted by bucket; with the row at which each begins

    def add(self, frame: pl.DataFrame) -> None:
        """Keep these rows, which have a column made by `bucket`."""
        self.counts += _counts(frame)
        self._held.append(frame)
        if sum(map(len, self._held)) > HELD_ROWS:
            self._write_run()

    def take(self, buckets: slice) -> pl.DataFrame:
        """All the rows of these buckets. Those of one bucket keep the order in which they were added."""
        if self._runs and self._held:
            self._write_run()
        parts = [frame.filter(pl.col("bucket").is_between(buckets.start, buckets.stop, "left")) for frame in self._held]
        for path, starts in self._runs:
            start, stop = starts[[buckets.start, buckets.stop]].tolist()
            parts.append(pl.scan_parquet(path, glob=False).slice(start, stop - start).collect())
        return pl.concat(parts, how="diagonal", rechunk=True).drop("bucket")

    def delete(self) -> None:
        for path, _ in self._runs:
            path.unlink()
        self._held, self._runs = [], []

    def _write_run(self) -> None:
        run = pl.concat(self._held, how="diagonal", rechunk=True)
        self._held = []
        run = run[np.argsort(run["bucket"].to_numpy(), kind="stable")]
        self._runs.append((self._scratch.write(run), np.r_[0, _counts(run).cumsum()]))


def bucket(column: str) -> pl.Expr:
    return (pl.col(column).hash() % BUCKETS).cast(pl.UInt16).alias("bucket")


def bucket_ranges(counts: Ints, most_rows: int) -> Iterator[slice]:
    """Ranges of buckets to read together. Only a single bucket can hold more than `most_rows`."""
    start = rows = 0
    for index in np.flatnonzero(counts).tolist():
        if rows and rows + counts[index] > most_rows:
            yield slice(start, index)
            start, rows = index, 0
        rows += counts[index]
    if rows:
        yield slice(start, BUCKETS)


def _counts(frame: pl.DataFrame) -> Ints:
    return np.bincount(frame["bucket"].to_numpy(), minlength=BUCKETS)

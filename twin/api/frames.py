"""Data frames in place of files. They go through the same readers, so they are checked alike."""

import functools
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

import polars as pl
from threadpoolctl import threadpool_limits

from simulator.errors import TwinError
from twin.notes import keeping_notes

Options = ParamSpec("Options")
Answer = TypeVar("Answer")


class Frame(Protocol):
    """A data frame of polars or pandas."""

    @property
    def columns(self) -> Any: ...


@contextmanager
def as_file(table: str | Path | Frame, name: str = "data frame") -> Iterator[Path]:
    """The path of a file, or of a temporary copy of a frame, which errors call `name`."""
    if isinstance(table, str | Path):
        yield Path(table)
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{name}.parquet")
        _in_seconds(_as_polars(table)).write_parquet(path, compression="uncompressed")
        try:
            yield path
        except TwinError as error:
            said = str(error).replace(f"{path}, line", f"{name}, row").replace(str(path), name)
            raise TwinError(said) from None


def _as_polars(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    if not hasattr(frame, "reset_index") or not hasattr(frame, "columns"):
        raise TwinError(f"Give the path of a file, or a data frame of polars or pandas, not a {type(frame).__name__}.")
    frame = frame.reset_index() if any(frame.index.names) else frame  # an index without a name only numbers the rows
    return pl.DataFrame([_column(str(name), cells) for name, cells in frame.items()])


def _in_seconds(frame: pl.DataFrame) -> pl.DataFrame:
    """Durations as seconds. Each name gets the suffix `_s`, or a reader might take `time` for days."""
    names = {name: f"{name.removesuffix('_s')}_s" for name, dtype in frame.schema.items() if dtype == pl.Duration}
    names = {old: new for old, new in names.items() if new == old or new not in frame}
    return frame.with_columns(frame[name].dt.total_seconds(fractional=True) for name in names).rename(names)


def _column(name: str, cells: Any) -> pl.Series:
    """A column of pandas. polars' own conversion needs pyarrow for most kinds of text, and for time zones."""
    if (values := cells.to_numpy()).dtype.kind in "biufMm":
        return pl.Series(name, values, nan_to_null=True)
    values = cells.astype(object).where(cells.notna(), None).tolist()
    column = pl.Series(name, values, strict=False)
    if column.dtype == pl.Object:  # such as a period, which is read as pandas would write it
        return pl.Series(name, [None if value is None else str(value) for value in values])
    return column


def takes_table(
    function: Callable[Concatenate[Path, Options], Answer],
) -> Callable[Concatenate[str | Path | Frame, Options], Answer]:
    """Wrap a fit, forecast or backtest of a file: it takes a frame too, runs on one thread, and keeps its notes."""

    @functools.wraps(function)
    def call(table: str | Path | Frame, /, *arguments: Options.args, **options: Options.kwargs) -> Answer:
        # The matrices are small, and on a busy machine threads multiply their cost.
        with as_file(table) as path, threadpool_limits(1), keeping_notes():
            return function(path, *arguments, **options)

    return call

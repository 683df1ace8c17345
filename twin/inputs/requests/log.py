"""A request log of any format, read once into time order, and then replayed as often as needed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from simulator.arrays import Floats, Ints, Records
from simulator.cdn.replay import Requests
from simulator.errors import TwinError
from twin.inputs.notes import counted
from twin.inputs.requests.numbering import Numbering
from twin.inputs.requests.objects import stored_objects
from twin.inputs.requests.spool import Column, sorted_by, spans
from twin.options import column_option

MOST_SITES = 1000
MOST_UNKNOWN = 0.02  # of the cache statuses; so few count as misses
COUNTER_SHARE = 0.99  # of steps that are exactly 1, in a time column that only counts the rows


@dataclass(frozen=True)
class Piece:
    """What a format yields: rows in the file's order. The last piece's notes cover them all."""

    name: Ints  # of the object: any 64 bits
    # Those that the log has: `time_s`, `bytes`, `hit` in its own cache, and a server's `start` and `reach`
    columns: Mapping[str, Floats] = field(default_factory=dict)
    site: pl.Series | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class RequestLog:
    """Iterate over it for `Requests`. Memory follows the distinct objects, not the requests."""

    path: Path
    requests: int
    has_times: bool  # if not, a request's time is its number
    has_clock: bool  # times are seconds, not a counter
    has_sizes: bool  # if not, every object has one size: 1, or the one that was given
    equal_sizes: bool
    sites: list[str]  # one empty name, if the log has none
    objects: int
    pair_site: Ints  # by `Requests.pair`
    pair_key: Ints
    pair_bytes: Floats  # at its first request
    notes: tuple[str, ...]
    columns: dict[str, Column]
    object_bytes: float

    def __iter__(self) -> Iterator[Requests]:
        return (self.read(start, stop) for start, stop in spans(self.requests))

    def read(self, start: int, stop: int) -> Requests:
        held = {name: column.read(start, stop) for name, column in self.columns.items()}
        return Requests(
            held["time_s"] if self.has_times else np.arange(start, stop, dtype=float),
            held["key"],
            held["bytes"] if "bytes" in held else np.full(stop - start, self.object_bytes),
            held["site"] if "site" in held else np.zeros(stop - start, np.int64),
            held.get("pair", held["key"]),
        )

    def time_s(self, request: int) -> float:
        return float(self.read(request, request + 1).time_s[0])

    def served(self, first: int) -> pl.DataFrame:
        """What each site served from this request on: viewers' `bytes`, and any misses of the log's own cache."""
        sums = np.zeros((3, len(self.sites)))
        for start, stop in spans(self.requests):
            if (start := max(start, first)) < stop:
                requests = self.read(start, stop)
                held = {name: self.columns[name].read(start, stop) for name in self.columns.keys() & {"sent", "hit"}}
                sent, missed = held.get("sent", requests.bytes), held.get("hit", np.ones(stop - start)) != 1
                sums += [np.bincount(requests.site, each, len(self.sites)) for each in (sent, missed, missed * sent)]
        return pl.DataFrame(dict(zip(("bytes", "logged_misses", "logged_miss_bytes"), sums, strict=True)))

    @property
    def distinct_bytes(self) -> Floats:
        """The size of all the objects requested at each site."""
        return np.bincount(self.pair_site, self.pair_bytes, len(self.sites)).astype(float)


def log_of(path: Path, time_s: Floats, key: Ints, size: Floats, site: Ints, *, objects: int, sites: int) -> RequestLog:
    """The log of requests that are in order of time, and whose objects and sites already have numbers."""
    codes, firsts, pair = np.unique(site * objects + key, return_index=True, return_inverse=True)
    columns = {}
    for name, values in {"time_s": time_s, "key": key, "bytes": size, "site": site, "pair": pair}.items():
        columns[name] = Column(values.dtype)
        columns[name].append(values)
    return RequestLog(
        path=path,
        requests=len(key),
        has_times=True,
        has_clock=True,
        has_sizes=True,
        equal_sizes=False,
        sites=list(map(str, range(sites))),
        objects=objects,
        pair_site=codes // objects,
        pair_key=codes % objects,
        pair_bytes=size[firsts],
        notes=(),
        columns=columns,
        object_bytes=float(size.max()),
    )


def gather(path: Path, pieces: Iterable[Piece], object_bytes: float | None, slice_bytes: float) -> RequestLog:
    """The log of these pieces, sorted by time and numbered. `object_bytes` replaces any sizes that it has."""
    columns, sites, notes = _spool(path, pieces)
    rows, has_times, has_clock = columns["key"].rows, "time_s" in columns, False
    if has_times:
        early, ticks = _steps(columns["time_s"])
        if early:
            columns = sorted_by("time_s", columns)
            notes += counted("requests earlier than the one before, put in order", early)
            _, ticks = _steps(columns["time_s"])
        first_s, last_s = (columns["time_s"].read(row, row + 1)[0] for row in (0, rows - 1))
        has_clock = bool(last_s > first_s and ticks < COUNTER_SHARE * (rows - 1))
    if "start" in columns:
        columns, stored_notes = stored_objects(path, columns, _number_keys(columns["key"]), slice_bytes)
        rows, notes = columns["key"].rows, notes + stored_notes
    if object_bytes:
        columns = {name: column for name, column in columns.items() if name not in ("bytes", "sent")}
    least = most = object_bytes or 1.0
    if "bytes" in columns:
        extremes = [(sizes.min(), sizes.max()) for span in spans(rows) for sizes in [columns["bytes"].read(*span)]]
        least, most = float(np.min(extremes)), float(np.max(extremes))
        if least == most:
            del columns["bytes"]
    objects, first = _number(columns, most)
    return RequestLog(
        path=path,
        requests=rows,
        has_times=has_times,
        has_clock=has_clock,
        has_sizes=not least == most == 1,
        equal_sizes=least == most,
        sites=sites or [""],
        objects=objects,
        pair_site=first["site"],
        pair_key=first["key"],
        pair_bytes=first["bytes"],
        notes=notes,
        columns=columns,
        object_bytes=most,
    )


def _spool(path: Path, pieces: Iterable[Piece]) -> tuple[dict[str, Column], list[str], tuple[str, ...]]:
    columns: dict[str, Column] = {}
    sites: dict[str, None] = {}
    empty = 0
    notes: tuple[str, ...] = ()
    for piece in pieces:
        values: dict[str, Records] = {"key": piece.name, **piece.columns} if len(piece.name) else {}
        if piece.site is not None:
            sites |= dict.fromkeys(piece.site.unique().sort())
            if len(sites) > MOST_SITES:
                raise TwinError(
                    f"{path}: over {MOST_SITES} sites. "
                    f"Name another {column_option('site')}, or none with {column_option('site', '')}."
                )
            values["site"] = piece.site.cast(pl.Enum(list(sites))).to_physical().cast(pl.Int64).to_numpy()
        kept = slice(None) if "bytes" not in values or values["bytes"].all() else values["bytes"] > 0
        rows = columns["key"].rows if columns else 0
        for name, column in values.items():
            if name not in columns:
                columns[name] = Column(column.dtype)
            _pad(columns[name], name, rows)
            columns[name].append(column[kept])
        empty, notes = empty + len(piece.name) - len(piece.name[kept]), piece.notes
    notes += counted("requests of size 0 left out", empty)
    if not columns or not columns["key"].rows:
        raise TwinError(f"{path}: no requests to replay ({'; '.join(notes) or 'it is empty'}). Name another log.")
    for name, held in columns.items():
        _pad(held, name, columns["key"].rows)
    if hits := columns.get("hit"):
        unknown = sum(int(np.isnan(hits.read(*span)).sum()) for span in spans(hits.rows))
        if unknown > MOST_UNKNOWN * hits.rows:
            del columns["hit"]
            notes += counted(
                "requests whose cache status is neither hit nor miss, so no logged ratio is given", unknown
            )
    return columns, list(sites), notes


def _pad(column: Column, name: str, rows: int) -> None:
    """Fill a column for the pieces that had no such field."""
    column.append(np.full(rows - column.rows, np.nan if name == "hit" else 0))


def _steps(times_s: Column) -> tuple[int, int]:
    """How many steps go back in time, and how many go forward by exactly 1."""
    early = ticks = 0
    for start, stop in spans(times_s.rows):
        steps_s = np.diff(times_s.read(max(start - 1, 0), stop))
        early, ticks = early + int(np.count_nonzero(steps_s < 0)), ticks + int(np.count_nonzero(steps_s == 1))
    return early, ticks


def _number_keys(names: Column) -> int:
    """Replace names by keys, and count them."""
    numbering = Numbering()
    for start, stop in spans(names.rows):
        names.write(start, numbering.number(names.read(start, stop))[0])
    return numbering.count


def _number(columns: dict[str, Column], object_bytes: float) -> tuple[int, dict[str, Records]]:
    """Replace names by keys. Returns the count of objects, and each pair's site, key and first size."""
    objects, pairs, at_first = Numbering(), Numbering(), defaultdict(list)
    if "site" in columns:
        columns["pair"] = Column(np.int64)
    for start, stop in spans(columns["key"].rows):
        keys, firsts = objects.number(columns["key"].read(start, stop))
        columns["key"].write(start, keys)
        if "site" in columns:
            numbers, firsts = pairs.number(keys * MOST_SITES + columns["site"].read(start, stop))
            columns["pair"].append(numbers)
        for name, usual in (("site", 0), ("key", 0), ("bytes", object_bytes)):
            held = columns.get(name)
            at_first[name].append(held.read(start, stop)[firsts] if held else np.full(len(firsts), usual))
    return objects.count, {name: np.concatenate(parts) for name, parts in at_first.items()}

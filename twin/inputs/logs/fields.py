"""A table's columns as a log needs them: null where a cell is missing, or the whole column is."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from simulator.arrays import Floats
from simulator.errors import TwinError
from simulator.units import DAY_S, HOUR_S
from twin.inputs.columns import locate
from twin.inputs.logs.source import ROWS, Source, feature_columns
from twin.inputs.logs.units import KBPS_IN, SECONDS_IN, per_unit
from twin.inputs.names import Spellings, column_key
from twin.inputs.sheets import Sheet
from twin.inputs.table import Table
from twin.inputs.tables import located_tables
from twin.section import nearest

NULL_MARKERS = "cells with a null marker, read as empty"
UNSET_IDS = ("null", "undefined", "\\n")  # what JavaScript and databases print for no value
WARNING = "warn|info"
YES = ["true", "t", "yes", "y", "1", "1.0", "wahr", "vrai"]
NO = ["false", "f", "no", "n", "0", "0.0", "falsch", "faux"]

CLOCK_LENGTH = r"^(?:(?P<days>[0-9]+) days?,? )?(?P<h>[0-9]+):(?P<min>[0-5][0-9]):(?P<s>[0-5][0-9](?:\.[0-9]+)?)$"


class Fields:
    def __init__(self, table: Table, source: Source) -> None:
        self.table, self.source = table, source
        self._counted: set[str] = set()

    def text(self, name: str) -> pl.Series:
        """Names, null only where the cell is empty."""
        return self.table.text(name) if name in self.table else self._nulls(pl.String)

    def word(self, name: str) -> pl.Series:
        """One of a format's own words or codes, in lower case. Here `null` and its like are no word."""
        if name not in self.table:
            return self._nulls(pl.String)
        missing = pl.Series(self.table.missing(name))
        self._count_markers(name, missing)
        return self.table.cells(name).str.to_lowercase().set(missing, None)

    def text_or(self, name: str, other: str, *, unset: Sequence[str] = ()) -> pl.Series:
        """An id that the operator may have left unset, or else the vendor's own."""
        first = self.text(name)
        if other not in self.table:
            return first
        is_unset = first.str.to_lowercase().is_in([*UNSET_IDS, *unset]).fill_null(False)
        return pl.select(pl.coalesce(first.set(is_unset, None), self.text(other), first)).to_series()

    def number(self, name: str, divisor: float = 1.0) -> pl.Series:
        if name not in self.table:
            return self._nulls(pl.Float64)
        return self._nullable(name, self.table.numbers(name, missing_ok=True) / divisor)

    def seconds(self, name: str, usual_per_s: float = 1.0) -> pl.Series:
        """Lengths of time in seconds. A unit in the header overrides the format's usual one."""
        if self.holds_clock_lengths(name):
            parts = self.table.cells(name).str.extract_groups(CLOCK_LENGTH).struct.unnest().cast(pl.Float64)
            lengths_s = parts["days"].fill_null(0) * DAY_S + parts["h"] * HOUR_S + parts["min"] * 60 + parts["s"]
            odd = lengths_s.is_null().to_numpy() & ~self.table.missing(name)
            self.table.refuse(name, odd, "is not written like 0:20:00, as others are. Write them all alike.")
            return lengths_s
        return self.number(name, per_unit(self.table, name, SECONDS_IN) or usual_per_s)

    def holds_clock_lengths(self, name: str) -> bool:
        """Whether lengths of time are written like `0:20:00`, or pandas' `0 days 00:20:00`."""
        if name not in self.table or self.table.columns[name].dtype != pl.String:
            return False
        cells = self.table.cells(name)
        return cells.str.contains(":", literal=True).any() and cells.str.contains(CLOCK_LENGTH).any()

    def kbps(self, name: str, usual_per_kbps: float = 1.0) -> pl.Series:
        self.table.refuse_caseless_rate(name)
        return self.number(name, per_unit(self.table, name, KBPS_IN) or usual_per_kbps)

    def time(self, name: str) -> pl.Series:
        if name not in self.table:
            return self._nulls(pl.Float64)
        return self._nullable(name, self.table.times_s(name, missing_ok=True))

    def flag(self, name: str) -> pl.Series:
        words = self.word(name)
        unclear = ~words.is_in(YES + NO).fill_null(True)
        self.table.refuse(name, unclear, "is neither true nor false. Correct it or delete the row.")
        return words.is_in(YES).fill_null(False)

    def has_code(self, name: str) -> pl.Series:
        return (~self.word(name).is_in(NO)).fill_null(False)

    def is_warning(self, name: str) -> pl.Series:
        """Whether an error's severity says that playback went on."""
        return self.word(name).str.contains(WARNING).fill_null(False)

    def key(self, name: str) -> pl.Series:
        ids = self.text(name)
        return ids.hash().set(ids.is_null(), None)

    def rows(self, **columns: Any) -> pl.DataFrame:
        """A frame of these columns of `ROWS` and of the features, without those that are null throughout."""
        for index, feature in enumerate(self.source.features):
            as_number, as_text = feature_columns(index)
            columns[as_text] = self.text(as_text)
            if feature not in self.source.categories:
                try:
                    columns[as_number] = self.number(as_text)
                except TwinError:
                    self.source.categories.add(feature)
        frame: pl.DataFrame = pl.select(**columns)
        said = [name for name in frame.columns if name in ("key", "state") or frame[name].count()]
        return frame.select(said).cast({name: ROWS[name] for name in said if name in ROWS})

    def _nulls(self, kind: Any) -> pl.Series:
        return pl.Series(dtype=kind).clear(len(self.table.lines))

    def _nullable(self, name: str, values: Floats) -> pl.Series:
        self._count_markers(name, pl.Series(np.isnan(values)))
        return pl.Series(values, nan_to_null=True)

    def _count_markers(self, name: str, missing: pl.Series) -> None:
        header = self.table.headers[name]
        if header not in self._counted and self.table.columns[name].dtype == pl.String and missing.any():
            self._counted.add(header)
            self.source.dropped[NULL_MARKERS] += int((self.table.cells(name).filter(missing) != "").sum())


def read_fields(sheet: Sheet, source: Source, spellings: Spellings, required: Sequence[str]) -> Iterator[Fields]:
    header, positions = locate(sheet, spellings, required)
    require_features(sheet.path, source.features, header.cells)
    keys = [column_key(cell) for cell in header.cells]
    positions |= {feature_columns(index)[1]: keys.index(column_key(name)) for index, name in enumerate(source.features)}
    for table in located_tables(sheet, header, positions, required):
        source.notes += [f"{sheet.path.name}: {note}" for note in table.notes]
        yield Fields(table, source)


def require_features(path: Path, features: Sequence[str], names: Sequence[str]) -> None:
    for feature in features:
        if column_key(feature) not in map(column_key, names):
            raise TwinError(f"{path}: no column {feature!r} to use as a feature. {nearest(feature, names)}")


def names_all(sheet: Sheet, spellings: Spellings) -> bool:
    header = sheet.find_header(spellings)
    return header is not None and len(header.matches) == len(spellings)

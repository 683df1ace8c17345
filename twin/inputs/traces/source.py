"""What every trace format is given, and what it gives back."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from simulator.arrays import Floats
from twin.inputs.notes import counted
from twin.inputs.records import Records, nested, parse_json
from twin.inputs.sheets import NUMBER, Header, Sheet, split_line
from twin.inputs.table import Table
from twin.inputs.tables import located_tables

JSON_START = re.compile(r'(\s*(//|#|```).*)?\s*(\{\s*["}]|\[\s*([\[\]{]|[\d.]+\s*,))')


@dataclass(frozen=True)
class Source:
    """An open file, and the format that the user named for it."""

    sheet: Sheet
    format: str | None

    @cached_property
    def document(self) -> Any:
        """The file as one JSON value; None if it is not that."""
        text = self.sheet.start.text
        return parse_json(self.sheet.path, text, lines_ok=True) if JSON_START.match(text) else None

    def records(self, *keys: str) -> Records:
        """The list of objects that lies under these keys of the document, or an empty one."""
        return Records.of(self.sheet.path, nested(self.document, keys), "" if keys else self.sheet.start.text)

    @cached_property
    def bare_header(self) -> Header | None:
        """The shape of the rows that begin with a number, whatever stands above them."""
        head = self.sheet.head
        header = self.sheet.shape_of([line for line in head if NUMBER.match(line.lstrip(' \t",;'))])
        for index, line in enumerate(head if header.cells and self.document is None else ()):
            if NUMBER.fullmatch(next(filter(None, split_line(line, header.separator)), "")):
                return replace(header, line=index)
        return None

    @property
    def bare_width(self) -> int:
        return len(self.bare_header.cells) if self.bare_header else 0

    def bare_table(self, *names: str) -> Table:
        """The rows that begin with a number, whose columns are known by their order."""
        assert self.bare_header
        positions = {name: at for at, name in enumerate(names)}
        (table,) = located_tables(self.sheet, replace(self.bare_header, cells=names), positions, ())
        return table


@dataclass(frozen=True)
class Reading:
    """One link's periods, in playing order. Some may still have no length."""

    rows: Table | Records
    duration_s: Floats
    kbps: Floats
    rtt_ms: Floats | None = None
    notes: tuple[str, ...] = ()
    after_gaps: Sequence[int] = ()  # the periods that follow a long gap
    link: str = ""  # its label, in a table of several


def unused(names: Iterable[str], used: Iterable[str]) -> tuple[str, ...]:
    """A note on the other columns, since one of them may be ours, misspelt."""
    others = sorted(set(names) - {"", *used})
    return counted(f"columns not used ({', '.join(repr(name[:30]) for name in others[:10])})", len(others))

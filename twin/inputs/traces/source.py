"""What every trace format is given, and what it gives back."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from simulator.arrays import Floats
from twin.inputs.notes import counted
from twin.inputs.sheets import Sheet
from twin.inputs.tables import Table
from twin.inputs.traces.records import Records, parse_records


@dataclass(frozen=True)
class Source:
    """An open file, and what the user said about it."""

    sheet: Sheet
    format: str | None
    columns: Mapping[str, str]

    @cached_property
    def records(self) -> Records:
        return parse_records(self.sheet.path, self.sheet.text)

    @property
    def bare_width(self) -> int:
        """How many columns of numbers the file has; 0 if it is something else."""
        layout = self.sheet.number_layout
        return layout.width if layout else 0


@dataclass(frozen=True)
class Reading:
    """Periods in playing order. Some may still have no length."""

    rows: Table | Records
    duration_s: Floats
    kbps: Floats
    rtt_ms: Floats | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Format:
    summary: str
    recognises: Callable[[Source], bool]
    read: Callable[[Source], Reading]


def unused(names: Iterable[str], used: Iterable[str]) -> tuple[str, ...]:
    """A note on the other columns, since one of them may be ours, misspelt."""
    others = sorted(set(names) - {"", *used})
    return counted(f"columns not used ({', '.join(repr(name[:30]) for name in others[:10])})", len(others))

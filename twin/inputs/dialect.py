"""How a table is written, and what the user states about it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from simulator.errors import TwinError
from twin.options import option

SPACES = " "  # as a separator: any run of spaces and tabs
MARKS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "space": SPACES, "point": "."}
CHOICES = {  # each key's pattern, and the same in words
    "separator": (r"[\t;,| ]", "comma, semicolon, tab, bar or space"),
    "header": (r"[0-9]{1,2}|100", "its line, up to 100, or 0 if there is none"),
    "decimal": (r"[.,]", "point or comma"),
    "dates": (
        r"(day|month|year)-first|spreadsheet|.*%.*",
        "day-first, month-first, year-first, spreadsheet, or a pattern such as %d.%m.%Y",
    ),
}


@dataclass(frozen=True)
class Dialect:
    """How a table is written. What the user does not state is settled from the file's head, or else stays None."""

    separator: str | None = None
    header: int | None = None  # its line, or 0 if there is none
    decimal: str | None = None
    dates: str | None = None

    @property
    def notes(self) -> tuple[str, ...]:
        """A note on how it differs from plain CSV, in the words of the `dialect` option."""
        words = {mark: word for word, mark in MARKS.items()}
        plain = {"separator": ",", "header": 1, "decimal": ".", "dates": None}
        odd = [f"{key}={words.get(own, own)}" for key, own in vars(self).items() if own not in (None, plain[key])]
        return (f"read with the dialect {', '.join(odd)}",) if odd else ()


@dataclass(frozen=True)
class Stated:
    """What the user says of a table, which beats whatever we would infer."""

    columns: Mapping[str, str] = field(default_factory=dict)  # ours -> the file's name or number, or "" for none
    dialect: Dialect = Dialect()
    block: str | None = ""  # the scenario's block that has these keys: "" for a command's options, None for neither

    @classmethod
    def of(cls, columns: Mapping[str, Any] | None, dialect: Mapping[str, Any] | None, block: str = "") -> "Stated":
        settings: dict[str, Any] = {key: MARKS.get(str(value), str(value)) for key, value in (dialect or {}).items()}
        for key, value in settings.items():
            if key not in CHOICES:
                raise TwinError(f"A dialect has no {key!r}. Give {', '.join(CHOICES)}.")
            if not re.fullmatch(CHOICES[key][0], value):
                raise TwinError(f"A dialect's {key} cannot be {value!r}. Give {CHOICES[key][1]}.")
            settings[key] = int(value) if key == "header" else value
        return cls({ours: str(theirs) for ours, theirs in (columns or {}).items()}, Dialect(**settings), block)

    def option(self, key: str, *values: str) -> str:
        """How this user would give a key of the dialect, or else a column, any of these values."""
        name = "dialect" if key in CHOICES else "columns"
        return " or ".join(option(name, {key: each}, self.block) for each in values)

    def fix(self, edit: str, key: str, *values: str) -> str:
        """A sentence of advice: an edit to the file, or else the option that spares it."""
        return f"{edit}." if self.block is None else f"{edit}, or add {self.option(key, *values)}."


NO_OPTIONS = Stated(block=None)

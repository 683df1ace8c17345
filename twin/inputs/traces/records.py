"""A JSON list of objects, read by key as a table is read by column."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from simulator.arrays import Floats, Ints
from simulator.errors import TwinError


@dataclass(frozen=True)
class Records:
    path: Path
    text: str  # empty if the list lies within a document, where its lines are not known
    rows: list[dict[str, Any]]
    notes: tuple[str, ...] = ()

    def __contains__(self, key: str) -> bool:
        return any(key in row for row in self.rows)

    @cached_property
    def lines(self) -> Ints:
        """The line on which each object opens."""
        opened = [line.count("{") for line in self.text.split("\n")]
        return np.repeat(np.arange(len(opened)) + 1, opened) if self.text else np.ones(len(self.rows), np.int64)

    def values(self, key: str) -> list[Any]:
        """Under a key that may be dotted; None where it is absent."""
        return [_at(row, key.split(".")) for row in self.rows] if "." in key else [row.get(key) for row in self.rows]

    def amounts(self, key: str, *, missing_ok: bool = False, least: float = 0) -> Floats:
        """Finite numbers. With `missing_ok`, NaN stands for a null or absent one."""
        values = self.values(key)
        numbers = np.array([value if type(value) is float else np.nan for value in values], np.float64)
        for index in np.flatnonzero(~((numbers >= least) & (numbers < np.inf))).tolist():
            if not (missing_ok and values[index] is None):
                found = "missing" if values[index] is None else json.dumps(values[index])[:40]
                raise TwinError(
                    f"{self.path}, line {self.lines[index]}: {key} is {found} in entry {index + 1}. "
                    "Give a number from 0 up, without quotes, or delete the entry."
                )
        return numbers


def _at(row: Any, keys: list[str]) -> Any:
    for key in keys:
        row = row.get(key) if isinstance(row, dict) else None
    return row


def parse_json(path: Path, text: str) -> Any:
    """None if the text is not JSON, or has an object a line, which is a table."""
    if not re.match(r'(\s*(//|#|```).*)?\s*(\{\s*["}]|\[\s*([\[\]{]|[\d.]+\s*,))', text):
        return None
    try:
        return json.loads(text, parse_int=float)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" and text.lstrip().startswith("{"):
            return None
        raise TwinError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}). Correct it.") from None
    except RecursionError:
        return []

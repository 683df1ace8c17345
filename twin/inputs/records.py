"""JSON documents, and the lists of objects in them, which are read by key as a table is read by column."""

import json
from collections.abc import Iterable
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

    @classmethod
    def of(cls, path: Path, rows: Any, text: str = "") -> "Records":
        """Empty unless `rows` is a list of objects."""
        return cls(path, text, rows if isinstance(rows, list) and all(isinstance(row, dict) for row in rows) else [])

    def __contains__(self, key: str) -> bool:
        return any(key in row for row in self.rows)

    @cached_property
    def lines(self) -> Ints:
        """The line on which each object opens."""
        opened = [line.count("{") for line in self.text.split("\n")]
        return np.repeat(np.arange(len(opened)) + 1, opened) if self.text else np.ones(len(self.rows), np.int64)

    def values(self, key: str) -> list[Any]:
        """Each object's value for a key, or None where it has none. Dots join nested keys."""
        return [nested(row, key.split(".")) for row in self.rows] if "." in key else [row.get(key) for row in self.rows]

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


def nested(value: Any, keys: Iterable[str]) -> Any:
    """What lies under these keys, from the outermost in; None if any is absent."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def parse_json(path: Path, text: str, *, lines_ok: bool = False) -> Any:
    """The text as one JSON value. With `lines_ok`, None stands for a table with an object a line.

    Every number is a float, so that none is too long to convert.
    """
    try:
        return json.loads(text, parse_int=float)
    except json.JSONDecodeError as error:
        if lines_ok and error.msg == "Extra data" and text.lstrip().startswith("{"):
            return None
        raise TwinError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}). Correct it.") from None
    except RecursionError:
        raise TwinError(f"{path}, line 1: the JSON is nested too deeply. Save the file again.") from None

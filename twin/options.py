"""Advice that names an option, in the words of whoever called: Python, the command line or a scenario.

Code below the command line knows an option only as an argument of the Python function, such as `score_from`.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeAlias

Wording: TypeAlias = Callable[[str, Any], str]  # an argument's name, and its value or None


def as_python(name: str, value: Any) -> str:
    return name if value is None else f"{name}={value!r}"


_wordings: list[Wording] = [as_python]  # not a context variable, since worker threads must see it too


def option(name: str, value: Any = None, block: str | None = "") -> str:
    """The option alone, or with this value. With a `block`, it is a key of that block of a scenario."""
    if block:
        return f"`{name}: {_as_yaml(value)}` under `{block}:`"
    return f"`{_wordings[-1](name, value)}`"


def column_option(ours: str, theirs: str = "THEIRS") -> str:
    """The option that names one of a table's columns."""
    return option("columns", {ours: theirs})


def _as_yaml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {_as_yaml(each)}" for key, each in value.items()) + "}"
    return value if re.fullmatch(r"[\w-]+", value) else json.dumps(value, ensure_ascii=False)


@contextmanager
def worded(wording: Wording) -> Iterator[None]:
    _wordings.append(wording)
    try:
        yield
    finally:
        _wordings.pop()

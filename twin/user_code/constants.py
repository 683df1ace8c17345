"""What a user's rule or policy can reach, and numba freezes into it. Some of it may come from other files."""

import dataclasses
import hashlib
import site
import sysconfig
from collections import deque
from collections.abc import Iterator, Mapping
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages(), "<")  # `<frozen os>`
SCALARS = int | float | complex | str | bytes | np.generic


def constants_of(plugin: Any) -> str:
    """A digest of the values and functions that its hooks can reach."""
    hasher = hashlib.sha256()
    for value in reached_by(plugin):
        if isinstance(value, np.ndarray) and value.dtype != object:
            hasher.update(f"{value.dtype}{value.shape}".encode() + value.tobytes() + b"\0")
        elif isinstance(value, SCALARS):
            hasher.update(repr(value).encode() + b"\0")
        elif isinstance(value, CodeType):
            hasher.update(value.co_code + repr(value.co_names).encode() + b"\0")
    return hasher.hexdigest()


def reached_by(plugin: Any) -> Iterator[Any]:
    """Each value comes after those that it uses. Libraries are not looked into."""
    return _reached(plugin, (), set())


def is_jitted(value: Any) -> bool:
    """Is it under `@njit`?"""
    return hasattr(type(value), "inspect_llvm")


def is_users_function(value: Any) -> bool:
    return isinstance(value, FunctionType) and not (
        value.__code__.co_filename.startswith(LIBRARIES) or str(value.__module__).startswith("simulator.")
    )


def _reached(value: Any, names: tuple[str, ...], seen: set[Any]) -> Iterator[Any]:
    """`names` are those that the function being read uses, and so may look up in a module."""
    if isinstance(value, tuple | CodeType):
        for item in value.co_consts if isinstance(value, CodeType) else value:
            yield from _reached(item, names, seen)
    elif not isinstance(value, np.ndarray | SCALARS):
        if (id(value), names) in seen:
            return
        seen.add((id(value), names))
        yield from _reached(*_inside(value, names), seen)
    yield value


def _inside(value: Any, names: tuple[str, ...]) -> tuple[tuple[Any, ...], tuple[str, ...]]:
    if isinstance(value, ModuleType):
        return tuple(map(vars(value).get, names)), names
    if isinstance(value, Mapping | list | deque):
        return tuple(value.items() if isinstance(value, Mapping) else value), names
    function = value.py_func if is_jitted(value) else value
    if is_users_function(function):
        names = _names(function.__code__)
        cells = tuple(cell.cell_contents for cell in function.__closure__ or () if cell != CellType())
        return (function.__code__, function.__defaults__, cells, *map(function.__globals__.get, names)), names
    methods = tuple(filter(is_users_function, vars(value if isinstance(value, type) else type(value)).values()))
    if dataclasses.is_dataclass(type(value)):
        return (*methods, *(getattr(value, field.name, None) for field in dataclasses.fields(value))), names
    held = vars(value).items() if methods and hasattr(value, "__dict__") else ()
    return (*methods, *(each for name, each in held if not name.startswith("__"))), names


def _names(code: CodeType) -> tuple[str, ...]:
    inner = (name for each in code.co_consts if isinstance(each, CodeType) for name in _names(each))
    return (*code.co_names, *inner)

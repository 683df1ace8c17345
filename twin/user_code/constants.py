"""What numba freezes into a user's rule or policy. Their file may have read or imported some of it from elsewhere."""

import dataclasses
import hashlib
import sysconfig
from collections.abc import Iterator, Mapping
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

LIBRARIES = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"))


def constants_of(plugin: Any) -> str:
    """A digest of the values and functions that its hooks can reach."""
    hasher = hashlib.sha256()
    for part in _reached(plugin, (), set()):
        hasher.update(part + b"\0")
    return hasher.hexdigest()


def _reached(value: Any, names: tuple[str, ...], seen: set[Any]) -> Iterator[bytes]:
    """`names` are those that the function being read uses, and so may look up in a module."""
    if isinstance(value, np.ndarray) and value.dtype != object:
        yield f"{value.dtype}{value.shape}".encode() + value.tobytes()
    elif isinstance(value, int | float | complex | str | bytes | np.generic):
        yield repr(value).encode()
    elif isinstance(value, CodeType):
        yield value.co_code + repr(value.co_names).encode()
        yield from _reached(value.co_consts, names, seen)
    elif isinstance(value, tuple):
        for item in value:
            yield from _reached(item, names, seen)
    elif (id(value), names) not in seen:
        seen.add((id(value), names))
        yield from _reached(*_inside(value, names), seen)


def _inside(value: Any, names: tuple[str, ...]) -> tuple[tuple[Any, ...], tuple[str, ...]]:
    if isinstance(value, ModuleType):
        return tuple(map(vars(value).get, names)), names
    if isinstance(value, Mapping | list):
        return tuple(value.items() if isinstance(value, Mapping) else value), names
    if dataclasses.is_dataclass(type(value)):
        return tuple(getattr(value, field.name, None) for field in dataclasses.fields(value)), names
    function = value.py_func if hasattr(type(value), "inspect_llvm") else value  # under `@njit`
    if not isinstance(function, FunctionType) or _is_library(function):
        return (), names
    names = _names(function.__code__)
    cells = tuple(cell.cell_contents for cell in function.__closure__ or () if cell != CellType())
    return (function.__code__, function.__defaults__, cells, *map(function.__globals__.get, names)), names


def _is_library(function: FunctionType) -> bool:
    return function.__code__.co_filename.startswith(LIBRARIES) or str(function.__module__).startswith("simulator.")


def _names(code: CodeType) -> tuple[str, ...]:
    inner = (name for each in code.co_consts if isinstance(each, CodeType) for name in _names(each))
    return (*code.co_names, *inner)

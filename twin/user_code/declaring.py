"""What `@twin.rule` and `@twin.policy` have in common."""

import types
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from simulator.arrays import Record, new_record, record_type
from simulator.errors import TwinError
from simulator.parameters import Parameter
from twin.user_code.files import UserCode

Plugin = TypeVar("Plugin")


def declared_fields(
    parameters: Mapping[str, float] | None, state: Mapping[str, Any] | None, *, reserved: tuple[str, ...]
) -> tuple[dict[str, Parameter], dict[str, Any]]:
    """What a decorator was given, checked."""
    declared, initial = dict(parameters or {}), dict(state or {})
    for name, value in (*declared.items(), *initial.items()):
        if not name.isidentifier() or name in reserved or (name in declared and name in initial):
            raise TwinError(f"`{name}` is taken, or is not a Python name. Rename it.")
        if np.asarray(value).dtype.kind not in "bif" or (name in declared and np.ndim(value)):
            raise TwinError(f"`{name}` is {value!r}. Parameters are numbers, and state is numbers or lists of them.")
    return (
        {name: Parameter(value) for name, value in declared.items()},
        {name: np.asarray(value) + 0 if np.ndim(value) else value for name, value in initial.items()},
    )


def shared_record(shared: Mapping[str, Any]) -> Record:
    """A copy of the arrays as one read-only record. Compiled code depends on their shapes, and not on their values."""
    arrays = {name: np.asarray(value) for name, value in shared.items()}
    for name, array in arrays.items():
        if not name.isidentifier() or hasattr(np.record, name) or array.dtype.kind not in "biuf":
            raise TwinError(f"`shared` has `{name}`. Give arrays of numbers, under Python names that numpy's lack.")
    rows = new_record(record_type(**{name: (each.dtype, each.shape) for name, each in arrays.items()}), **arrays).base
    rows.flags.writeable = False
    return rows[0]


def declared_in(code: UserCode, kind: type[Plugin], decorator: Callable[..., Any]) -> Plugin:
    """What the scenario names. A plain function counts as decorated."""
    found = decorator(code.named) if isinstance(code.named, types.FunctionType) else code.named
    if not isinstance(found, kind):
        word = decorator.__name__
        raise TwinError(f"{code.path}: `{code.name}` is not a {word}. Name a function that `@twin.{word}` decorates.")
    return found

"""The code and values that a user's rule or policy can reach. Pickling it finds them all, in whatever file."""

import hashlib
import random
import site
import sys
import sysconfig
from dataclasses import replace
from types import CellType, CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import cloudpickle
import numpy as np

LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages(), "<frozen")
GENERATORS = random.Random | np.random.RandomState | np.random.Generator


class Reach(cloudpickle.Pickler):  # type: ignore[misc]
    """A hash of all that `plugin` can reach, and the random generators among it.

    `code_digest` leaves out the values of a rule's shared arrays, which are not compiled into it.
    The pickle is hashed and never loaded, so a value may stand in for another that cannot be pickled.
    """

    def __init__(self, plugin: Any) -> None:
        hasher = hashlib.sha256()
        super().__init__(SimpleNamespace(write=hasher.update))
        self.generators: list[Any] = []
        shared = getattr(plugin, "shared", None)
        self.dump(plugin if shared is None else replace(plugin, shared=shared.dtype.descr, arrays={}))
        self.code_digest = hasher.hexdigest()
        hasher.update(b"" if shared is None else shared.tobytes())
        self.digest = hasher.hexdigest()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, GENERATORS) and not isinstance(value, random.SystemRandom):  # which has no state
            self.generators.append(value)
            return _standing_for(type(value))
        if is_users(value):  # pickle would name these, and not look inside
            if not isinstance(value, FunctionType):
                return _standing_for(_without_dunders(vars(value)))
            if value.__code__.co_filename:
                return _standing_for(_unplaced(value))
        if isinstance(value, FunctionType | type | ModuleType | CodeType | CellType):
            return super().reducer_override(value)
        if "__wrapped__" in getattr(value, "__dict__", ()):  # by `@njit` or `@functools.cache`
            return _standing_for(value.__wrapped__)
        try:
            parts = value.__reduce_ex__(self.proto)
        except Exception:  # an open file, say, or a model in native code
            return _standing_for(type(value).__name__)
        return _standing_for(parts) if isinstance(parts, str) else parts


def is_users(value: Any) -> bool:
    """Whether this is a function, class or module from outside the libraries and this product."""
    if isinstance(value, type):
        module = sys.modules.get(value.__module__)
        return module is None or module.__name__ == "__main__" or is_users(module)
    if isinstance(value, FunctionType):
        name, paths = value.__module__, [value.__code__.co_filename]
    elif isinstance(value, ModuleType):
        name, paths = value.__name__, [*filter(None, [vars(value).get("__file__")]), *vars(value).get("__path__", ())]
    else:
        return False
    return str(name).partition(".")[0] not in ("simulator", "twin") and any(not p.startswith(LIBRARIES) for p in paths)


def _standing_for(value: Any) -> tuple[Any, ...]:
    """A reduction with `value` as its state, which, unlike an argument, may refer back to what is reduced."""
    return object, (), [value]


def _unplaced(function: FunctionType) -> FunctionType:
    """A copy that does not say which file it is from, so that moving a folder changes no digest."""
    names = _without_dunders(function.__globals__) | {"__name__": "__main__"}
    copy = FunctionType(_unplaced_code(function.__code__), names, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__, copy.__dict__ = function.__kwdefaults__, function.__dict__
    return copy


def _unplaced_code(code: CodeType) -> CodeType:
    inner = tuple(_unplaced_code(each) if isinstance(each, CodeType) else each for each in code.co_consts)
    return code.replace(co_filename="", co_consts=inner)


def _without_dunders(names: Any) -> dict[str, Any]:
    return {name: value for name, value in names.items() if not name.startswith("__") or is_users(value)}

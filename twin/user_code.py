"""Python files that a scenario names: loading them, compiling their functions, and explaining their errors."""

import functools
import os
import re
import sys
import traceback
import types
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from typing import Any

import numpy as np

from simulator import jit
from simulator.errors import TwinError
from simulator.parameters import Parameter
from twin.inputs.text import read_text
from twin.section import nearest

RETURNS = {"an int": ("Integer",), "a number": ("Integer", "Float"), "true or false": ("Boolean",)}  # numba's types


class NotCompilable(Exception):
    """Valid Python, perhaps, but not for numba."""


@dataclass(frozen=True)
class UserCode:
    path: str
    text: str
    name: str
    neighbours: tuple[tuple[str, str], ...]  # the path and text of each file beside it that it imports
    data_stamps: tuple[int, ...]  # so that it is run again once a file that it may read has changed

    def __str__(self) -> str:
        return f"{Path(self.path).name}:{self.name}"

    @property
    def paths(self) -> list[str]:
        return [self.path, *(path for path, _ in self.neighbours)]

    def at(self, function: Callable[..., Any]) -> str:
        return f"{function.__code__.co_filename}, line {function.__code__.co_firstlineno}"

    def explain(self, error: BaseException) -> TwinError:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == self.path]
        if isinstance(error, SyntaxError):
            lines = [error.lineno]
        problem = str(error) if isinstance(error, TwinError) else f"{type(error).__name__}: {error}."
        if lines:
            return TwinError(f"{self.path}, line {lines[-1]}: {problem}")
        fix = "" if isinstance(error, TwinError) else " Run with NUMBA_DISABLE_JIT=1 to see the line."
        return TwinError(f"{self.path}, in `{self.name}`: {problem}{fix}")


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


def read_code(reference: str, folder: Path, default_name: str) -> UserCode:
    """From `file.py` or `file.py:name`."""
    file, _, name = reference.rpartition(".py")
    path = (folder / Path(f"{file}.py").expanduser()).resolve()
    texts, pending = {}, [path]
    while pending:
        source = pending.pop()
        texts[str(source)] = text = read_text(source)
        for statement in re.findall(r"^\s*(?:from|import)\s.*", text, re.MULTILINE):
            imported = (path.with_name(f"{word}.py") for word in re.findall(r"\w+", statement))
            pending += [each for each in imported if each.is_file() and str(each) not in texts]
    stamps, text = _stamps("\n".join(texts.values()), path.parent), texts.pop(str(path))
    return UserCode(str(path), text, name.removeprefix(":") or default_name, tuple(sorted(texts.items())), stamps)


def _stamps(text: str, folder: Path) -> tuple[int, ...]:
    """When each file that it names in quotes was last written."""
    names = re.findall(r"""["']([^"'\n]+\.\w+)["']""", text)
    named = (base / name for name in names for base in (folder, Path()))
    return tuple(each.stat().st_mtime_ns for each in named if os.path.isfile(each))  # noqa: PTH113 - never raises


@functools.cache
def _run_file(path: str, text: str, neighbours: tuple[tuple[str, str], ...], stamps: tuple[int, ...]) -> dict[str, Any]:
    module = types.ModuleType(f"twin_user_{abs(hash((path, text)))}")
    module.__file__, sys.modules[module.__name__] = path, module
    finder = _Neighbours({Path(each).stem: (each, source) for each, source in neighbours})
    sys.meta_path.insert(0, finder)
    sys.path.insert(0, folder := str(Path(path).parent))  # as for a script
    try:
        exec(compile(text, path, "exec"), vars(module))
    finally:
        sys.path.remove(folder)
        sys.meta_path.remove(finder)
        for name in finder.sources:  # so that an edit to one counts in the next run
            if getattr(sys.modules.get(name), "__loader__", None) is finder:
                del sys.modules[name]
    return vars(module)


@dataclass
class _Neighbours(MetaPathFinder, Loader):
    """Imports them from the text that was read, so that a worker needs no files."""

    sources: dict[str, tuple[str, str]]

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        return spec_from_file_location(name, self.sources[name][0], loader=self) if name in self.sources else None

    def exec_module(self, module: types.ModuleType) -> None:
        path, text = self.sources[module.__name__]
        exec(compile(text, path, "exec"), vars(module))


def load_object(code: UserCode) -> Any:
    try:
        names = _run_file(code.path, code.text, code.neighbours, code.data_stamps)
    except (Exception, SystemExit) as error:
        raise code.explain(error) from None
    if code.name not in names:
        public = [name for name in names if not name.startswith("_")]
        raise TwinError(f"{code.path} defines no `{code.name}`. {nearest(code.name, public)}")
    return names[code.name]


@functools.cache
def _allow_helpers(code: UserCode) -> None:
    from numba.extending import register_jitable

    for value in _run_file(code.path, code.text, code.neighbours, code.data_stamps).values():
        if isinstance(value, types.FunctionType) and value.__code__.co_filename in code.paths:
            register_jitable(boundscheck=True, error_model="python")(value)


def compile_function(
    code: UserCode, function: Callable[..., Any], examples: tuple[Any, ...], *, returns: str | None
) -> Any:
    """Compile it for arguments like `examples`. `returns` is one of RETURNS, or None for anything."""
    import numba

    if jit.is_disabled() or function.__module__.startswith("simulator."):
        return function
    _allow_helpers(code)
    try:
        compiled = _compile(function, examples, allocates=False)
    except NotCompilable:
        compiled = _compile(function, examples, allocates=True)
    (result,) = compiled.overloads.values()
    found = result.signature.return_type
    if returns and not isinstance(found, tuple(getattr(numba.types, kind) for kind in RETURNS[returns])):
        said = "None on some path" if isinstance(found, numba.types.Optional) else found
        raise TwinError(f"{code.at(function)}: `{function.__name__}` returns {said}. Return {returns} on every path.")
    _refuse_truncation(code, result.type_annotation)
    return compiled


def _compile(function: Callable[..., Any], examples: tuple[Any, ...], *, allocates: bool) -> Any:
    """Code that makes no arrays or lists needs no reference counts, and runs a fifth faster without."""
    import numba

    compiled = jit.dispatcher(
        function, cache=False, boundscheck=True, error_model="python", _nrt=allocates, **jit.INLINE
    )
    signature = tuple(map(numba.typeof, examples))
    try:
        with warnings.catch_warnings(action="ignore"):
            compiled.compile(signature)
    except Exception as error:  # numba has many ways to say no
        said = re.sub(r"\x1b\[\d+m|Failed in .*\n", "", str(error)).strip() or type(error).__name__
        raise NotCompilable(said.splitlines()[0][:150]) from None
    if not allocates and "NRT_MemInfo" in compiled.inspect_llvm(signature):
        raise NotCompilable("a function that it calls allocates")
    compiled.disable_compile()  # what was checked is what runs
    return compiled


def _refuse_truncation(code: UserCode, typed: Any) -> None:
    """numba would silently drop the fraction of a float stored in a field that started as an int."""
    from numba.core import ir, types

    for statement in (line for block in typed.blocks.values() for line in block.body):
        if isinstance(statement, ir.SetAttr):
            field = typed.typemap[statement.target.name].typeof(statement.attr)
            name = f"`own.{statement.attr}`"
        elif isinstance(statement, ir.SetItem | ir.StaticSetItem):
            field, name = getattr(typed.typemap[statement.target.name], "dtype", None), "this list"
        else:
            continue
        if isinstance(field, types.Integer | types.Boolean) and isinstance(
            typed.typemap[statement.value.name], types.Float
        ):
            raise TwinError(f"{code.path}, line {statement.loc.line}: {truncation(name)}")


def truncation(name: str) -> str:
    return f"{name} starts as whole numbers but is given a float. Start it as 0.0, not 0."

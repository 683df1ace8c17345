"""A user's functions, compiled by numba and checked for what it would get silently wrong."""

import re
import types
import warnings
from collections.abc import Callable
from typing import Any

from simulator import jit
from simulator.errors import TwinError
from twin.user_code.files import UserCode

RETURNS = {"an int": ("Integer",), "a number": ("Integer", "Float"), "true or false": ("Boolean",)}  # numba's types


class NotCompilable(Exception):
    """Valid Python, perhaps, but not for numba."""


def allow_helpers(code: UserCode) -> None:
    """Let compiled code call the plain functions of their files."""
    from numba.extending import register_jitable

    for value in code.names.values():
        if isinstance(value, types.FunctionType) and value.__code__.co_filename in code.paths:
            register_jitable(boundscheck=True, error_model="python")(value)


def compile_function(
    code: UserCode, function: Callable[..., Any], examples: tuple[Any, ...], *, returns: str | None
) -> Any:
    """Compile it for arguments like `examples`. `returns` is one of RETURNS, or None for anything."""
    import numba

    if jit.is_disabled() or function.__module__.startswith("simulator."):
        return function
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

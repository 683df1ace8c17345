"""numba's compiler, with passes that check a user's function. This imports numba."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import ir
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import AnalysisPass, FunctionPass, register_pass
from numba.core.typed_passes import NopythonTypeInference
from numba.core.untyped_passes import InlineClosureLikes

from twin.user_code.mistakes import Mistake, NotCompilable, truncation

WIDENING = (types.Boolean, types.Integer, types.Float)
NAN_TESTS = (math.isnan, math.isfinite, np.isnan, np.isfinite)


def checking_pipeline(checked: Callable[[Any], Any], vmaf_readers: list[bool]) -> type:
    """A pipeline that passes each global through `checked`, and refuses to drop a fraction.

    For each function that reads `video.vmaf`, it adds to `vmaf_readers` whether that also tests for NaN.
    """

    class Checking(CompilerBase):  # type: ignore[misc]
        def define_pipelines(self) -> list[Any]:
            self.state.checked, self.state.vmaf_readers = checked, vmaf_readers
            passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
            passes.add_pass_after(ReplaceGlobals, InlineClosureLikes)
            passes.add_pass_after(CheckTypes, NopythonTypeInference)
            passes.finalize()
            return [passes]

    return Checking


@register_pass(mutates_CFG=False, analysis_only=False)
class ReplaceGlobals(FunctionPass):  # type: ignore[misc]
    _name = "twin_replace_globals"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for statement in block.find_insts(ir.Assign):
                if isinstance(statement.value, ir.Global | ir.FreeVar):
                    statement.value.value = state.checked(statement.value.value)
        return True


@register_pass(mutates_CFG=False, analysis_only=True)
class CheckTypes(AnalysisPass):  # type: ignore[misc]
    _name = "twin_check_types"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for statement in block.body:
                if store := _store(statement, state):
                    _check(statement, *store)
            for read in block.find_exprs("getattr"):
                if read.attr == "vmaf" and isinstance(state.typemap[read.value.name], types.BaseNamedTuple):
                    called = (kind.typing_key for kind in state.typemap.values() if isinstance(kind, types.Function))
                    state.vmaf_readers.append(any(function in NAN_TESTS for function in called))
        return False


def _store(statement: Any, state: Any) -> tuple[str | None, Any, Any] | None:
    """If it stores a value: the field's name, if any, the type of the place, and that of the value."""
    value = getattr(statement, "value", None)
    if isinstance(statement, ir.SetAttr | ir.SetItem | ir.StaticSetItem):
        place, given = state.typemap[statement.target.name], state.typemap[statement.value.name]
        field = statement.attr if isinstance(statement, ir.SetAttr) else statement.index
        if isinstance(place, types.Record) and isinstance(field, str):
            return field, place.typeof(field), given
        return None, place, given
    if isinstance(value, ir.Expr) and value.op == "call" and value.args:
        called = state.typemap[value.func.name]
        if isinstance(called, types.BoundFunction) and "fill" in str(called.typing_key):
            return None, called.this, state.typemap[value.args[0].name]
    return None


def _check(statement: Any, field: str | None, place: Any, given: Any) -> None:
    where = f"{statement.loc.filename}, line {statement.loc.line}"
    if 0 <= _width(place) < _width(given):
        raise Mistake(f"{where}: {truncation(field)}")
    if field and isinstance(place, types.NestedArray) and not isinstance(given, types.NestedArray):
        raise NotCompilable(f"{where}: `own.{field}` is replaced. Write into it, with `own.{field}[:] = ...`.")


def _width(kind: Any) -> int:
    """The rank in WIDENING of a number, or of the widest in an array, list or tuple; -1 for anything else."""
    if isinstance(kind, types.BaseTuple):
        return max(map(_width, kind), default=-1)
    if isinstance(kind, types.Array | types.List):
        return _width(kind.dtype)
    if isinstance(kind, types.IntegerLiteral) and kind.literal_value in (0, 1):
        return 0
    if isinstance(kind, types.Optional):
        return _width(kind.type)
    return next((width for width, each in enumerate(WIDENING) if isinstance(kind, each)), -1)

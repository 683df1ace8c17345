"""numba's compiler, with constant lists and a check of what it would get silently wrong. This imports numba."""

from typing import Any

from numba import types
from numba.core import ir
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import AnalysisPass, FunctionPass, register_pass
from numba.core.typed_passes import NopythonTypeInference
from numba.core.untyped_passes import InlineClosureLikes

from twin.user_code.mistakes import Mistake, NotCompilable, truncation

WIDENING = (types.Boolean, types.Integer, types.Float)


@register_pass(mutates_CFG=False, analysis_only=False)
class FreezeLists(FunctionPass):  # type: ignore[misc]
    """numba takes no list from outside a function, but takes a tuple. Code that changes one still does not compile."""

    _name = "twin_freeze_lists"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for statement in block.find_insts(ir.Assign):
                if isinstance(statement.value, ir.Global | ir.FreeVar):
                    statement.value.value = _frozen(statement.value.value)
        return True


@register_pass(mutates_CFG=False, analysis_only=True)
class CheckStores(AnalysisPass):  # type: ignore[misc]
    _name = "twin_check_stores"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for statement in block.body:
                if store := _store(statement, state):
                    _check(statement, *store)
        return False


class Checking(CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(FreezeLists, InlineClosureLikes)
        passes.add_pass_after(CheckStores, NopythonTypeInference)
        passes.finalize()
        return [passes]


def _frozen(value: Any) -> Any:
    if type(value) not in (list, tuple):
        return value
    mixed = isinstance(value, list) and set(map(type, value)) == {int, float}  # only one type can be indexed
    return tuple(map(float if mixed else _frozen, value))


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
    """Of a number, or of the widest in an array, list or tuple; -1 for anything else."""
    if isinstance(kind, types.BaseTuple):
        return max(map(_width, kind), default=-1)
    if isinstance(kind, types.Array | types.List):
        return _width(kind.dtype)
    if isinstance(kind, types.IntegerLiteral) and kind.literal_value in (0, 1):
        return 0
    if isinstance(kind, types.Optional):
        return _width(kind.type)
    return next((width for width, each in enumerate(WIDENING) if isinstance(kind, each)), -1)

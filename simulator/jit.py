"""Everything that knows numba. It is imported on first use, so commands that simulate nothing start fast."""

import ctypes
import functools
import hashlib
import os
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
import platformdirs

from simulator import compile_cache

Function = TypeVar("Function", bound=Callable[..., Any])
Number = TypeVar("Number")

# Without reference counts, handing an array to a function costs nothing; such code cannot allocate.
LEAN = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
INLINE = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}

LINE_BYTES = 64
AHEAD = 12  # turns of a tight loop that a `prefetch` needs

_unregistered: list[Callable[..., Any]] = []
_linked: dict[int, Any] = {}  # by address; keeps the machine code alive
_cached: dict[str, tuple[int, Any]] = {}  # the linked plug-ins that have a name: their address and their code
_lock = threading.RLock()


@functools.cache
def cache_folder() -> Path:
    """Named after all the source, since numba would miss an edit to a callee in another file."""
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    root = os.environ.get("TWIN_CACHE_DIR") or platformdirs.user_cache_dir("streamtwin")
    return Path(root) / digest.hexdigest()[:16]


def compiled(function: Function) -> Function:
    """Let compiled code call this function, inline. Python callers get it as written.

    It counts no references, so one that returns an array must not be called from code that `allocates`.
    """
    _unregistered.append(function)
    return function


def dispatcher(function: Callable[..., Any], *, cache: bool, **options: Any) -> Any:
    import numba
    from numba.extending import register_jitable

    with _lock:
        _teach_numba()
        while _unregistered:
            register_jitable(**LEAN | INLINE)(_unregistered.pop())
        folder = cache_folder() / f"{function.__module__}.{function.__qualname__}"
        if not cache or is_disabled() or not compile_cache.is_writable(folder):
            return numba.njit(**options)(function)
        # numba reads the folder once, here, so the user's own cached functions stay where they were.
        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            cached = numba.njit(cache=True, **options)(function)
        finally:
            numba.config.CACHE_DIR = users_folder
        if Path(cached.stats.cache_path).is_relative_to(folder):  # numba's settings may send it elsewhere
            compile_cache.guard(cached)
        return cached


def entry(*, allocates: bool = False) -> Callable[[Function], Function]:
    """Compile a function that Python calls. It is cached on disk, and runs without the GIL."""

    def decorate(function: Function) -> Function:
        options = LEAN | {"_nrt": allocates}
        build = functools.cache(lambda: dispatcher(function, cache=True, nogil=True, **options))

        @functools.wraps(function)
        def run(*arguments: Any) -> Any:
            with _lock:
                machine_code = build()
            return machine_code(*arguments)

        return cast(Function, run)

    return decorate


def is_disabled() -> bool:
    import numba

    return bool(numba.config.DISABLE_JIT)


def link(function: Callable[..., int], examples: tuple[Any, ...], *, name: str | None, **options: Any) -> int:
    """Compile a plug-in for arguments like `examples`, and return an address for `call`.

    With a `name`, which must be its alone, it is cached on disk.
    """
    import numba

    if is_disabled():
        _linked[id(function)] = function
        return id(function)
    function.__qualname__ = name or function.__qualname__
    plugin = dispatcher(function, cache=name is not None, **options)
    plugin.compile(numba.int64(*map(numba.typeof, examples)))
    (result,) = plugin.overloads.values()
    address: int = result.library.get_pointer_to_function(result.fndesc.llvm_func_name)
    _linked[address] = plugin
    if name:
        _cached[name] = address, result
    return address


def name_at(address: int) -> str | None:
    """The name of the plug-in that is linked there, if it has one."""
    return next((name for name, (own, _) in list(_cached.items()) if own == address), None)


def with_constants(records: Any, constants: Mapping[str, float | str]) -> Any:
    """A view of the records whose type holds the values of these fields, so that code is compiled for just those.

    A text is the name of a linked plug-in, which can then be inlined. The values travel as the fields' titles.
    """
    if is_disabled():
        return records
    names = records.dtype.names
    formats, offsets = zip(*(records.dtype.fields[name] for name in names), strict=True)
    titles = [f"{name}={constants[name]}" if name in constants else None for name in names]
    layout = {"names": names, "formats": formats, "offsets": offsets, "titles": titles, "itemsize": records.itemsize}
    with _lock:
        for name in constants:
            _teach_constant(name)
    return records.view(np.dtype((np.record, np.dtype(layout, align=True))))  # type: ignore[call-overload]


def call(address: int, arguments: tuple[Any, ...]) -> int:
    """Run a linked plug-in. The caller compiles once, whichever plug-ins it will meet."""
    return cast(int, _linked[address](*arguments))


def as_record(memory: Any, dtype: Any) -> Any:
    """The start of a plug-in's bytes as a record. Compiled, this is a cast, free of `view`'s checks."""
    return memory[: dtype.itemsize].view(dtype)[0]


def record_at(address: int, dtype: Any) -> Any:
    """The record at an address, which someone else keeps alive."""
    return np.frombuffer((ctypes.c_char * dtype.itemsize).from_address(address), dtype)[0]


def prefetch(array: Any, index: int, size: int = 1) -> None:
    """Compiled, this starts to fetch a row's first `size` bytes from memory, so that a later read need not wait."""


@compiled
def unsigned(index: int) -> int:
    """This spares numba's test for a negative index, which can be a fifth of a tight loop's time."""
    return np.uint32(index)  # type: ignore[return-value]


def either(condition: bool, if_true: Number, if_false: Number) -> Number:
    """Compiled, this never branches: for a condition that the processor could not predict."""
    return if_true if condition else if_false


def rarely(condition: bool) -> bool:
    """Compiled, this always branches, so that the usual way need not wait for the condition to be worked out."""
    return condition


@functools.cache
def _teach_constant(name: str) -> None:
    from numba import types
    from numba.extending import lower_getattr

    def read(context: Any, builder: Any, kind: Any, record: Any) -> Any:
        field = kind.fields[name]
        if not str(field.title).startswith(f"{name}="):
            return context.get_getattr(kind, None)(context, builder, kind, record, name)
        if (value := field.title.partition("=")[2]) not in _cached:
            return context.get_constant(field.type, field.type.cast_python_value(float(value)))
        _, plugin = _cached[value]
        context.add_linking_libs([plugin.library])
        function = context.declare_function(builder.module, plugin.fndesc)
        return builder.ptrtoint(function, context.get_value_type(field.type))

    lower_getattr(types.Record, name)(read)


@functools.cache
def _teach_numba() -> None:
    from llvmlite import ir
    from numba import types
    from numba.core import cgutils
    from numba.extending import lower_builtin, type_callable

    def lower_call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention, kinds = context.call_conv, tuple(signature.args[1])
        target = builder.inttoptr(values[0], convention.get_function_type(types.int64, kinds).as_pointer())
        arguments = cgutils.unpack_tuple(builder, values[1])
        status, answer = convention.call_function(builder, target, types.int64, kinds, arguments)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return answer

    def lower_as_record(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        memory = context.make_array(signature.args[0])(context, builder, values[0])
        return builder.bitcast(memory.data, context.get_value_type(signature.return_type))

    def lower_record_at(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(signature.return_type))

    def lower_prefetch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, word = context.make_array(signature.args[0])(context, builder, values[0]), cgutils.int32_t
        offset = builder.mul(
            context.cast(builder, values[1], signature.args[1], types.intp), builder.extract_value(array.strides, 0)
        )
        row = builder.gep(builder.bitcast(array.data, cgutils.voidptr_t), [offset])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        size = context.cast(builder, values[2], signature.args[2], types.intp) if values[2:] else offset.type(1)
        with cgutils.for_range_slice(builder, offset.type(0), size, offset.type(LINE_BYTES)) as (line, _):
            builder.call(hint, [builder.gep(row, [line]), word(0), word(3), word(1)])  # read, every level, data
        return context.get_dummy_value()

    def lower_either(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        both = (context.cast(builder, values[at], signature.args[at], signature.return_type) for at in (1, 2))
        chosen = builder.select(values[0], *both)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    def lower_rarely(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        expect = builder.module.declare_intrinsic(
            "llvm.expect", [cgutils.bool_t], ir.FunctionType(cgutils.bool_t, [cgutils.bool_t] * 2)
        )
        return builder.call(expect, [values[0], cgutils.false_bit])

    type_callable(rarely)(lambda _: lambda condition: types.boolean)
    lower_builtin(rarely, types.Boolean)(lower_rarely)
    type_callable(either)(lambda typing: lambda condition, if_true, if_false: typing.unify_types(if_true, if_false))
    lower_builtin(either, types.Boolean, types.Number, types.Number)(lower_either)
    type_callable(prefetch)(lambda _: lambda array, index, size=None: types.none)
    lower_builtin(prefetch, types.Array, types.VarArg(types.Integer))(lower_prefetch)
    type_callable(call)(lambda _: lambda address, arguments: types.int64)
    lower_builtin(call, types.Integer, types.BaseTuple)(lower_call)
    type_callable(as_record)(lambda _: lambda memory, dtype: dtype.dtype)
    lower_builtin(as_record, types.Array, types.DType)(lower_as_record)
    type_callable(record_at)(lambda _: lambda address, dtype: dtype.dtype)
    lower_builtin(record_at, types.Integer, types.DType)(lower_record_at)

"""A user's functions, compiled by numba and checked for what it would get silently wrong."""

import itertools
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from simulator import jit
from twin.user_code.mistakes import Mistake, NotCompilable, place_of
from twin.user_code.reach import LIBRARIES, is_users

RETURNS = {"an int": ("Integer",), "a number": ("Integer", "Float"), "true or false": ("Boolean",)}  # numba's types
FIXES = {  # by what numba says
    "IMPORT_NAME": "it imports while it runs. Move the import to the top of the file.",
    "STORE_GLOBAL|STORE_DEREF": "it changes a variable outside it. Keep that in `state=`.",
    "no attribute 'args'": "an array that `*=` or the like changes is read-only or whole. Copy it, or start it as 0.0.",
    "<class 'dict'>|reflected list.* in globals|getitem.*Tuple": (
        "it uses a dict, or a mixed list. Make a constant table an `np.array`."
    ),
}


class Compiler:
    """Makes checked copies of a user's functions, and of those that they call. The originals are left as they are."""

    def __init__(self, vmaf_readers: list[bool] | None = None, **options: Any) -> None:
        from twin.user_code.pipeline import checking_pipeline

        pipeline = checking_pipeline(self.checked, [] if vmaf_readers is None else vmaf_readers)
        self._options = {"boundscheck": True, "pipeline_class": pipeline, **options}
        self._copies: dict[Any, Any] = {}

    def checked(self, value: Any) -> Any:
        """What compiled code gets in place of a global. numba takes no list from outside, but takes a tuple."""
        if type(value) in (list, tuple):
            is_mixed = isinstance(value, list) and set(map(type, value)) == {int, float}  # so it could not be indexed
            return tuple(map(float if is_mixed else self.checked, value))
        if isinstance(value, ModuleType) and is_users(value):
            module = ModuleType(value.__name__)
            vars(module)["__getattr__"] = lambda name: self.checked(getattr(value, name))
            return module
        function = value.py_func if is_jitted(value) else value
        return self.copy_of(value) if isinstance(function, FunctionType) and is_users(function) else value

    def copy_of(self, value: Any) -> Any:
        """The checked copy of a function, whether plain or under `@njit`."""
        if value not in self._copies:
            function = getattr(value, "py_func", value)
            errors = value.targetoptions.get("error_model", "python") if is_jitted(value) else "python"
            copy = self._copies[value] = jit.dispatcher(function, cache=False, error_model=errors, **self._options)
            if declared := _declared_signatures(value):
                for signature in declared:
                    _compile_for_reading(copy, signature)
                copy.disable_compile()
        return self._copies[value]


def is_jitted(value: Any) -> bool:
    """Whether this is a function under `@njit`."""
    return hasattr(type(value), "inspect_llvm")


def _declared_signatures(function: Any) -> list[Any]:
    """The signatures that were given to `@njit`. With any, it refuses to compile."""
    if is_jitted(function) and function.signatures:
        try:
            function.compile(function.signatures[0])
        except RuntimeError:
            return list(function.nopython_signatures)
    return []


def _compile_for_reading(helper: Any, signature: Any) -> None:
    """`float64[:]` refuses the video's read-only arrays, so each array that it does not write to is declared so."""
    from numba import types
    from numba.core.errors import TypingError

    kinds = ((kind.copy(readonly=True), kind) if type(kind) is types.Array else (kind,) for kind in signature.args)
    *lenient, _ = itertools.product(*kinds)
    for arguments in lenient:
        with suppress(TypingError):
            helper.compile(signature.return_type(*arguments))
            return
    helper.compile(signature)


def compile_hook(
    hook: Callable[..., Any], examples: tuple[Any, ...], returns: str | None, vmaf_readers: list[bool] | None = None
) -> Any:
    """Compile it for arguments like `examples`. `returns` is one of RETURNS, or None for anything."""
    import numba

    hook = getattr(hook, "py_func", hook)  # under `@njit`
    if jit.is_disabled() or str(hook.__module__).startswith("simulator."):
        return hook
    try:
        compiled = _compile(hook, examples, vmaf_readers, allocates=False)
    except NotCompilable:
        compiled = _compile(hook, examples, vmaf_readers, allocates=True)
    found = compiled.nopython_signatures[0].return_type
    if returns and not isinstance(found, tuple(getattr(numba.types, kind) for kind in RETURNS[returns])):
        said = "None on some path" if isinstance(found, numba.types.Optional) else found
        raise Mistake(f"{place_of(hook)}: `{hook.__name__}` returns {said}. Return {returns} on every path.")
    return compiled


def _compile(
    hook: Callable[..., Any], examples: tuple[Any, ...], vmaf_readers: list[bool] | None, *, allocates: bool
) -> Any:
    """Code that makes no arrays or lists needs no reference counts, and runs a fifth faster without."""
    import numba

    compiled = Compiler(vmaf_readers, _nrt=allocates, **jit.INLINE).copy_of(hook)
    signature = tuple(map(numba.typeof, examples))
    try:
        with warnings.catch_warnings(action="ignore"):
            compiled.compile(signature)
    except (Mistake, NotCompilable):
        raise
    except Exception as error:  # numba has many ways to say no
        raise NotCompilable(_obstacle(error, hook)) from None
    if not allocates and "NRT_MemInfo" in compiled.inspect_llvm(signature):
        raise NotCompilable("a function that it calls allocates")
    compiled.disable_compile()  # what was checked is what runs
    return compiled


def _obstacle(error: Exception, function: Callable[..., Any]) -> str:
    """The first place that numba names outside libraries, and the gist of what it says."""
    said = re.sub(r"\x1b\[\d+m|Failed in .*\n", "", str(error)).strip() or type(error).__name__
    places = re.findall(r'(?:File "|Raised from )(.+?\.py)(?:", line | \()(\d+)', said)
    resolved = ((str(Path(path).resolve()), line) for path, line in places)
    theirs = (f"{path}, line {line}" for path, line in resolved if not path.startswith(LIBRARIES))
    gist = next((fix for sign, fix in FIXES.items() if re.search(sign, said)), said.splitlines()[0][:150])
    return f"{next(theirs, place_of(function))}: {gist}"

"""A user's functions, compiled by numba and checked for what it would get silently wrong."""

import itertools
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from simulator import jit
from simulator.errors import TwinError
from twin.user_code.constants import LIBRARIES, is_jitted, is_users_function, reached_by
from twin.user_code.files import UserCode
from twin.user_code.mistakes import Mistake, NotCompilable

RETURNS = {"an int": ("Integer",), "a number": ("Integer", "Float"), "true or false": ("Boolean",)}  # numba's types
FIXES = {  # by what numba says
    "IMPORT_NAME": "it imports while it runs. Move the import to the top of the file.",
    "STORE_GLOBAL|STORE_DEREF": "it changes a variable outside it. Keep that in `state=`.",
    "no attribute 'args'": "an array that `*=` or the like changes is read-only or whole. Copy it, or start it as 0.0.",
    "<class 'dict'>|reflected list.* in globals|getitem.*Tuple": (
        "it uses a dict, or a mixed list. Make a constant table an `np.array`."
    ),
}


def allow_helpers(code: UserCode) -> None:
    """Let compiled code call their plain functions, which are checked as their hooks are."""
    from numba.extending import register_jitable

    for function in dict.fromkeys(filter(is_users_function, reached_by(code.named))):
        register_jitable(**_checks())(function)
    check_jitted_helpers(code)


def check_jitted_helpers(code: UserCode) -> None:
    """Their own `@njit` would let an index run past the end, and so would the code that it has cached."""
    from numba.core.caching import NullCache

    pipeline = _checks()["pipeline_class"]
    for helper in filter(is_jitted, reached_by(code.named)):
        if is_users_function(helper.py_func) and helper._compiler.pipeline_class is not pipeline:
            helper.targetoptions["boundscheck"] = True
            helper._compiler.pipeline_class, helper._cache = pipeline, NullCache()
            declared = [] if helper._can_compile else helper.nopython_signatures
            helper._reset_overloads()
            helper.disable_compile(False)
            for signature in declared:
                _compile_for_reading(helper, signature)
            helper.disable_compile(bool(declared))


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


def _checks() -> dict[str, Any]:
    from twin.user_code.pipeline import Checking

    return {"boundscheck": True, "error_model": "python", "pipeline_class": Checking}


def compile_function(
    code: UserCode, function: Callable[..., Any], examples: tuple[Any, ...], *, returns: str | None
) -> Any:
    """Compile it for arguments like `examples`. `returns` is one of RETURNS, or None for anything."""
    import numba

    if jit.is_disabled() or function.__module__.startswith("simulator."):
        return function
    function = getattr(function, "py_func", function)  # under `@njit`
    try:
        compiled = _compile(function, examples, allocates=False)
    except NotCompilable:
        compiled = _compile(function, examples, allocates=True)
    (result,) = compiled.overloads.values()
    found = result.signature.return_type
    if returns and not isinstance(found, tuple(getattr(numba.types, kind) for kind in RETURNS[returns])):
        said = "None on some path" if isinstance(found, numba.types.Optional) else found
        raise TwinError(f"{code.at(function)}: `{function.__name__}` returns {said}. Return {returns} on every path.")
    return compiled


def _compile(function: Callable[..., Any], examples: tuple[Any, ...], *, allocates: bool) -> Any:
    """Code that makes no arrays or lists needs no reference counts, and runs a fifth faster without."""
    import numba

    compiled = jit.dispatcher(function, cache=False, _nrt=allocates, **_checks(), **jit.INLINE)
    signature = tuple(map(numba.typeof, examples))
    try:
        with warnings.catch_warnings(action="ignore"):
            compiled.compile(signature)
    except (Mistake, NotCompilable):
        raise
    except Exception as error:  # numba has many ways to say no
        raise NotCompilable(_obstacle(error, function)) from None
    if not allocates and "NRT_MemInfo" in compiled.inspect_llvm(signature):
        raise NotCompilable("a function that it calls allocates")
    compiled.disable_compile()  # what was checked is what runs
    return compiled


def _obstacle(error: Exception, function: Callable[..., Any]) -> str:
    """The first place that numba names outside libraries, and the gist of what it says."""
    said = re.sub(r"\x1b\[\d+m|Failed in .*\n", "", str(error)).strip() or type(error).__name__
    places = re.findall(r'(?:File "|Raised from )(.+?\.py)(?:", line | \()(\d+)', said)
    resolved = ((str(Path(path).resolve()), line) for path, line in places)
    theirs = (place for place in resolved if not place[0].startswith(LIBRARIES))
    path, line = next(theirs, (function.__code__.co_filename, function.__code__.co_firstlineno))
    gist = next((fix for sign, fix in FIXES.items() if re.search(sign, said)), said.splitlines()[0][:150])
    return f"{path}, line {line}: {gist}"

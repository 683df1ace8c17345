"""Python files that a scenario names: reading them, running them, and explaining their errors."""

import re
import sys
import traceback
import types
from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import cached_property
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from typing import Any

from simulator.errors import TwinError
from twin.inputs.text import read_text
from twin.section import nearest
from twin.user_code.constants import constants_of


@dataclass(frozen=True)
class UserCode:
    """One reading of a file. Each is run once, so each run of a scenario sees what the file would load then."""

    path: str
    text: str
    name: str
    neighbours: tuple[tuple[str, str], ...]  # the path and text of each file beside it that it imports

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets only the text, and runs it for itself."""
        return UserCode, astuple(self)

    def __str__(self) -> str:
        return f"{Path(self.path).name}:{self.name}"

    @property
    def paths(self) -> list[str]:
        return [self.path, *(path for path, _ in self.neighbours)]

    @cached_property
    def names(self) -> dict[str, Any]:
        """All that the file defines."""
        try:
            return _run_file(self.path, self.text, self.neighbours)
        except (Exception, SystemExit) as error:
            raise self.explain(error) from None

    @property
    def named(self) -> Any:
        if self.name not in self.names:
            public = [name for name in self.names if not name.startswith("_")]
            raise TwinError(f"{self.path} defines no `{self.name}`. {nearest(self.name, public)}")
        return self.names[self.name]

    @cached_property
    def constants(self) -> str:
        """Equal readings with equal constants compile to the same code."""
        return constants_of(self.named)

    @property
    def identity(self) -> tuple[Any, ...]:
        return self.text, self.neighbours, self.constants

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
    text = texts.pop(str(path))
    return UserCode(str(path), text, name.removeprefix(":") or default_name, tuple(sorted(texts.items())))


def _run_file(path: str, text: str, neighbours: tuple[tuple[str, str], ...]) -> dict[str, Any]:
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

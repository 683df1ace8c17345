"""Python files that a scenario names: reading them, running them, and explaining their errors."""

import builtins
import re
import sys
import threading
import traceback
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass, field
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
from twin.user_code.mistakes import Mistake

_importing = threading.RLock()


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
        if isinstance(error, Mistake):
            return error
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == self.path]
        if isinstance(error, SyntaxError):
            lines = [error.lineno]
        problem = str(error) if isinstance(error, TwinError) else f"{type(error).__name__}: {error}."
        if "No matching definition" in problem:
            problem += " Remove the signature from `@njit`, and pass a `.copy()` of an array that it changes."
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
    finder = _Neighbours(str(Path(path).parent), {Path(each).stem: (each, source) for each, source in neighbours})
    with finder.importable():
        finder.run(module, path, text)
    return vars(module)


@dataclass(eq=False)
class _Neighbours(MetaPathFinder, Loader):
    """Imports them from the text that was read, so that a worker needs no files."""

    folder: str
    sources: dict[str, tuple[str, str]]
    modules: dict[str, types.ModuleType] = field(default_factory=dict)  # of this reading alone

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        return spec_from_file_location(name, self.sources[name][0], loader=self) if name in self.sources else None

    def exec_module(self, module: types.ModuleType) -> None:
        self.run(module, *self.sources[module.__name__])

    def run(self, module: types.ModuleType, path: str, text: str) -> None:
        """An `import` inside a function comes later, and must find the same files."""
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self.importable()(builtins.__import__)}
        exec(compile(text, path, "exec"), vars(module))

    @contextmanager
    def importable(self) -> Iterator[None]:
        if self in sys.meta_path:  # a file is being run
            yield
            return
        with _importing:
            sys.meta_path.insert(0, self)
            sys.path.insert(0, self.folder)  # as for a script
            sys.modules.update({name: each for name, each in self.modules.items() if name not in sys.modules})
            try:
                yield
            finally:
                sys.path.remove(self.folder)
                sys.meta_path.remove(self)
                for name in self.sources:  # so that an edit to one counts in the next run
                    if getattr(sys.modules.get(name), "__loader__", None) is self:
                        self.modules[name] = sys.modules.pop(name)

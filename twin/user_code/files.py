"""Python files that a scenario names: reading them, running them, and explaining their errors."""

import importlib
import re
import sys
import tempfile
import threading
import traceback
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from simulator.errors import TwinError
from twin.inputs.text import read_text
from twin.section import nearest
from twin.user_code.mistakes import Mistake
from twin.user_code.reach import Reach

_importing = threading.RLock()


@dataclass(frozen=True)
class UserCode:
    """One reading of a file. Each is run once, so each run of a scenario sees what the file would load then."""

    path: str
    text: str
    name: str
    neighbours: tuple[tuple[str, str], ...] = ()  # the path and text of each file beside it that it imports
    function: Any = field(default=None, compare=False)  # given from Python, in place of the text

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets only the text, and runs it for itself."""
        return UserCode, (self.path, self.text, self.name, self.neighbours)

    def __str__(self) -> str:
        return f"`{self.name}`" if self.function else f"{Path(self.path).name}:{self.name}"

    @property
    def paths(self) -> list[str]:
        return [self.path, *(path for path, _ in self.neighbours)]

    @property
    def named(self) -> Any:
        """The rule or policy, as the file defines it."""
        if self.function:
            return self.function
        if self.name not in self._names:
            public = [name for name in self._names if not name.startswith("_")]
            raise TwinError(f"{self.path} defines no `{self.name}`. {nearest(self.name, public)}")
        return self._names[self.name]

    @cached_property
    def reach(self) -> Reach:
        return Reach(self.named)

    @property
    def identity(self) -> tuple[Any, ...]:
        return self.text, self.neighbours, self.reach.digest

    @property
    def namespaces(self) -> list[dict[str, Any]]:
        """The globals of the file, and of the neighbours that it has imported."""
        return [self._names, *map(vars, self._modules.values())]

    @cached_property
    def _modules(self) -> dict[str, ModuleType]:
        return {}

    @cached_property
    def _names(self) -> dict[str, Any]:
        module = ModuleType(f"twin_user_{zlib.crc32(self.text.encode())}")
        module.__file__, sys.modules[module.__name__] = self.path, module
        try:
            with self.importable():
                exec(compile(self.text, self.path, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            raise self.explain(error) from None
        return vars(module)

    @contextmanager
    def importable(self) -> Iterator[None]:
        """Inside this, the file imports as a script does. Python then forgets its neighbours, so that edits count."""
        with _importing, ExitStack() as stack:
            folders = [str(Path(self.path).parent)]
            if not all(Path(path).is_file() and read_text(Path(path)) == text for path, text in self.neighbours):
                folders.insert(0, stack.enter_context(tempfile.TemporaryDirectory()))  # on a cluster's worker, say
                for path, text in self.neighbours:
                    Path(folders[0], Path(path).name).write_text(text, encoding="utf-8")
            names = [Path(path).stem for path, _ in self.neighbours if Path(path).stem not in sys.modules]
            # A cached .pyc would hide an edit made within the same second.
            writes_no_pyc, sys.dont_write_bytecode = sys.dont_write_bytecode, True
            sys.path[:0] = folders
            sys.modules.update({name: self._modules[name] for name in names if name in self._modules})
            importlib.invalidate_caches()
            try:
                yield
            finally:
                self._modules.update({name: sys.modules.pop(name) for name in names if name in sys.modules})
                sys.dont_write_bytecode = writes_no_pyc
                for folder in folders:
                    sys.path.remove(folder)

    def explain(self, error: BaseException) -> TwinError:
        """The error, with the line of the user's file at which it arose."""
        if isinstance(error, Mistake):
            return error
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == self.path]
        if isinstance(error, SyntaxError):
            lines = [error.lineno]
        problem = str(error) if isinstance(error, TwinError) else f"{type(error).__name__}: {error}."
        if "No matching definition" in problem:
            problem += " Remove the signature from `@njit`, and pass a `.copy()` of an array that it changes."
        if lines:
            return Mistake(f"{self.path}, line {lines[-1]}: {problem}")
        fix = "" if isinstance(error, TwinError) else " Run with NUMBA_DISABLE_JIT=1 to see the line."
        return Mistake(f"{self.path}, in `{self.name}`: {problem}{fix}")


def read_code(reference: str, folder: Path, default_name: str) -> UserCode:
    """The code that `file.py` or `file.py:name` names."""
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

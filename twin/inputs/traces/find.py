"""From what a user typed to traces, and from traces to short names."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from glob import glob, has_magic
from pathlib import Path
from typing import TypeVar

from simulator.errors import TwinError
from twin.inputs.dialect import Stated
from twin.inputs.traces.bundled import BUNDLED, PREFIX, bundled_traces, is_bundled
from twin.inputs.traces.formats import TraceFile, check_format, read_traces

MOST_NAMED = 20  # a screenful
Named = TypeVar("Named")
Read = TypeVar("Read")


class BadTraces(TwinError):
    """Several traces that cannot be read, with a message for each."""

    def __str__(self) -> str:
        if len(self.args) == 1:
            return str(self.args[0])
        lines, said = [f"{len(self.args)} traces cannot be read."], None
        for message in self.args[:MOST_NAMED]:
            where, _, problem = message.partition(": ")
            kind = re.sub(r"\d[\d,.]*", "", problem)
            lines.append(f"{where}: likewise." if kind == said else message)
            said = kind
        if len(self.args) > MOST_NAMED:
            lines.append(f"And {len(self.args) - MOST_NAMED} more.")
        return "\n".join(lines)


def read_all(read: Callable[[Named], Read], sources: Iterable[Named]) -> list[Read]:
    """Read every trace, going on past a bad one, so that one message names them all."""
    found: list[Read] = []
    problems: list[str] = []
    for source in sources:
        try:
            found.append(read(source))
        except TwinError as error:
            problems += error.args if isinstance(error, BadTraces) else [str(error)]
    if problems:
        raise BadTraces(*dict.fromkeys(problems))
    return found


def find_traces(source: str, base: Path, format: str | None = None, stated: Stated | None = None) -> list[TraceFile]:
    """The traces of a file, folder, glob or bundled name. The user's own files come before bundled ones."""
    check_format(format)
    if not source.strip():
        raise TwinError("A trace's name is empty. Give a file, a folder or a bundled name such as `lte`.")
    typed = os.path.expanduser(source)  # noqa: PTH111 (pathlib's raises on an unknown user)
    path = base / typed
    if os.path.exists(path):  # noqa: PTH110 (pathlib's raises on a name that is too long)
        paths = _files_below(path) if path.is_dir() else [path]
    elif is_bundled(source):
        return bundled_traces(source)
    elif has_magic(source):
        matches = _listed(base / match for match in glob(typed, root_dir=base, recursive=True))  # noqa: PTH207
        paths = sorted({file for match in matches for file in _files_below(match)})
    else:
        raise _missing(source, path)
    if not paths:
        raise TwinError(f"{path}: no trace files there. Name a folder or a pattern that has some.")
    files = [file for each in read_all(lambda path: read_traces(path, format, stated), paths) for file in each]
    if is_bundled(source):
        note = f"read from disk, though `{source}` is also a bundled name ({PREFIX}{source})"
        files[0] = replace(files[0], notes=(*files[0].notes, note))
    return files


def trace_names(files: Sequence[TraceFile]) -> list[str]:
    """Each file's path below the folder that they all share. Bundled traces keep their names."""
    # Links are not resolved: the names are those that the user sees.
    paths = {file.path: Path(os.path.abspath(file.path)) for file in files if file.path}  # noqa: PTH100
    shared = os.path.commonpath([path.parent for path in paths.values()]) if paths else ""
    return [paths[file.path].relative_to(shared).as_posix() + file.part if file.path else file.name for file in files]


def _listed(paths: Iterable[Path]) -> list[Path]:
    return sorted(
        path
        for path in paths
        if not path.name.lower().startswith((".", "~$", "__macosx", "readme", "license", "licence"))
        and not path.name.lower().endswith((".md", "thumbs.db", "desktop.ini"))
    )


def _files_below(path: Path, above: frozenset[Path] = frozenset()) -> list[Path]:
    if not path.is_dir():
        return [path]
    if path.resolve() in above:  # a link back up the tree
        return []
    try:
        children = _listed(path.iterdir())
    except OSError as error:
        raise TwinError(f"{path}: cannot be listed ({error.strerror}). Name a folder you may read.") from None
    return [file for child in children for file in _files_below(child, above | {path.resolve()})]


def _missing(source: str, path: Path) -> TwinError:
    beside = glob("*", root_dir=path.parent)  # noqa: PTH207
    near = [str(Path(source).parent / name) for name in get_close_matches(path.name, beside)]
    near += get_close_matches(source.lower(), BUNDLED)
    fix = f"Did you mean {' or '.join(near)}?" if near else f"The bundled ones are {', '.join(BUNDLED)}."
    return TwinError(f"{path}: no such file, folder or bundled trace. {fix}")

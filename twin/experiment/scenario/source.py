"""Where a scenario came from, so that an error can name its file and line."""

import io
import itertools
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from simulator.errors import TwinError
from twin.bundled import SCENARIOS
from twin.experiment.scenario.derived import without_derived
from twin.inputs.text import read_text
from twin.options import option
from twin.section import Key, KeyedError, nearest

MAX_CHARACTERS = 1_000_000
MAX_BYTES = 2**22  # that many characters, in any encoding
MAX_NODES = 100_000
MAX_DEPTH = 20


@dataclass
class Source:
    data: dict[str, Any]
    name: str | None = None  # None for a scenario made in Python
    label: str = "scenario"
    folder: Path = field(default_factory=Path)
    lines: dict[Key, int] = field(default_factory=dict)
    overridden: list[str] = field(default_factory=list)

    def where(self, key: Key) -> str:
        for override in self.overridden:
            parts = split(override)
            if key[: len(parts)] == parts or ("sweep", *key)[: len(parts)] == parts:
                return f"{self.label}, in {option('overrides')}"
        # The longest part of the key that was written down, where a sweep has the last word.
        for length in range(len(key), 0, -1):
            for written in (("sweep", *key[:length]), key[:length]):
                if written in self.lines:
                    return f"{self.label}, line {self.lines[written]}"
        return self.label

    @contextmanager
    def locating(self) -> Iterator[None]:
        try:
            yield
        except KeyedError as error:
            raise TwinError(f"{self.where(error.key)}: {error}") from None


def split(key: str) -> Key:
    return tuple(key.split("."))


def plain(value: Any) -> Any:
    """A copy of a value from Python, in the types that YAML has."""
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_unset=True)
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return list(map(plain, value))
    return str(value) if isinstance(value, Path) else value.tolist() if hasattr(value, "tolist") else value


def bundled_scenarios() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SCENARIOS.glob("*.yaml"))}


def open_source(scenario: str | Path | Mapping[str, Any] | BaseModel) -> Source:
    if isinstance(scenario, BaseModel | Mapping):
        return Source(without_derived(plain(scenario)))
    path, bundled = Path(scenario), bundled_scenarios()
    folder = path.parent  # for a bundled one, where the user is
    if not path.is_file():
        if str(scenario) not in bundled:
            raise TwinError(f"{scenario}: no such scenario file, and no bundled one. {nearest(str(scenario), bundled)}")
        path = bundled[str(scenario)]
    data, lines = parse_yaml(read_text(path, MAX_BYTES), str(scenario))
    if not isinstance(data, dict | None):
        raise TwinError(f"{scenario}, line 1: a scenario is a set of `key: value` lines. `twin init` writes one.")
    return Source(without_derived(data or {}), path.stem, str(scenario), folder, lines)


def parse_yaml(text: str, label: str) -> tuple[Any, dict[Key, int]]:
    """The data, and the line of every key and item."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    if len(text) > MAX_CHARACTERS:
        raise TwinError(f"{label}: over {MAX_CHARACTERS:,} characters, too long for a scenario. Name a YAML file.")
    yaml = YAML(typ="safe", pure=True)
    yaml.Composer = _counting_composer(label)
    try:
        root = yaml.compose(text)
        lines = _key_lines(root, label)  # first, since it enforces the limits
        return root and yaml.constructor.construct_document(root), lines
    except (YAMLError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{label}, line {mark.line + 1}" if mark else label
        problem = " ".join(str(getattr(error, "problem", error)).split())[:200]
        raise TwinError(
            f"{where}: not valid YAML ({problem}). Indent with spaces, give each key once, and close brackets."
        ) from None
    except RecursionError:
        raise TwinError(f"{label}: nested over {MAX_DEPTH} deep. Flatten it.") from None


def dump_yaml(data: Any) -> str:
    from ruamel.yaml import YAML

    YAML().dump(data, text := io.StringIO())
    return text.getvalue()


def _counting_composer(label: str) -> Any:
    """Parsing is slow, so it stops at the limit and not at the end of the file."""
    from ruamel.yaml.composer import Composer

    counter = itertools.count()

    class Counting(Composer):
        def compose_node(self, parent: Any, index: Any) -> Any:
            if next(counter) > MAX_NODES:
                raise _too_large(label)
            return super().compose_node(parent, index)

    return Counting


def _too_large(label: str) -> TwinError:
    return TwinError(
        f"{label}: over {MAX_NODES:,} keys and values, or {MAX_CHARACTERS:,} characters, once its aliases are "
        "expanded. Use fewer."
    )


def _key_lines(root: Any, label: str) -> dict[Key, int]:
    lines: dict[Key, int] = {}
    pending: list[tuple[Key, Any]] = [((), root)] if root else []
    nodes = characters = 0
    while pending:
        key, node = pending.pop()
        if len(key) > MAX_DEPTH:
            raise TwinError(f"{label}, line {node.start_mark.line + 1}: nested over {MAX_DEPTH} deep. Flatten it.")
        names = [name for name, _ in node.value] if node.id == "mapping" else []
        if any(name.id != "scalar" for name in names):
            raise TwinError(f"{label}, line {node.start_mark.line + 1}: a key is a list or a block. Give a name.")
        nodes += 1 + len(names)
        characters += sum(len(each.value) for each in (node, *names) if each.id == "scalar")
        if nodes > MAX_NODES or characters > MAX_CHARACTERS:
            raise _too_large(label)
        if node.id == "mapping":
            children = [(split(name.value), name, value) for name, value in node.value]
        else:
            children = [((index,), item, item) for index, item in enumerate(node.value) if node.id == "sequence"]
        for step, marked, child in children:
            lines[key + step] = marked.start_mark.line + 1
            pending.append((key + step, child))
    return lines

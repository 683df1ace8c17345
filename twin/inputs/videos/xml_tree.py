"""XML as a small tree that remembers its lines, so that an error can name one."""

import re
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import NoReturn
from xml.parsers import expat

from simulator.errors import TwinError

MAX_DEPTH = 100
MAX_ELEMENTS = 1_000_000
MAX_NUMBER = 2**64
NO_ENTITIES = "XML entities and outside DTDs are not allowed. Remove the DOCTYPE."


@dataclass(slots=True)
class Element:
    path: Path
    line: int
    tag: str  # without its namespace, which packagers spell in several ways
    attributes: dict[str, str]
    children: dict[str, list["Element"]] = field(default_factory=dict)
    text_pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.text_pieces).strip()

    def all(self, tag: str) -> list["Element"]:
        return self.children.get(tag, [])

    def get(self, name: str) -> str:
        return self.attributes.get(name, "").strip()

    def number(self, name: str, default: int | None = None, *, least: int = 0) -> int:
        """A whole-number attribute, required unless it has a default."""
        value = self.get(name)
        if not value and default is not None:
            return default
        try:
            number = int(re.sub(r"\.0*$", "", value))  # some packagers write 4000.0
        except ValueError:
            number = -MAX_NUMBER
        if not least <= number < MAX_NUMBER:
            found = f"{name}={value[:40]!r}" if value else f"no {name}"
            raise self.error(f"has {found}. Give it a whole number, {least} or more.")
        return number

    def error(self, message: str) -> TwinError:
        return TwinError(f"{self.path}, line {self.line}: {self.tag} {message}")


def parse_xml(text: str, path: Path) -> Element:
    """The root element of a file's text."""
    xml = text.lstrip()  # pasting leaves space before the declaration, which XML forbids
    skipped_lines = text.count("\n", 0, len(text) - len(xml))
    parser, opened, numbers = expat.ParserCreate(), [Element(path, 0, "", {})], count(1)

    def refuse(problem: str) -> NoReturn:
        raise TwinError(f"{path}, line {skipped_lines + parser.CurrentLineNumber}: {problem}") from None

    def start(name: str, attributes: dict[str, str]) -> None:
        element = Element(path, skipped_lines + parser.CurrentLineNumber, name.rpartition(":")[2], attributes)
        if next(numbers) > MAX_ELEMENTS or len(opened) > MAX_DEPTH:
            raise element.error(f"is past the limit of {MAX_ELEMENTS:,} elements, {MAX_DEPTH} deep. Use fewer.")
        opened[-1].children.setdefault(element.tag, []).append(element)
        opened.append(element)

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, lambda _: opened.pop()
    parser.CharacterDataHandler = lambda piece: opened[-1].text_pieces.append(piece)
    parser.SetParamEntityParsing(expat.XML_PARAM_ENTITY_PARSING_UNLESS_STANDALONE)  # to hear of an outside DTD
    parser.EntityDeclHandler = lambda *_: refuse(NO_ENTITIES)
    parser.ExternalEntityRefHandler = lambda *_: refuse(NO_ENTITIES)
    try:
        parser.Parse(xml, True)
    except expat.ExpatError as error:
        refuse(f"not well-formed XML ({expat.ErrorString(error.code)}). Correct it, or save the file again.")
    [[root]] = opened[0].children.values()
    return root

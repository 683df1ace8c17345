"""XML as a small tree that remembers its lines, so that an error can name one."""

import io
import re
from dataclasses import dataclass, field
from pathlib import Path
from xml.sax import SAXParseException
from xml.sax.handler import ContentHandler
from xml.sax.xmlreader import AttributesImpl, Locator

from simulator.errors import TwinError
from twin.inputs.videos.source import video_text

MAX_DEPTH = 100
MAX_ELEMENTS = 1_000_000
MAX_NUMBER = 2**64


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


class _Builder(ContentHandler):
    def __init__(self, path: Path, skipped_lines: int) -> None:
        super().__init__()
        self.document = Element(path, 0, "", {})
        self.open = [self.document]
        self.skipped_lines = skipped_lines
        self.count = 0

    def setDocumentLocator(self, locator: Locator) -> None:
        self.locator = locator

    def line(self) -> int:
        return self.skipped_lines + (self.locator.getLineNumber() or 1)

    def startElement(self, name: str, attrs: AttributesImpl) -> None:
        element = Element(self.document.path, self.line(), name.rpartition(":")[2], dict(attrs.items()))
        self.count += 1
        if self.count > MAX_ELEMENTS or len(self.open) > MAX_DEPTH:
            raise element.error(f"is past the limit of {MAX_ELEMENTS:,} elements, {MAX_DEPTH} deep. Use fewer.")
        self.open[-1].children.setdefault(element.tag, []).append(element)
        self.open.append(element)

    def endElement(self, name: str) -> None:
        self.open.pop()

    def characters(self, content: str) -> None:
        if not content.isspace():
            self.open[-1].text_pieces.append(content)


def read_xml(path: Path) -> Element:
    """The root element."""
    return parse_xml(video_text(path), path)


def parse_xml(text: str, path: Path) -> Element:
    """The root element of a file's text."""
    from defusedxml import DefusedXmlException
    from defusedxml.sax import make_parser

    xml = text.lstrip()  # pasting leaves space before the declaration, which XML forbids
    builder = _Builder(path, skipped_lines=text.count("\n", 0, len(text) - len(xml)))
    parser = make_parser()  # held here, as the builder's locator refers to it weakly
    parser.setContentHandler(builder)
    try:
        parser.parse(io.StringIO(xml))
    except SAXParseException as error:
        problem = f"not well-formed XML ({error.getMessage()}). Correct it, or save the file again."
    except DefusedXmlException:
        problem = "XML entities and outside DTDs are not allowed. Remove the DOCTYPE."
    else:
        [[root]] = builder.document.children.values()
        return root
    raise TwinError(f"{path}, line {builder.line()}: {problem}")

"""Blocks of text, cut again so that each holds whole rows."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from simulator.errors import TwinError
from twin.inputs.notes import counted
from twin.inputs.text import Block

MAX_CELL_LINES = 1000  # a quote that stays open for longer is taken for a stray one
MAX_LINE_CHARACTERS = 2**26


def whole_rows(path: Path, blocks: Iterable[Block], *, quoted: bool = True) -> Iterator[Block]:
    """Without NULs, and with accents composed. The line break at each cut is left out."""
    runs = torn = 0
    for block in _cut(path, blocks, quoted):
        text, more_runs, more_torn = without_nuls(block.text)
        runs, torn = runs + more_runs, torn + more_torn
        notes = (
            *block.notes,
            *counted("runs of NUL bytes between lines, where rows may be lost", runs),
            *counted("lines torn by NUL bytes, taken as empty", torn),
        )
        yield Block(unicodedata.normalize("NFC", text), block.share, notes)


def without_nuls(text: str) -> tuple[str, int, int]:
    """A crash or a rotation leaves them. Both halves of a torn line go, since half a number is still a number."""
    if "\0" not in text:
        return text, 0, 0
    text, runs = re.subn("(?m)^\0+", "", text)
    text, torn = re.subn("(?m)^.*\0.*", "", text)
    return text, runs, torn


def _cut(path: Path, blocks: Iterable[Block], quoted: bool) -> Iterator[Block]:
    held = Block("")
    for block in blocks:
        rest = held.text
        if block.text and (end := _last_row_end(rest, quoted)) > 0:
            yield held._replace(text=rest[:end])
            rest = rest[end + 1 :]
        elif len(rest) > MAX_LINE_CHARACTERS:
            raise TwinError(f"{path}: a line is over {MAX_LINE_CHARACTERS >> 20} MiB long. Save a row a line.")
        held = block._replace(text=rest + block.text)
    yield held._replace(text=held.text.rstrip("\n"))


def _last_row_end(text: str, quoted: bool) -> int:
    end = last = text.rfind("\n")
    quotes = text.count('"', 0, end) if quoted and '"' in text else 0
    for _ in range(MAX_CELL_LINES):
        if quotes % 2 == 0 or end < 0:
            return end
        start = text.rfind("\n", 0, end)
        quotes, end = quotes - text.count('"', start + 1, end), start
    return last

"""Files as text: whole, or in blocks of whole lines."""

import gzip
import io
import math
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from charset_normalizer import from_bytes

from simulator.errors import TwinError

PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
MAX_BYTES = 2**30  # of a file that is held whole
BLOCK_BYTES = 2**22  # its copies stay in the processor's cache
MAX_LINE_CHARACTERS = 2**26
MAX_CELL_LINES = 1000  # a quote that stays open for longer is a stray one
OTHER_ENCODING = "Save it as UTF-8, or name its encoding, as in TWIN_ENCODING=cp1250"


class Block(NamedTuple):
    text: str  # without a byte-order mark, and with `\n` for every line ending
    share: float = 1.0  # of the file, up to the end of this text
    notes: tuple[str, ...] = ()


def read_bytes(path: Path, max_bytes: int | None = None) -> bytes:
    """A file's content, unpacked if its name ends in `.gz`."""
    content, max_bytes = bytearray(), max_bytes or MAX_BYTES
    with _opened(path) as (file, _):
        while block := file.read(BLOCK_BYTES):
            content += block
            if len(content) > max_bytes:
                raise TwinError(f"{path}: larger than the limit of {max_bytes >> 20} MiB. Name a smaller file.")
    return bytes(content)


def read_text(path: Path, max_bytes: int | None = None) -> str:
    return read_whole(path, max_bytes).text


def read_whole(path: Path, max_bytes: int | None = None) -> Block:
    with _decoding(path, io.BytesIO(read_bytes(path, max_bytes)), MAX_BYTES + 1) as (lines, notes):
        return Block(_checked(path, lines.read(), lines), notes=notes)


def text_blocks(path: Path) -> Iterator[Block]:
    """A file's text in one or more blocks, each of which ends at a line break outside any quoted cell."""
    with _opened(path) as (file, packed), _decoding(path, file, BLOCK_BYTES) as (lines, notes):
        size, is_last = os.fstat(packed.fileno()).st_size, False
        while not is_last:
            parts = [lines.read(BLOCK_BYTES)]
            is_last, quotes = len(parts[0]) < BLOCK_BYTES, parts[0].count('"') if '"' in parts[0] else 0
            while len(parts) == 1 or (quotes % 2 and len(parts) < MAX_CELL_LINES):
                parts.append(lines.readline(MAX_LINE_CHARACTERS))
                quotes += parts[-1].count('"')
                if len(parts[-1]) == MAX_LINE_CHARACTERS:
                    raise TwinError(f"{path}: a line is over {MAX_LINE_CHARACTERS >> 20} MiB long. Save a row a line.")
            share = 1.0 if is_last else min(packed.tell() / size, 0.999)
            yield Block(_checked(path, "".join(parts), lines), share, notes)


def _checked(path: Path, text: str, lines: io.TextIOWrapper) -> str:
    if "\0" in text:
        lines.seek(0)
        line = next(number for number, each in enumerate(lines, 1) if "\0" in each)
        raise TwinError(
            f"{path}, line {line}: NUL bytes, so this is damaged, or is UTF-16 without its mark, or is not text. "
            "Save it as UTF-8. If a crash or a rotation left them in a log, `tr -d '\\000'` takes them out."
        )
    return text.removeprefix("\ufeff")


@contextmanager
def _decoding(path: Path, file: IO[bytes], head_bytes: int) -> Iterator[tuple[io.TextIOWrapper, tuple[str, ...]]]:
    head, named = file.read(head_bytes), os.environ.get("TWIN_ENCODING")
    while len(head) > max(head_bytes - 1000, 0) and head[-1] > 127:  # a block may end inside a character
        head = head[:-4]
    # Shown one byte, the library takes the first encoding that fits. Left to guess from a table's few names, it takes
    # some UTF-8 and some Western text for Cyrillic, and most Western text for Central European.
    choices = ["utf_8", "utf_16", "utf_32", named or "cp1252"]
    match = from_bytes(head, 1, 1, math.inf, cp_isolation=choices, preemptive_behaviour=False).best()
    encoding = named if named and head.isascii() else match.encoding if match else "utf_8"
    notes = (f"not Unicode, so read as {encoding}. Are names garbled? {OTHER_ENCODING}",)
    file.seek(0)
    try:
        yield io.TextIOWrapper(file, encoding), () if encoding.startswith("utf") or head.isascii() else notes
    except (UnicodeError, LookupError):
        raise TwinError(f"{path}: not a text file in {encoding}. {OTHER_ENCODING}. Name a gzip file `.gz`.") from None


@contextmanager
def _opened(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The content, and the file that it is unpacked from."""
    try:
        with path.open("rb") as packed:
            yield gzip.GzipFile(fileobj=packed) if path.suffix.lower() == ".gz" else packed, packed  # type: ignore[misc]
    except FileNotFoundError:
        raise TwinError(f"{path}: no such file. Check the path.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TwinError(f"{path}: not a whole gzip file ({error}). Pack it again, or drop `.gz`.") from None
    except OSError as error:
        raise TwinError(f"{path}: cannot be read ({error.strerror}). Name a file you may read.") from None

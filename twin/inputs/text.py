"""Files as text, however they were saved."""

import codecs
import gzip
import io
import math
import os
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from charset_normalizer import from_bytes

from simulator.errors import TwinError

MAX_BYTES = 2**30  # of a file that is held whole
BLOCK_BYTES = 2**22  # its copies stay in the processor's cache
NOT_ASCII = bytes(range(128, 256))
UNICODE = ["utf_8", "utf_16", "utf_32"]
WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
OTHER_ENCODING = "Save it as UTF-8, or name its encoding, as in TWIN_ENCODING=cp1250"


class Block(NamedTuple):
    text: str
    share: float = 1.0  # of the file, up to the end of this text
    notes: tuple[str, ...] = ()  # the last block's cover them all


def read_bytes(path: Path) -> bytes:
    """A file's content, unpacked if its name ends in `.gz`."""
    return b"".join(block for block, _ in _byte_blocks(path, MAX_BYTES))


def read_text(path: Path, max_bytes: int | None = None) -> str:
    """A file's text, without a byte-order mark and with every line ending in `\\n`."""
    return read_whole(path, max_bytes).text


def read_whole(path: Path, max_bytes: int | None = None) -> Block:
    blocks = list(text_blocks(path, max_bytes or MAX_BYTES))
    text = "".join(block.text for block in blocks)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise TwinError(
            f"{path}, line {line}: NUL bytes, so this is damaged or not a text file. Copy or save it again."
        )
    return Block(text, notes=blocks[-1].notes)


def text_blocks(path: Path, max_bytes: int | None = None) -> Iterator[Block]:
    """The text of `read_text` in pieces, in which a run of NULs is a single one."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    decoder, text = None, ""
    notes: tuple[str, ...] = ()
    for index, (block, share) in enumerate(_byte_blocks(path, max_bytes)):
        last = len(block) < BLOCK_BYTES
        if decoder is None and (encoding := _encoding(path, block, first=not index, last=last)):
            decoder = codecs.getincrementaldecoder(encoding)()
            if not encoding.startswith("utf"):
                notes = (f"not Unicode, so read as {encoding}. Are names garbled? {OTHER_ENCODING}",)
        try:
            decoded = decoder.decode(block, last) if decoder else block.decode("ascii")
        except UnicodeError:
            raise TwinError(f"{path}: mixes text encodings. Save it as UTF-8 text.") from None
        text += newlines.decode(decoded if index else decoded.removeprefix("\ufeff"), last)
        if "\0" in text:
            text = re.sub("\0+", "\0", text)
        if last or len(text) > BLOCK_BYTES // 8:  # a header must not be looked for in what NULs leave of a block
            yield Block(text, share, notes)
            text = ""


def _encoding(path: Path, block: bytes, *, first: bool, last: bool) -> str | None:
    """None while the text is ASCII."""
    without_runs = block.replace(bytes(4), b"") if first and b"\0" in block else b""
    wide = 8 * without_runs.count(0) > len(without_runs)  # as in UTF-16, with or without its mark
    if block.isascii() and not wide:
        return None
    # Shown one byte, the library takes the first encoding that fits. Left to guess from a table's few names, it takes
    # some UTF-8 and some Western text for Cyrillic, and most Western text for Central European.
    match = from_bytes(
        block if last or wide else block.rstrip(NOT_ASCII),  # a block may end inside a character
        steps=1,
        chunk_size=512 if wide else 1,
        threshold=math.inf,
        cp_isolation=WIDE if wide else [*UNICODE, os.environ.get("TWIN_ENCODING") or "cp1252"],
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise TwinError(f"{path}: not a text file that we can decode. {OTHER_ENCODING}. Name a gzip file `.gz`.")
    return match.encoding


def _byte_blocks(path: Path, max_bytes: int | None) -> Iterator[tuple[bytes, float]]:
    """Only the last block is short, and it may be empty."""
    try:
        with path.open("rb") as packed:
            file = gzip.GzipFile(fileobj=packed) if path.suffix.lower() == ".gz" else packed
            size, unpacked, full = os.fstat(packed.fileno()).st_size, 0, True
            while full:
                block = file.read(BLOCK_BYTES)
                unpacked, full = unpacked + len(block), len(block) == BLOCK_BYTES
                if max_bytes and unpacked > max_bytes:
                    raise TwinError(f"{path}: larger than the limit of {max_bytes >> 20} MiB. Name a smaller file.")
                yield block, packed.tell() / size if size and full else 1.0
    except FileNotFoundError:
        raise TwinError(f"{path}: no such file. Check the path.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TwinError(f"{path}: not a whole gzip file ({error}). Pack it again, or drop `.gz`.") from None
    except OSError as error:
        raise TwinError(f"{path}: cannot be read ({error.strerror}). Name a file you may read.") from None

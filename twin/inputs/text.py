"""Files as text, however they were saved."""

import codecs
import gzip
import io
import os
import zlib
from collections.abc import Iterator
from pathlib import Path

from charset_normalizer import from_bytes

from simulator.errors import TwinError

MAX_BYTES = 2**30  # of a file that is held whole
BLOCK_BYTES = 2**23
NOT_ASCII = bytes(range(128, 256))
WIDE_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]  # only their text has zero bytes


def read_bytes(path: Path) -> bytes:
    """A file's content, unpacked if its name ends in `.gz`."""
    return b"".join(block for block, _ in _byte_blocks(path, MAX_BYTES))


def read_text(path: Path, max_bytes: int | None = None) -> str:
    """A file's text, without a byte-order mark and with every line ending in `\\n`."""
    return "".join(text for text, _ in text_blocks(path, max_bytes or MAX_BYTES))


def text_blocks(path: Path, max_bytes: int | None = None) -> Iterator[tuple[str, float]]:
    """The text of `read_text` in pieces, each with the share of the file read so far."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    decoder = None
    for index, (block, share) in enumerate(_byte_blocks(path, max_bytes)):
        last = len(block) < BLOCK_BYTES
        if decoder is None and (not block.isascii() or b"\0" in block):
            decoder = _decoder(path, block if last or b"\0" in block else block.rstrip(NOT_ASCII))
        try:
            text = decoder.decode(block, last) if decoder else block.decode("ascii")
        except UnicodeError:
            raise TwinError(f"{path}: mixes text encodings. Save it as UTF-8 text.") from None
        if "\0" in text:
            raise _not_text(path)
        yield newlines.decode(text if index else text.removeprefix("\ufeff"), last), share


def _decoder(path: Path, sample: bytes) -> codecs.IncrementalDecoder:
    # Left a free choice, the detector takes some UTF-8 for Windows-1252, and either for UTF-16.
    for encodings in [WIDE_ENCODINGS] if b"\0" in sample else [["utf_8"], ["cp1252"]]:
        if match := from_bytes(sample, cp_isolation=encodings, threshold=1.0).best():
            return codecs.getincrementaldecoder(match.encoding)()
    raise _not_text(path)


def _not_text(path: Path) -> TwinError:
    return TwinError(f"{path}: not a text file. Save it as UTF-8 text; a gzip file's name must end in `.gz`.")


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

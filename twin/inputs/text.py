"""Files as text, however they were saved."""

import gzip
import zlib
from pathlib import Path

from charset_normalizer import from_bytes

from simulator.errors import TwinError

MAX_BYTES = 2**30
# Left to choose among every code page, the detector takes a short Western file for an Asian one.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def read_bytes(path: Path) -> bytes:
    """A file's content, unpacked if its name ends in `.gz`."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = bytearray()
            while len(content) <= MAX_BYTES and (block := file.read(2**16)):
                content += block
    except FileNotFoundError:
        raise TwinError(f"{path}: no such file. Check the path.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TwinError(f"{path}: not a whole gzip file ({error}). Pack it again, or drop `.gz`.") from None
    except OSError as error:
        raise TwinError(f"{path}: cannot be read ({error.strerror}). Name a file you may read.") from None
    if len(content) > MAX_BYTES:
        raise TwinError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MiB. Split it.")
    return bytes(content)


def read_text(path: Path) -> str:
    """A file's text, without a byte-order mark and with every line ending in `\\n`."""
    match = from_bytes(read_bytes(path), cp_isolation=ENCODINGS, threshold=1.0).best()
    if match is None or "\0" in (text := str(match)):
        raise TwinError(f"{path}: not a text file. Save it as UTF-8 text.")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")

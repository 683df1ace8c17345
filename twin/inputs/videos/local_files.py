"""The files on this disk that a manifest names. Anything else is unknown: nothing is downloaded."""

import math
import re
from pathlib import Path
from urllib.parse import unquote

ELSEWHERE = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:|[/\\]")  # a scheme, a host or a server's root


def join(base: str, address: str) -> str:
    """Resolve an address against a base. `urljoin` would drop the leading `..` of a relative base."""
    if ELSEWHERE.match(address):
        return address
    return base[: base.rfind("/") + 1] + address if address else base


def local_file(manifest: Path, address: str) -> Path | None:
    name = unquote(address.partition("#")[0].partition("?")[0])
    if ELSEWHERE.match(name):
        return None
    path = manifest.parent / name
    try:
        return path if path.is_file() else None
    except OSError:  # a signed address can be longer than any file name
        return None


def local_bytes(manifest: Path, address: str) -> float:
    """The file's size, or NaN if it is empty or not here."""
    path = local_file(manifest, address)
    return (path.stat().st_size if path else 0) or math.nan

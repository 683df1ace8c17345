"""Which StreamTwin this is."""

import functools
import hashlib
from importlib.resources import files
from pathlib import Path

__version__ = "0.1.0"


@functools.cache
def source_digest() -> str:
    """Changes with any edit to the product, so that nothing cached outlives the code that made it."""
    digest = hashlib.sha256()
    for package in ("simulator", "twin", "twin.traces"):
        folder = Path(str(files(package)))
        for path in sorted([*folder.rglob("*.py"), *folder.glob("*.toml")]):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]

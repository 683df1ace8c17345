"""Which StreamTwin this is."""

import functools
import hashlib
from pathlib import Path

import simulator
from twin.bundled import TRACE_FAMILIES

__version__ = "0.1.0"


@functools.cache
def source_digest() -> str:
    """Changes with any edit to the product, so that nothing cached outlives the code that made it."""
    digest = hashlib.sha256(TRACE_FAMILIES.read_bytes())
    for module in (simulator.__file__, __file__):
        for path in sorted(Path(module).parent.rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]

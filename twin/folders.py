"""Folders that appear whole or not at all."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def staged(beside: Path) -> Iterator[Path]:
    """A scratch folder on the same file system, removed unless it has been renamed by the end."""
    folder = beside.parent / f".{beside.name}.{uuid.uuid4().hex[:8]}.partial"
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)

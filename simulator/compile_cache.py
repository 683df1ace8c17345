"""Checks on numba's cache files. It runs whatever they hold, so damage could crash it or change a result."""

import functools
import hashlib
import logging
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from simulator.locks import made_and_locked

CHECKSUM = "sha256"
CACHE_FILES = "*.nb[ci]"


def is_writable(folder: Path) -> bool:
    """Whether the folder can be made and written.

    Given one that it cannot write, numba would write beside the source instead.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        _warn_unsaved(error.strerror)
        return False
    return True


def guard(dispatcher: Any) -> None:
    """Have a dispatcher compile again if its files are damaged, and go on if it cannot save them.

    Its cache folder must be its alone. Processes take turns there, so that one compiles and the others load.
    """
    folder, load_or_compile = Path(dispatcher.stats.cache_path), dispatcher.compile

    def checked(signature: Any) -> Any:
        with ExitStack() as stack:
            with suppress(OSError):  # saving will then fail too, and say so
                stack.enter_context(made_and_locked(folder))
                _discard_damaged(folder)
            misses = dispatcher.stats.cache_misses.total()
            try:
                machine_code = load_or_compile(signature)
                if dispatcher.stats.cache_misses.total() > misses:
                    (folder / CHECKSUM).write_bytes(_checksum(folder))
            except OSError as error:
                _warn_unsaved(error.strerror)
                return load_or_compile(signature)  # numba keeps the code in memory before it saves
            return machine_code

    dispatcher.compile = checked


def _discard_damaged(folder: Path) -> None:
    with suppress(OSError):
        if (folder / CHECKSUM).read_bytes() == _checksum(folder):
            return
    for path in folder.glob(CACHE_FILES):
        path.unlink()


def _checksum(folder: Path) -> bytes:
    digest = hashlib.sha256()
    for path in sorted(folder.glob(CACHE_FILES)):
        digest.update(path.read_bytes())
    return digest.hexdigest().encode()


@functools.cache
def _warn_unsaved(cause: str | None) -> None:
    """Once for each cause."""
    logging.getLogger("twin").warning(
        "Compiled code cannot be kept (%s), so each command compiles it again. "
        "Set TWIN_CACHE_DIR to a folder that you may write in, and that has room.",
        cause,
    )

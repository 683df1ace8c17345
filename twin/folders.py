"""Folders that appear whole or not at all."""

import itertools
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from simulator.errors import TwinError


@contextmanager
def staged(beside: Path) -> Iterator[Path]:
    """A scratch folder on the same file system, removed unless it has been renamed by the end."""
    folder = beside.parent / f".{beside.name}.{uuid.uuid4().hex[:8]}.partial"
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def check_writable(folder: Path) -> None:
    """Call it before work that cannot be resumed. It creates nothing."""
    above = next(parent for parent in folder.absolute().parents if os.access(parent, os.F_OK))
    if not (above.is_dir() and os.access(above, os.W_OK)):
        raise TwinError(f"{folder}: cannot be written, as {above} is not a folder that you may write in. Name another.")


def is_unused(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


def folders_for(out: str | Path | bool | None, name: str | None, suffix: str = "") -> Iterable[Path] | None:
    """Where a command may save, in order of preference. Unless `out` says otherwise, only what has a name is saved."""
    if out and out is not True:
        return [Path(out)]
    if not (name if out is None else out):
        return None
    stem = f"{name or 'scenario'}{suffix}"
    return (Path("results", stem if count == 1 else f"{stem}-{count}") for count in itertools.count(1))


def check_model_folder(out: Path, *, replace: bool) -> None:
    """Call it before the work, so that a refusal costs nothing."""
    if (out / "model.json").is_file():
        if not replace:
            raise TwinError(f"{out} already holds a model. Name another folder, or add --replace.")
    elif not is_unused(out):
        raise TwinError(f"{out} exists and is not a model. Name a new or empty folder.")


@contextmanager
def writing(folder: Path, ours: Iterable[str] = ()) -> Iterator[Path]:
    """Yields a scratch folder, whose files then go to `folder`.

    Older files there that match the patterns `ours` are removed. Whatever else the user keeps there stays.
    """
    try:
        with staged(folder.absolute()) as scratch:
            yield scratch
            if not folder.exists():
                scratch.rename(folder)
                return
            fresh = {path.name for path in scratch.iterdir()}
            for name in sorted(fresh, key=lambda name: name.endswith(".json")):  # what names the folder goes last
                (scratch / name).replace(folder / name)
            for stale in {path for pattern in ours for path in folder.glob(pattern) if path.name not in fresh}:
                stale.unlink()
    except OSError as error:
        raise TwinError(f"{folder}: cannot be written ({error.strerror or error}). Name another folder.") from None

"""Where commands save. A folder appears whole, and nothing is lost that the command was not asked to replace."""

import itertools
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from polars.exceptions import PolarsError

from simulator.errors import TwinError
from simulator.locks import made_and_locked
from twin.options import option
from twin.saved.files import DAMAGE, Files, read_file
from twin.saved.manifest import MANIFEST, Manifest, read_manifest, write_folder
from twin.saved.opening import saved_files
from twin.saved.signatures import infer_manifest

PARTIAL, UNFINISHED = ".partial", ".unfinished"  # the suffixes of our hidden working folders
BINARY = (".parquet", ".ubj")  # nobody edits these by hand, so one that has changed is damaged


@dataclass(frozen=True)
class Kind:
    """A kind of saved folder."""

    name: str
    files: tuple[str, ...]  # those that are known before the work, so that a clash is refused early
    own_folder: str | None = None  # what its folder is called; None if it may start among other files
    subject: str | None = None  # of a model: uploads, views, releases or engagement


def model_kind(subject: str, *files: str) -> Kind:
    return Kind("model", ("model.json", *files), "a model", subject)


class Destination:
    """The folder that a command will save in. Make it before the work, so that a refusal costs nothing.

    A folder is taken if it holds other work than `keys` names, unless `replace` is set. A `named` one is then
    refused, and a default one gets a number.
    """

    def __init__(
        self, kind: Kind, folder: str | Path, *, replace: bool, named: bool = True, keys: Iterable[str] = ()
    ) -> None:
        self.kind, self.named, self.keys = kind, named, list(keys)
        self.tried: list[Path] = []  # the folders that were taken, and last the one that was chosen
        with _explaining(Path(folder)):
            for self.folder in _numbered(Path(folder)):
                self.tried.append(self.folder)
                earlier = _saved_in(self.folder)
                # Not whatever another command saves there meanwhile.
                self._replaceable = earlier if replace else None
                if not (obstacle := self._obstacle(self.folder, earlier, kind.files)):
                    break
                if named:
                    raise TwinError(" ".join(obstacle))
            _check_writable(self.folder)

    def save(self, files: Files) -> None:
        """Write the files to `self.folder`, all or none.

        If that has been taken meanwhile, they go to a numbered one, and a named destination raises to say so.
        """
        chosen = self.folder
        # Inside a folder that exists, since the one above may not be the user's to write in.
        with _explaining(chosen), staged(chosen / self.kind.name if chosen.is_dir() else chosen) as scratch:
            fresh = write_folder(scratch, self.kind.name, files, self.keys)
            if not (obstacle := self._move_in(scratch, fresh, chosen)):
                return
            self._replaceable = None
            first = self.tried[0]
            spares = _numbered(first / self.kind.name if first.name in ("", "..") else first)
            self.folder = next(spare for spare in spares if not self._move_in(scratch, fresh, spare))
        if self.named:
            raise TwinError(f"{obstacle[0]} This {self.kind.name} is saved in {self.folder} instead.")

    def _move_in(self, scratch: Path, fresh: Manifest, folder: Path) -> tuple[str, str] | None:
        """Move the files in, or return the obstacle."""
        if not os.path.lexists(folder):
            with suppress(OSError):  # another command got there first
                scratch.rename(folder)
                return None
        elif not folder.is_dir():
            return self._obstacle(folder, None, ())
        with made_and_locked(folder):
            earlier = _saved_in(folder)
            if earlier == fresh:
                self._replaceable = earlier
            if obstacle := self._obstacle(folder, earlier, fresh.files):
                return obstacle
            # In this order, a command that is killed leaves files missing, and never a mix of old and new.
            for name in earlier.files if earlier else ():
                if _is_ours(folder, name, earlier):
                    (folder / name).unlink()
            for name in (MANIFEST, *sorted(fresh.files, key=lambda name: name.endswith(".json"))):
                shutil.move(scratch / name, folder / name)
        return None

    def _obstacle(self, folder: Path, earlier: Manifest | None, names: Iterable[str]) -> tuple[str, str] | None:
        """Why files of these names cannot be saved in the folder, and what to do about it."""
        kind = self.kind
        if earlier and earlier.kind != kind.name:
            return f"{folder} holds a {earlier.kind}, not a {kind.name}.", "Name another folder."
        if earlier and kind.subject and (subject := _subject(folder, earlier)) not in (None, kind.subject):
            return f"{folder} holds a model of {subject}, not of {kind.subject}.", "Name another folder."
        if not (earlier or _is_unused(folder) or (folder.is_dir() and not kind.own_folder)):
            return f"{folder} exists and is not {kind.own_folder or 'a folder'}.", "Name a new or empty folder."
        for name in names:
            if os.path.lexists(folder / name) and not _is_ours(folder, name, earlier):
                cause = f"{folder / name} was written or changed by something other than a {kind.name}."
                return cause, "Move that file away, or name another folder."
        if earlier and earlier != self._replaceable and not (earlier.keys and set(earlier.keys) <= set(self.keys)):
            return (
                f"{folder} already holds a different {kind.name}.",
                f"Name another folder, or add {option('replace', True)}.",
            )
        return None


def destination_for(
    kind: Kind,
    out: str | Path | bool | None,
    name: str | None = None,
    suffix: str = "",
    *,
    replace: bool,
    keys: Iterable[str] = (),
) -> Destination | None:
    """`out` is a folder, True for results/<name><suffix>, or False for nowhere. None saves only what has a name."""
    if out and out is not True:
        return Destination(kind, out, replace=replace, keys=keys)
    if not (name if out is None else out):
        return None
    return Destination(kind, Path("results", f"{name or 'scenario'}{suffix}"), replace=replace, named=False, keys=keys)


def add_to_model(folder: str | Path, files: Files) -> None:
    """Save a model's files, and keep those of any other model in the folder."""
    subject = files.get("model.json", {}).get("kind")
    destination = Destination(Kind("model", tuple(files), subject=subject), folder, replace=True)
    kept = {}
    if _saved_in(destination.folder):
        earlier = saved_files(destination.folder)
        for name in earlier.keys() - files.keys():
            with suppress(*DAMAGE):  # an edited file is the user's, and stays as it is
                kept[name] = earlier[name]
    destination.save(kept | dict(files))


@contextmanager
def staged(beside: Path) -> Iterator[Path]:
    """A scratch folder on the same file system, removed unless it has been renamed by the end."""
    folder = beside.parent / f".{beside.name}.{uuid.uuid4().hex[:8]}{PARTIAL}"
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def new_file(path: Path, advice: str = "Name another file.") -> Iterator[Path]:
    """Yields a scratch file of the same name, which then becomes `path`, unless that exists."""
    taken = TwinError(f"{path} exists. {advice}")
    if os.path.lexists(path):
        raise taken
    with _explaining(path), staged(path) as scratch:
        yield scratch / path.name
        try:
            path.touch(exist_ok=False)  # of two commands, only one can claim it
        except FileExistsError:
            raise taken from None
        (scratch / path.name).replace(path)


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, PolarsError) as error:
        cause = getattr(error, "strerror", None) or error
        raise TwinError(f"{path}: cannot be written ({cause}). Name another place.") from None


def _numbered(folder: Path) -> Iterator[Path]:
    yield folder
    yield from (folder.with_name(f"{folder.name}-{number}") for number in itertools.count(2))


def _saved_in(folder: Path) -> Manifest | None:
    return read_manifest(folder) or infer_manifest(folder)


def _subject(folder: Path, saved: Manifest) -> str | None:
    """What a saved model is a model of; None if that cannot be read. Only those of engagement may lack model.json."""
    try:
        return read_file(folder / "model.json")["kind"] if "model.json" in saved.files else "engagement"
    except DAMAGE:
        return None


def _is_unused(folder: Path) -> bool:
    if not folder.is_dir():
        return not os.path.lexists(folder)
    return all(path.name.startswith(".") and path.suffix in (PARTIAL, UNFINISHED) for path in folder.iterdir())


def _is_ours(folder: Path, name: str, saved: Manifest | None) -> bool:
    """Whether we saved this file, and so may replace it. A text file that was edited since is the user's."""
    if saved is None or name not in saved.files or not (folder / name).is_file():
        return False
    return name.endswith(BINARY) or not saved.damage(folder, [name])


def _check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise TwinError(
            f"{folder}: cannot be written, as {nearest} is not a folder that you may write in. "
            f"Name another with {option('out')}."
        )

"""Opening a saved folder of any format, as the files of today's."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from simulator.errors import TwinError
from simulator.locks import locked
from twin.saved import format_1
from twin.saved.files import DAMAGE, read_file
from twin.saved.manifest import FORMAT, MANIFEST, Manifest, read_manifest
from twin.saved.signatures import recognise


@dataclass(frozen=True, eq=False)
class SavedFiles(Mapping[str, Any]):
    """A folder's files by name. Each is checked and read when it is asked for."""

    readers: Mapping[str, Callable[[], Any]]

    def __getitem__(self, name: str) -> Any:
        if name not in self.readers:
            raise ValueError(f"{name} is missing")
        return self.readers[name]()

    def __contains__(self, name: object) -> bool:
        return name in self.readers

    def __iter__(self) -> Iterator[str]:
        return iter(self.readers)

    def __len__(self) -> int:
        return len(self.readers)


@contextmanager
def opening(folder: Path, what: str, command: str) -> Iterator[SavedFiles]:
    """The folder's files, for a block that rebuilds `what` from them. Any damage becomes one message."""
    try:
        with locked(folder, shared=True):  # so that no command replaces it midway
            yield saved_files(folder)
    except DAMAGE as error:
        cause = str(error).partition("\n")[0]
        raise TwinError(f"{folder}: not a whole {what} ({cause}). Name a folder that `twin {command}` wrote.") from None


def saved_files(folder: Path) -> SavedFiles:
    if not (manifest := read_manifest(folder)):
        if found := recognise(folder):
            return SavedFiles(format_1.readers(folder, *found))
        raise ValueError(f"{MANIFEST} is missing or damaged")
    if manifest.format > FORMAT:
        raise TwinError(f"{folder} was saved by a later StreamTwin. Upgrade to open it.")
    return SavedFiles({name: partial(_checked, folder, name, manifest) for name in manifest.files})


def _checked(folder: Path, name: str, manifest: Manifest) -> Any:
    if damage := manifest.damage(folder, [name]):
        raise ValueError(damage)
    return read_file(folder / name)

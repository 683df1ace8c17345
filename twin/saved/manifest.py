"""The manifest of a saved folder: what kind it is, and which of its files StreamTwin wrote."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from twin.saved.files import DAMAGE, Files, write_file

MANIFEST = "twin-manifest.json"
FORMAT = 2


@dataclass(frozen=True)
class Manifest:
    kind: str
    files: dict[str, str]  # the SHA-256 of each, by name
    keys: list[str]  # name the work that it holds, where equal keys must give equal results
    format: int = FORMAT

    def damage(self, folder: Path, names: Iterable[str] | None = None) -> str | None:
        """What is wrong with the first of these files that is not as it was saved. By default, of all."""
        for name in self.files if names is None else names:
            if not (folder / name).is_file():
                return f"{name} is missing"
            if sha256(folder / name) != self.files[name]:
                return f"{name} is damaged or was edited"
        return None


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_folder(folder: Path, kind: str, files: Files, keys: Iterable[str] = ()) -> Manifest:
    """Write the files into a folder that is ours alone, and then a manifest of all that it holds."""
    for name, content in files.items():
        write_file(folder / name, content)
    manifest = Manifest(kind, {path.name: sha256(path) for path in sorted(folder.iterdir())}, list(keys))
    (folder / MANIFEST).write_text(json.dumps(asdict(manifest), indent=1))
    return manifest


def read_manifest(folder: Path) -> Manifest | None:
    """None if the folder has none that can be read."""
    try:
        saved = json.loads((folder / MANIFEST).read_bytes())
        manifest = Manifest(
            str(saved["kind"]), dict(saved["files"]), list(map(str, saved["keys"])), int(saved["format"])
        )
        # A stranger's manifest must not lead out of its folder.
        return manifest if all(Path(name).name == name for name in manifest.files) else None
    except DAMAGE:
        return None


def is_whole(folder: Path) -> bool:
    """Whether it has a manifest, and every file is as it was saved."""
    try:
        return (manifest := read_manifest(folder)) is not None and not manifest.damage(folder)
    except OSError:
        return False

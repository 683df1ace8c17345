"""The files that a path means, and their one format."""

import glob
from pathlib import Path

from simulator.errors import TwinError
from twin.inputs.dialect import Stated
from twin.inputs.logs.formats import FORMATS
from twin.inputs.logs.results import ABOUT, SESSIONS
from twin.inputs.sheets import open_sheet
from twin.inputs.text import PARQUET_SUFFIXES
from twin.options import option

SUFFIXES = (".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".ndjson", *PARQUET_SUFFIXES)


def find_files(path: Path, notes: list[str]) -> list[Path]:
    """A file, the logs in and below a folder, or what a pattern matches."""
    if (path / ABOUT).exists():
        if not (path / SESSIONS).exists():
            raise TwinError(
                f"{path}: this run kept no {SESSIONS}. Run it again with {option('overrides', {'record': 'segments'})}."
            )
        return [path / SESSIONS]
    if path.is_dir():
        below = [file for file in sorted(path.rglob("*")) if file.is_file()]
        files = [file for file in below if _is_log(file.relative_to(path))]
        if others := [file.name for file in below if not _is_log(file.relative_to(path))]:
            notes.append(f"files left out by their names, such as {others[0]!r}: {len(others)}")
        if not files:
            raise TwinError(f"{path}: holds no {', '.join(SUFFIXES)} file. Name the files with a pattern.")
        return files
    if path.is_file():
        return [path]
    matches = glob.glob(str(path), recursive=True)  # noqa: PTH207 (Path.glob takes no absolute pattern)
    if files := sorted(filter(Path.is_file, map(Path, matches))):
        return files
    raise TwinError(f"{path}: no such file or folder. Check the path.")


def _is_log(file: Path) -> bool:
    hidden = any(part.startswith((".", "_", "~$")) for part in file.parts)
    return not hidden and file.name.lower().removesuffix(".gz").endswith(SUFFIXES)


def detect_format(files: list[Path], stated: Stated) -> str:
    first_of: dict[str, Path] = {}
    for file in files:
        sheet = open_sheet(file, Stated(dialect=stated.dialect), whole=False)
        if sheet.start.text.strip():
            first_of.setdefault(next(name for name, known in FORMATS.items() if known.recognises(sheet)), file)
    if len(first_of) > 1:
        found = " and ".join(f"{file} reads as {name}" for name, file in first_of.items())
        raise TwinError(f"{found}. Name the files of one format with a pattern, such as 'logs/*.csv'.")
    if not first_of:
        raise TwinError(f"{files[0]}, line 1: the file is empty. Export it again.")
    return next(iter(first_of))

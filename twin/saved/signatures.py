"""Recognises a folder of format 1, which has no manifest, by the names and contents of its files."""

import os
import re
from pathlib import Path

from twin.saved.manifest import Manifest, sha256

SAMPLE_BYTES = 2**16
REPORT = rb"\A\s*<!doctype html>.*StreamTwin</title>"
XGBOOST = rb"\A.{1,12}learner"

# By kind, a pattern for the name of each file, and one for its start and end. The first file marks the kind.
SIGNATURES = {
    "run": {
        r"run\.json": rb'\A\{\s+"format": 1,\s+"name": .*"versions"',
        r"(summary|comparison|breakdown)\.csv": rb"\Avariant,",
        r"scenario\.yaml": rb"\Aseed: ",
        r"(sessions|segments|timeline|distributions|load|variants)\.parquet": rb"variant",
        r"(examples|example_traces)\.parquet": rb"example",
    },
    "tuning": {
        r"tune\.json": rb'\A\{\s+"format": 1,\s+"fingerprint": ',
        r"(trials|confirmation)\.csv": rb"\Atrial,",
        r"(winner|trial-\d+)\.yaml": rb"\A# Trial \d+\. On sessions that the search did not see",
    },
    "model": {
        r"(model|shares|digitwise)\.json": rb'\A\{\s*"format(_version)?": 1,\s+"(kind|numbers|options)": ',
        r"(hazard-(starting|watching)|shares-(shared|stacked)|trees-(ends|middle|sequels|standing))\.ubj": XGBOOST,
        r"(viewers|shares-viewers|digitwise-sensitivities)\.parquet": rb"viewer",
        r"(shares-levels|table-(tags|titles|videos))\.parquet": rb"\APAR1",
        r"digitwise-(unified|benchmark)\.json": rb"\A\{",
        r"service\.yaml": rb"\A# The service behind the log",
        r"genres\.csv": rb"\Agenre,uploads,",
    },
    "backtest": {r"backtest\.csv": rb"\Amodel,([^\n]*,)?default,"},
    "forecast": {r"forecast\.csv": rb"\A(genre,date,forecast|video,day,views,low|title,release,hot_chance),"},
    "cache replay": {r"cache\.csv": rb"\A[^\n]*,miss_bytes,pushed_bytes,"},
}


def recognise(folder: Path) -> tuple[str, list[Path]] | None:
    """The folder's kind and the files that StreamTwin wrote, if it is one of ours."""
    for kind, signatures in SIGNATURES.items():
        if _matching(folder, *next(iter(signatures.items()))):
            patterns = signatures | {r"report\.html": REPORT}
            paths = [path for name, content in patterns.items() for path in _matching(folder, name, content)]
            if [path.suffix for path in paths] != [".csv"]:  # a table without its report may be anyone's
                return kind, paths
    return None


def infer_manifest(folder: Path) -> Manifest | None:
    """The manifest that the folder would have, if it is one of ours."""
    if not (found := recognise(folder)):
        return None
    kind, paths = found
    return Manifest(kind, {path.name: sha256(path) for path in paths}, [], format=1)


def _matching(folder: Path, name: str, content: bytes) -> list[Path]:
    named = (path for path in folder.glob("*") if re.fullmatch(name, path.name) and path.is_file())
    return [path for path in named if re.search(content, _start_and_end(path), re.DOTALL)]


def _start_and_end(path: Path) -> bytes:
    """The file's first and last bytes. The last are needed since Parquet names its columns there."""
    with path.open("rb") as file:
        start = file.read(SAMPLE_BYTES)
        file.seek(max(len(start), file.seek(0, os.SEEK_END) - SAMPLE_BYTES))
        return start + file.read()

"""Which of a user's files are access logs, tables of downloads, player logs and manifests."""

import glob
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from simulator.errors import TwinError
from twin.inputs.dialect import Stated
from twin.inputs.downloads import access_log, table
from twin.inputs.logs.formats import FORMATS
from twin.inputs.logs.results import ABOUT
from twin.inputs.names import Spellings, our_name
from twin.inputs.sheets import Sheet, open_sheet
from twin.inputs.videos import load_video
from twin.service.titles import Manifests
from twin.service.traffic import Traffic, from_access_logs, from_tables

MANIFESTS = (".mpd", ".m3u8")


@dataclass
class Sources:
    stated: Stated
    access_logs: list[Path] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)
    player_logs: list[Path] = field(default_factory=list)  # as they were typed, since one may be a folder
    manifests: Manifests = field(default_factory=dict)

    @property
    def spellings(self) -> Spellings:
        """Of the logs of requests."""
        return access_log.SPELLINGS if self.access_logs else table.SPELLINGS if self.tables else {}

    def columns(self, *, of_requests: bool) -> Mapping[str, str]:
        """With a player log beside a log of requests, each gets the user's columns that it knows."""
        if not (self.player_logs and self.spellings):
            return self.stated.columns
        given = self.stated.columns.items()
        return {
            ours: theirs for ours, theirs in given if (our_name(ours, self.spellings) in self.spellings) == of_requests
        }

    def sheet(self, path: Path) -> Sheet:
        return open_sheet(path, replace(self.stated, columns=self.columns(of_requests=True)), whole=False)

    def traffic(self, key: str | None, pattern: str | None, report: Callable[[float], None]) -> Traffic:
        if self.access_logs:
            return from_access_logs(self.access_logs, self.sheet, key, pattern, report)
        return from_tables(list(map(self.sheet, self.tables)), next(iter(self.manifests.values()), None))


def sort_out(paths: Sequence[Path], manifests: Sequence[Path], stated: Stated) -> Sources:
    sources = Sources(stated)
    manifests = [*manifests, *(path for path in paths if path.suffix.lower() in MANIFESTS)]
    for path in (path for path in paths if path not in manifests):
        files = [] if (path / ABOUT).exists() else _files(path)
        kinds = [_kind(open_sheet(file, stated, whole=False)) for file in files]
        sources.access_logs += [file for file, kind in zip(files, kinds, strict=True) if kind == "access"]
        sources.tables += [file for file, kind in zip(files, kinds, strict=True) if kind == "downloads"]
        others = [file for file, kind in zip(files, kinds, strict=True) if kind == "player"]
        sources.player_logs += [path] if len(others) == len(files) else others
    if len(sources.player_logs) > 1:
        first, second = sources.player_logs[:2]
        raise TwinError(
            f"{first} and {second} both read as player logs. Give them as one folder, or a pattern in quotes."
        )
    if not (sources.access_logs or sources.tables or sources.player_logs):
        raise TwinError("Manifests alone show no viewers. Add an access log, a table of downloads or a player log.")
    sources.manifests = {path: load_video(path).encoding for path in manifests}
    return sources


def _files(path: Path) -> list[Path]:
    typed = os.path.expanduser(path)  # noqa: PTH111 (pathlib's raises on an unknown user)
    matches = [Path(typed)] if Path(typed).exists() else map(Path, glob.glob(typed))  # noqa: PTH207 (it may be absolute)
    found = (file for match in matches for file in (match.rglob("*") if match.is_dir() else [match]))
    files = sorted(file for file in found if file.is_file() and not file.name.startswith((".", "_")))
    if not files:
        raise TwinError(f"{path}: no such file, or none in that folder. Check the path.")
    return files


def _kind(sheet: Sheet) -> str:
    if any(FORMATS[name].recognises(sheet) for name in ("mux", "bitmovin")):
        return "player"
    if access_log.is_access_log(sheet):
        return "access"
    header = sheet.find_header(table.SPELLINGS)
    found = header.matches.keys() if header else set()
    return "downloads" if len(found & {"request", "bytes", "end", "transfer"}) > 1 else "player"

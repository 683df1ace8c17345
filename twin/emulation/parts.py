"""The outside programs that a real playback needs."""

import hashlib
import os
import shlex
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_data_path

from simulator.errors import TwinError
from twin.options import option


class Package(NamedTuple):
    """A player, as npm has it."""

    name: str
    version: str
    script: str
    cmcd_key: str  # the setting that turns CMCD on
    plays_hls: bool = False

    @property
    def prefix(self) -> Path:
        return user_data_path("streamtwin") / f"{self.name}-{self.version}"

    @property
    def path(self) -> Path:
        return self.prefix / "node_modules" / self.name / self.script

    @property
    def install(self) -> str:
        return f"npm install --ignore-scripts --prefix {shlex.quote(str(self.prefix))} {self.name}@{self.version}"


PACKAGES = {  # by profile, which also names its adapter in `pages/`
    "dashjs": Package("dashjs", "5.3.0", "dist/modern/umd/dash.all.min.js", "streaming.cmcd.enabled"),
    "hlsjs": Package("hls.js", "1.7.5", "dist/hls.min.js", "cmcd.enabled", plays_hls=True),
    "shaka": Package("shaka-player", "5.3.8", "dist/shaka-player.compiled.js", "cmcd.enabled"),
}
CHROMIUMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")  # the lightest first
Place = str | Path | None


@dataclass(frozen=True)
class Parts:
    chromium: Path
    ffmpeg: Path
    players: dict[str, Path]  # their scripts, by profile

    @property
    def hashes(self) -> dict[str, str]:
        return {str(path): hashlib.sha256(path.read_bytes()).hexdigest() for path in self.players.values()}


def find_parts(players: Mapping[str, Place], chromium: Place = None, ffmpeg: Place = None) -> Parts:
    """Find the programs that emulation needs for these players.

    Each is where the argument says, or else its `TWIN_*` variable, or else in its usual place.
    """
    found, missing = {}, []
    wanted: tuple[tuple[str, Place, tuple[str | Path, ...], str], ...] = (
        ("chromium", chromium, CHROMIUMS, "apt install chromium-headless-shell"),
        ("ffmpeg", ffmpeg, ("ffmpeg",), "apt install ffmpeg"),
        *((name, place, (PACKAGES[name].path,), PACKAGES[name].install) for name, place in players.items()),
    )
    for name, given, usual, install in wanted:
        given = given or os.environ.get(f"TWIN_{name.upper()}")
        places = [_spelt(place) for place in ([given] if given else usual)]
        paths = [place if name in players and Path(place).is_file() else shutil.which(place) for place in places]
        if path := next(filter(None, paths), None):
            found[name] = Path(path).absolute()
        elif given:
            missing.append(f"{name}: {given} is not its file. Correct {option(name)} or TWIN_{name.upper()}.")
        else:
            missing.append(f"{name}: run `{install}`, or name yours with {option(name)}.")
    if not find_spec("playwright"):
        missing.append("Playwright: run `pip install '.[emulate]'` in your clone.")
    if missing:
        raise TwinError("\n  ".join(["Real playbacks need what is missing here:", *missing]))
    return Parts(found.pop("chromium"), found.pop("ffmpeg"), found)


def _spelt(place: str | Path) -> str:
    """A program's name or path.

    As in a shell, only a bare name is looked for on PATH. A Path has lost its `./`, so it is never bare.
    """
    return place if place == Path(place).name else str(Path(place).expanduser().absolute())

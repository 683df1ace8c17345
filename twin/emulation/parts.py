"""The outside programs that a real playback needs."""

import hashlib
import os
import shlex
import shutil
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from platformdirs import user_data_path

from simulator.errors import TwinError
from twin.options import option

DASHJS_VERSION = "5.3.0"
NPM_PREFIX = user_data_path("streamtwin") / f"dashjs-{DASHJS_VERSION}"
PACKAGED_DASHJS = NPM_PREFIX / "node_modules/dashjs/dist/modern/umd/dash.all.min.js"
INSTALL_DASHJS = f"npm install --ignore-scripts --prefix {shlex.quote(str(NPM_PREFIX))} dashjs@{DASHJS_VERSION}"
CHROMIUMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")  # the lightest first
Place = str | Path | None


@dataclass(frozen=True)
class Parts:
    chromium: Path
    ffmpeg: Path
    dashjs: Path

    @property
    def hashes(self) -> dict[str, str]:
        return {str(self.dashjs): hashlib.sha256(self.dashjs.read_bytes()).hexdigest()}


def find_parts(chromium: Place = None, ffmpeg: Place = None, dashjs: Place = None) -> Parts:
    """Find the programs that emulation needs.

    Each is where the argument says, or else its `TWIN_*` variable, or else in its usual place.
    """
    found, missing = {}, []
    for name, given, usual, install in (
        ("chromium", chromium, CHROMIUMS, "apt install chromium-headless-shell"),
        ("ffmpeg", ffmpeg, ("ffmpeg",), "apt install ffmpeg"),
        ("dashjs", dashjs, (PACKAGED_DASHJS,), INSTALL_DASHJS),
    ):
        given = given or os.environ.get(f"TWIN_{name.upper()}")
        places = [_spelt(place) for place in ([given] if given else usual)]
        paths = [place if name == "dashjs" and Path(place).is_file() else shutil.which(place) for place in places]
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
    return Parts(**found)


def _spelt(place: str | Path) -> str:
    """A program's name or path.

    As in a shell, only a bare name is looked for on PATH. A Path has lost its `./`, so it is never bare.
    """
    return place if place == Path(place).name else str(Path(place).expanduser().absolute())

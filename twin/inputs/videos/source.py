"""What passes between the formats and the rest: what the scenario wants, and what a file says."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from simulator.arrays import Floats
from simulator.encoding import checked_ladder, checked_seconds
from simulator.errors import TwinError
from twin.inputs.text import read_text

MAX_BYTES = 64 * 2**20
MAX_SEGMENT_BYTES = 1e12
SAME_LENGTH = 0.01  # 3.993 s and 4.004 s are what 4 s comes to in whole frames


@dataclass(frozen=True)
class Wanted:
    """The scenario's `video` keys."""

    ladder_kbps: Sequence[float] | None
    segment_s: float | None
    duration_s: float | None
    max_kbps: float | None
    keyframe_s: float
    variation: float
    audio_kbps: float | None
    codec: str | None
    rungs: Sequence[int] | None
    vmaf: Sequence[float] | None

    def __post_init__(self) -> None:
        if self.ladder_kbps is not None:
            checked_ladder(self.ladder_kbps)
        if self.segment_s is not None:
            checked_seconds("segment_s", self.segment_s)
        if self.duration_s is not None:
            checked_seconds("duration_s", self.duration_s)


@dataclass(frozen=True)
class Source:
    """A video as its files give it. None stands for what they do not say; sizes come with both lengths."""

    paths: tuple[Path, ...]
    ladder_kbps: Floats
    segment_s: float | None
    duration_s: float | None
    segment_bytes: Floats | None = None
    vmaf: Floats | None = None
    notes: tuple[str, ...] = ()
    codec: str = ""
    resolutions: tuple[str, ...] = ()
    fetched_audio_kbps: float = 0.0  # assumed to be in an HLS variant's rate, and fetched beside the rung
    muxed_audio_kbps: float = 0.0  # assumed to be within each rung's rate and sizes


@contextmanager
def about(place: Path | str) -> Iterator[None]:
    """Put the file's name on errors from code that does not know it."""
    try:
        yield
    except TwinError as error:
        raise TwinError(f"{place}: {error}") from None


def video_text(path: Path) -> str:
    return read_text(path, MAX_BYTES)


def plain_name(path: Path) -> str:
    """The file's name in lower case, without `.gz`."""
    return path.name.lower().removesuffix(".gz")


def listed(rates_kbps: Sequence[float] | Floats) -> str:
    return ", ".join(f"{kbps:.10g}" for kbps in rates_kbps)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

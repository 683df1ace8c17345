"""A video as a table of segment sizes, and the ways to make and reshape one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from simulator.arrays import Floats
from simulator.errors import TwinError
from simulator.picture import H264, picture_from_bitrate, picture_from_vmaf

MAX_RUNGS = 32
MAX_SEGMENTS = 100_000
MAX_DURATION_S = 1_000_000
MAX_KBPS = 10_000_000
MAX_VARIATION = 2.0
BYTES_PER_KBIT = 125

SCENE_S = 8  # the correlation time of generated scene complexity
NOMINAL_SEGMENT_S = 2.0  # generated sizes average their ladder's rates in segments of this length
ROUNDING = 1e-6  # of a segment: 0.3 s holds three segments of 0.1 s, not four


@dataclass(frozen=True)
class Encoding:
    """Every segment lasts `segment_s`, except that the last may be shorter."""

    ladder_kbps: Floats  # strictly rising
    segment_s: float
    duration_s: float
    segment_bytes: Floats  # [segment, rung], positive whole numbers
    vmaf: Floats | None = None  # [segment, rung]
    codec: str = ""  # of every rung, since a player switches only within one; empty if nothing states it
    resolutions: tuple[str, ...] = ()  # of each rung, such as "1280x720"; none, or empty, where nothing states it
    audio_kbps: float = 0.0  # the part of each rung's rate that is sound

    @property
    def picture_kbps(self) -> Floats:
        """How each rung looks, as the bitrate at which typical H.264 video looks the same."""
        vmaf, video_kbps = self.mean_vmaf, self.ladder_kbps - self.audio_kbps
        return picture_from_bitrate(video_kbps, self.codec or H264) if vmaf is None else picture_from_vmaf(vmaf)

    @property
    def judged_by(self) -> str:
        """What `picture_kbps` comes from: "vmaf", or the name of the codec."""
        return "vmaf" if self.vmaf is not None else self.codec or H264

    @property
    def mean_vmaf(self) -> Floats | None:
        """The mean VMAF of each rung, over its playing time."""
        if self.vmaf is None:
            return None
        return np.average(self.vmaf, axis=0, weights=np.diff(segment_edges_s(self.segment_s, self.duration_s)))


def generate(
    ladder_kbps: Sequence[float] | Floats,
    segment_s: float,
    duration_s: float,
    *,
    variation: float = 0.2,
    seed: int = 0,
) -> Encoding:
    """Synthetic sizes whose mean rate is the nominal one; `variation` is their spread at 2 s."""
    ladder = checked_ladder(ladder_kbps)
    edges_s = segment_edges_s(segment_s, duration_s)
    complexity = _scene_complexity(math.ceil(duration_s), variation, seed)
    weights = regrid(complexity, np.arange(len(complexity) + 1.0), edges_s)
    sizes = np.outer(weights * (duration_s / weights.sum()), ladder * BYTES_PER_KBIT)
    return Encoding(ladder, float(segment_s), float(duration_s), whole_bytes(sizes))


def recut(encoding: Encoding, segment_s: float, keyframe_s: float) -> Encoding:
    """The same content in segments of another length, each paying `keyframe_s` seconds of bits."""
    if segment_s == encoding.segment_s:
        return encoding
    old_s = segment_edges_s(encoding.segment_s, encoding.duration_s)
    new_s = segment_edges_s(segment_s, encoding.duration_s)
    scale = keyframe_scale(encoding.segment_s, segment_s, keyframe_s)
    sizes = np.column_stack([regrid(rung, old_s, new_s) for rung in encoding.segment_bytes.T])
    vmaf = encoding.vmaf
    if vmaf is not None:
        vmaf = np.column_stack([regrid(rung * np.diff(old_s), old_s, new_s) for rung in vmaf.T])
        vmaf /= np.diff(new_s)[:, None]
    return replace(encoding, segment_s=float(segment_s), segment_bytes=whole_bytes(sizes * scale), vmaf=vmaf)


def pay_for_keyframes(generated: Encoding, keyframe_s: float) -> Encoding:
    """Generated sizes, larger in segments shorter than the nominal length and smaller in longer ones."""
    scale = keyframe_scale(NOMINAL_SEGMENT_S, generated.segment_s, keyframe_s)
    return replace(generated, segment_bytes=whole_bytes(generated.segment_bytes * scale))


def trim(encoding: Encoding, duration_s: float) -> Encoding:
    """The first `duration_s` seconds. A segment that is cut short shrinks in proportion."""
    if duration_s > encoding.duration_s + ROUNDING * encoding.segment_s:
        raise TwinError(
            f"duration_s is {duration_s:g}, but the video lasts only {encoding.duration_s:.10g} s. "
            "Lower it or leave it out."
        )
    kept_s = np.diff(segment_edges_s(encoding.segment_s, duration_s))
    last = len(kept_s) - 1
    share = kept_s[last] / np.diff(segment_edges_s(encoding.segment_s, encoding.duration_s))[last]
    sizes = encoding.segment_bytes[: last + 1].copy()
    if share < 1 - ROUNDING:
        sizes[last] = whole_bytes(sizes[last] * share)
    vmaf = None if encoding.vmaf is None else encoding.vmaf[: last + 1]
    return replace(encoding, duration_s=float(duration_s), segment_bytes=sizes, vmaf=vmaf)


def cap(encoding: Encoding, max_kbps: float) -> Encoding:
    """The encoding without the rungs above `max_kbps`."""
    count = np.count_nonzero(encoding.ladder_kbps <= max_kbps)
    if count == 0:
        raise TwinError(
            f"max_kbps is {max_kbps:g}, which leaves no rung. "
            f"Raise it to at least {encoding.ladder_kbps[0]:.10g}, the lowest one."
        )
    return keep_rungs(encoding, range(count))


def keep_rungs(encoding: Encoding, rungs: Sequence[int]) -> Encoding:
    """The encoding with only these rungs, which rise and count from 0, the lowest."""
    if max(rungs) >= (count := len(encoding.ladder_kbps)):
        raise TwinError(f"rungs has {max(rungs)}, but the ladder has {count} rungs. Give them from 0 to {count - 1}.")
    return replace(
        encoding,
        ladder_kbps=encoding.ladder_kbps.take(rungs),
        segment_bytes=encoding.segment_bytes.take(rungs, axis=1),
        vmaf=None if encoding.vmaf is None else encoding.vmaf.take(rungs, axis=1),
        resolutions=encoding.resolutions and tuple(encoding.resolutions[rung] for rung in rungs),
    )


def with_vmaf(encoding: Encoding, scores: Sequence[float]) -> Encoding:
    """The encoding with one score for all the segments of each rung, lowest rung first."""
    if len(scores) != (count := len(encoding.ladder_kbps)):
        raise TwinError(
            f"vmaf has {len(scores)} scores, but the ladder has {count} rungs. "
            "Give one for each, also for those that `rungs` or `max_kbps` drop."
        )
    if scores[0] > scores[-1]:
        raise TwinError(f"vmaf falls from {scores[0]:.4g} to {scores[-1]:.4g}. Give the lowest rung's first.")
    return replace(encoding, vmaf=np.tile(np.array(scores, np.float64), (len(encoding.segment_bytes), 1)))


def checked_ladder(ladder_kbps: Sequence[float] | Floats) -> Floats:
    if not 1 <= len(ladder_kbps) <= MAX_RUNGS:
        raise TwinError(f"The ladder has {len(ladder_kbps):,} rungs. Give it from 1 to {MAX_RUNGS}.")
    ladder = np.array(ladder_kbps, dtype=np.float64)
    if not (np.all((ladder > 0) & (ladder <= MAX_KBPS)) and np.all(np.diff(ladder) > 0)):
        raise TwinError(
            f"The ladder is {', '.join(f'{kbps:g}' for kbps in ladder)} kbit/s. "
            f"Give rates above 0 and up to {MAX_KBPS:,}, each once, lowest first."
        )
    return ladder


def checked_seconds(key: str, seconds: float) -> float:
    if not 0 < seconds <= MAX_DURATION_S:
        raise TwinError(f"{key} is {seconds:g}. Give seconds above 0 and up to {MAX_DURATION_S:,}.")
    return seconds


def segment_edges_s(segment_s: float, duration_s: float) -> Floats:
    """When each segment starts, and when the last one ends."""
    checked_seconds("segment_s", segment_s)
    count = checked_seconds("duration_s", duration_s) / segment_s - ROUNDING
    if count > MAX_SEGMENTS:
        raise TwinError(
            f"{duration_s:g} s in segments of {segment_s:g} s is more than {MAX_SEGMENTS:,} segments. "
            "Use a shorter video or longer segments."
        )
    return np.append(np.arange(max(math.ceil(count), 1)) * float(segment_s), duration_s)


def regrid(amounts: Floats, old_edges_s: Floats, new_edges_s: Floats) -> Floats:
    """Share amounts out over other intervals, taking each as spread evenly over its own."""
    totals: Floats = np.interp(new_edges_s, old_edges_s, np.append(0.0, np.cumsum(amounts)))
    return np.diff(totals)


def keyframe_scale(old_segment_s: float, new_segment_s: float, keyframe_s: float) -> float:
    """The factor by which a re-cut changes the video's size."""
    if not 0 <= keyframe_s <= MAX_DURATION_S:
        raise TwinError(f"keyframe_s is {keyframe_s:g}. Give seconds from 0 to {MAX_DURATION_S:,}.")
    return (1 + keyframe_s / new_segment_s) / (1 + keyframe_s / old_segment_s)


def whole_bytes(sizes: Floats) -> Floats:
    return np.maximum(np.rint(sizes), 1.0)


def _scene_complexity(seconds: int, variation: float, seed: int) -> Floats:
    """A log-normal value for each second of content, so that it does not depend on the segments."""
    if not 0 <= variation <= MAX_VARIATION:
        raise TwinError(f"variation is {variation:g}. Give a value from 0 to {MAX_VARIATION:g}.")
    # A truncated exponential kernel gives an AR(1) process without a Python loop. It starts from an
    # ordinary scene, so that start-up times do not hang on one draw.
    kernel = np.exp(-np.arange(6 * SCENE_S) / SCENE_S)
    noise = np.random.default_rng(seed).standard_normal(seconds)
    level = np.convolve(noise, kernel / np.linalg.norm(kernel))[:seconds]
    complexity: Floats = np.exp(level * math.sqrt(math.log1p(variation**2)))
    return complexity

"""An HLS variant's rate includes its audio. A rung is the picture alone, as in DASH, wherever the two can be parted."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from simulator.errors import TwinError
from twin.inputs.videos.source import listed
from twin.inputs.videos.tracks import AUDIO_CODECS, Segments, Track

LEAST_PICTURE_SHARE = 0.05
# Assumed where no file gives the audio's rate: by its entry in CODECS, or else stereo AAC's
USUAL_KBPS, AAC_KBPS = {"mp4a.40.5": 64.0, "mp4a.40.29": 32.0, "ac-3": 384.0, "ec-3": 192.0}, 128.0
MOST_AUDIO_SHARE = 0.5  # of the lowest variant, for an assumed rate


class Parted(NamedTuple):
    rungs: list[Track[Segments]]
    fetched_kbps: float = 0.0  # assumed, and taken out of the rungs
    muxed_kbps: float = 0.0  # assumed, and left in them


def sound_codec(track: Track[Any]) -> str:
    codecs = (codec.strip().lower() for codec in (track.entry.stream_info.codecs or "").split(","))
    return next((codec.partition(".")[0] for codec in codecs if codec.startswith(AUDIO_CODECS)), "")


def without_audio(
    variants: list[Track[Any]],
    rungs: list[Segments],
    rendition_kbps: Mapping[str, float],
    stated_kbps: float | None,
    notes: list[str],
) -> Parted:
    """The variants at the rates of their pictures. `stated_kbps` is the scenario's `video.audio_kbps`."""
    sized = all(rung.has_sizes() for rung in rungs)
    assumed_kbps = _assumed_kbps(variants) if stated_kbps is None else 0.0
    is_peak = not all(variant.entry.stream_info.average_bandwidth for variant in variants)
    pictures, fetched_kbps, muxed_kbps = [], 0.0, 0.0
    for variant, rung in zip(variants, rungs, strict=True):
        addresses = [media.uri for media in variant.entry.media if media.type == "AUDIO"]
        apart = bool(addresses) and all(addresses)  # a rendition without an address is in the video's segments
        has_audio = bool(addresses or sound_codec(variant))
        kbps = rung.kbps() if sized and (apart or (is_peak and rung.is_tagged)) else variant.kbps
        has_audio &= not (sized and apart)  # its sizes are then the picture's alone
        if stated_kbps and has_audio:
            if sized:
                raise TwinError("its segments hold their audio already. Leave video.audio_kbps out.")
            kbps -= stated_kbps
        elif has_audio and apart and (known_kbps := max(rendition_kbps.get(address, 0) for address in addresses)):
            kbps -= known_kbps
        elif has_audio and apart:
            kbps, fetched_kbps = kbps - assumed_kbps, assumed_kbps
        elif has_audio:
            muxed_kbps = assumed_kbps
        if kbps < LEAST_PICTURE_SHARE * variant.kbps:
            raise TwinError(
                f"the {variant.kbps:g} kbit/s variant has next to nothing left without its audio. "
                "Check video.audio_kbps, and that the segment files are whole."
            )
        pictures.append(Track(round(kbps, 6), "", rung, variant.codec, variant.resolution))
    if fetched_kbps or muxed_kbps:
        notes.append(f"No file gives the audio's rate, so {assumed_kbps:g} kbit/s is taken for it (video.audio_kbps).")
    if (ladder := [track.kbps for track in pictures]) != [variant.kbps for variant in variants]:
        notes.append(f"By their sizes or without their audio, the rungs are {listed(ladder)} kbit/s.")
    return Parted(pictures, fetched_kbps, min(muxed_kbps, MOST_AUDIO_SHARE * min(ladder)))


def _assumed_kbps(variants: list[Track[Any]]) -> float:
    """The audio's usual rate, by the codec of the lowest variant's audio."""
    codecs = [codec.strip().lower() for codec in (variants[0].entry.stream_info.codecs or "").split(",")]
    usual_kbps = next((USUAL_KBPS[codec] for codec in codecs if codec in USUAL_KBPS), AAC_KBPS)
    return min(usual_kbps, MOST_AUDIO_SHARE * variants[0].kbps)

"""HLS: a master playlist with whichever of its media playlists are here, or one media playlist."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from simulator.errors import TwinError
from twin.inputs.videos.hls_audio import sound_codec, without_audio
from twin.inputs.videos.local_files import local_file
from twin.inputs.videos.playlists import Playlist, read_playlist, segments_of
from twin.inputs.videos.source import Source, Wanted, about, listed
from twin.inputs.videos.tracks import (
    AUDIO_CODECS,
    Segments,
    Track,
    choose_rungs,
    codec_family,
    manifest_source,
    refuse_absent_codec,
    video_codec,
)

MAX_UNMARKED_AUDIO_KBPS = 200
SAME_CODEC_KBPS, OTHER_CODEC_KBPS = 320, 800  # the most by which two audio tracks differ
LIVE_NOTE = "The stream is live (it has no #EXT-X-ENDLIST); it is read as a video on demand."


def read(path: Path, wanted: Wanted) -> Source:
    playlist = read_playlist(path)
    return _from_master(playlist, path, wanted) if playlist.is_variant else _from_media(playlist, path, wanted)


def _from_master(master: Playlist, path: Path, wanted: Wanted) -> Source:
    notes: list[str] = []
    paths = [path]

    def local_segments(address: str) -> Segments:
        if (media_path := local_file(path, address)) is None:
            return Segments()
        paths.append(media_path)
        return segments_of(read_playlist(media_path), media_path)

    tracks = _tracks(master, notes)
    video = _with_picture(tracks, notes)
    if not video:
        raise TwinError(f"{path}: none of its variants has video. Name a playlist that has.")
    with about(path):
        refuse_absent_codec(video, wanted.codec)
        chosen = choose_rungs(_merge_audio_variants(video, notes), wanted.codec, notes)
    rungs = [local_segments(track.entry.uri) for track in chosen]
    if any(len(rung.lengths_s) and not rung.whole for rung in rungs):
        notes.append(LIVE_NOTE)
    renditions = dict.fromkeys(media.uri for media in master.media if media.type == "AUDIO" and media.uri)
    measured = {address: kbps for address in renditions if (kbps := local_segments(address).kbps())}
    stated = {track.entry.uri: track.kbps for track in tracks if track.entry.uri in renditions}
    with about(path):
        parted = without_audio(chosen, rungs, stated | measured, wanted.audio_kbps, notes)
        source = manifest_source(paths, choose_rungs(parted.rungs, None, notes), notes)
    return replace(source, fetched_audio_kbps=parted.fetched_kbps, muxed_audio_kbps=parted.muxed_kbps)


def _tracks(master: Playlist, notes: list[str]) -> list[Track[Any]]:
    averaged = all((variant.stream_info.average_bandwidth or 0) > 0 for variant in master.playlists)
    attribute = "AVERAGE-BANDWIDTH" if averaged else "BANDWIDTH, a peak rate"
    notes.append(f"The variants' rates are their {attribute}, which includes audio.")
    tracks = []
    for variant in master.playlists:
        info = variant.stream_info
        name = codec_family(info.codecs or "")
        family = f"{name} {info.video_range}" if name and info.video_range in ("PQ", "HLG") else name
        if name and "STEREO" in (info.req_video_layout or "").split(",")[0]:
            family += " stereo"
        kbps = (info.average_bandwidth if averaged else info.bandwidth) / 1000
        resolution = "x".join(map(str, info.resolution or ()))
        tracks.append(Track(kbps, family, variant, video_codec(info.codecs or ""), resolution))
    return tracks


def _with_picture(tracks: list[Track[Any]], notes: list[str]) -> list[Track[Any]]:
    """The variants that have video, with a note on the others."""
    pictured_kbps = [track.kbps for track in tracks if track.entry.stream_info.resolution]
    # Old playlists mark their audio-only variant by nothing but the lack of a resolution.
    unmarked_below_kbps = min(*pictured_kbps, MAX_UNMARKED_AUDIO_KBPS) if pictured_kbps else 0
    video, left_out = [], set()
    for track in tracks:
        info = track.entry.stream_info
        codecs = (info.codecs or "").strip().lower()
        may_be_sound = not codecs or codecs.startswith(AUDIO_CODECS)
        if track.family or (may_be_sound and info.resolution) or (not codecs and track.kbps >= unmarked_below_kbps):
            video.append(track)
        else:
            left_out.add(track.kbps)
    if left_out:
        notes.append(f"Variants that name no video codec or picture are not rungs: {listed(sorted(left_out))} kbit/s.")
    return video


def _merge_audio_variants(tracks: list[Track[Any]], notes: list[str]) -> list[Track[Any]]:
    """Each video once, at the rate of its lightest audio."""
    by_address: dict[str, Track[Any]] = {}
    for track in tracks:
        known = by_address.setdefault(track.entry.uri, track)
        by_address[track.entry.uri] = min(known, track, key=lambda each: each.kbps)
    # The same videos can also come under other addresses, once for each audio group or audio codec.
    by_audio: dict[tuple[str, str], list[Track[Any]]] = {}
    for track in by_address.values():
        by_audio.setdefault((track.entry.stream_info.audio or "", sound_codec(track)), []).append(track)
    merged: list[Track[Any]] = []
    for ladder in sorted(by_audio.values(), key=lambda each: (-len(each), sum(one.kbps for one in each))):
        if not _repeats(ladder, merged):
            merged += ladder
    if len(merged) < len(tracks):
        notes.append(f"Variants that differ only in audio are merged: {len(tracks)} become {len(merged)}.")
    return [track for track in by_address.values() if track in merged]


def _repeats(ladder: list[Track[Any]], kept: list[Track[Any]]) -> bool:
    """Whether each of its variants is a kept one with other audio: the same picture, at nearly the same rate.

    One variant in the same audio codec may be a rung of its own.
    """
    same_codec_kbps = SAME_CODEC_KBPS if len(ladder) > 1 else 0

    def is_same(track: Track[Any], other: Track[Any]) -> bool:
        most_kbps = OTHER_CODEC_KBPS if sound_codec(track) != sound_codec(other) else same_codec_kbps
        is_alike = other.entry.stream_info.resolution and _picture(track) == _picture(other)
        return bool(is_alike) and abs(track.kbps - other.kbps) <= most_kbps

    return all(any(is_same(track, other) for other in kept) for track in ladder)


def _picture(track: Track[Any]) -> tuple[object, ...]:
    info = track.entry.stream_info
    codecs = tuple(codec.strip() for codec in (info.codecs or "").split(",") if video_codec(codec))
    return track.family, codecs, info.resolution, info.frame_rate


def _from_media(playlist: Playlist, path: Path, wanted: Wanted) -> Source:
    segments = segments_of(playlist, path)
    notes = [] if segments.whole else [LIVE_NOTE]
    if wanted.ladder_kbps is not None:
        ladder_kbps = list(wanted.ladder_kbps)
        if segments.has_sizes() and len(ladder_kbps) > 1:
            raise TwinError(
                f"{path}: holds the sizes of one rung, but ladder_kbps has {len(ladder_kbps)}. "
                "Name the master playlist, or leave ladder_kbps out."
            )
    elif kbps := segments.kbps():
        ladder_kbps = [kbps]
        notes.append(f"A media playlist is one rung; its sizes come to {kbps:g} kbit/s.")
    else:
        raise TwinError(
            f"{path}: this media playlist has no bit rate, byte ranges or local segment files. "
            "Name its master playlist, or give video.ladder_kbps."
        )
    with about(path):
        rungs = [Track(kbps, "", segments) for kbps in ladder_kbps]
        return manifest_source([path], rungs, notes)

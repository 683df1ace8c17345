"""What the server sends for one session: a manifest, and a tiny video that it pads to the scenario's sizes."""

import math
import subprocess
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from simulator.arrays import Record
from simulator.errors import TwinError
from twin.emulation.parts import PACKAGES
from twin.experiment.world.setup import Setup
from twin.options import option

FRAMES_A_SECOND = 30  # the browser stalls a frame before its buffer ends, so fewer would lengthen stalls
TIMESCALE = 1_000_000
MANIFEST = """<?xml version="1.0"?>
<MPD xmlns="urn:mpeg:dash:schema:mpd:2011" profiles="urn:mpeg:dash:profile:isoff-live:2011" minBufferTime="PT1S" {kind}>
<Period id="0" start="PT0S"><AdaptationSet contentType="video" mimeType="video/mp4" segmentAlignment="true">
<SegmentTemplate timescale="{timescale}" duration="{duration}" startNumber="0" {chunked}
 initialization="$RepresentationID$/init" media="$RepresentationID$/$Number$"/>
{rungs}
</AdaptationSet></Period></MPD>"""
RUNG = '<Representation id="{}" bandwidth="{}" codecs="avc1.42c00a" width="64" height="36"/>'
HLS_RUNG = '#EXT-X-STREAM-INF:BANDWIDTH={1},CODECS="avc1.42c00a",RESOLUTION=64x36\n{0}/playlist\n'
PLAYLIST_HEAD = '#EXTM3U\n#EXT-X-VERSION:7\n#EXT-X-TARGETDURATION:{}\n#EXT-X-MAP:URI="init"\n'


def ladder_kbps(setup: Setup, plan: Record) -> list[float]:
    """The ladder, as far as the session's device plays it."""
    title = setup.catalogue.titles[plan.title]
    lowest, *others = setup.catalogue.table[title.ladder_row, : title.rungs].tolist()
    return [lowest, *(kbps for kbps in others if kbps <= plan.max_kbps)]


def content(setup: Setup, plan: Record, ffmpeg: Path) -> dict[str, Any]:
    """The fields of `server.Content`."""
    title, live, player = setup.catalogue.titles[plan.title], setup.scenario.live, setup.scenario.player
    ladder, segment_s = ladder_kbps(setup, plan), float(title.segment_s)
    sizes = setup.catalogue.table[title.bytes_row : title.bytes_row + title.segments, : len(ladder)]
    chunks, kind, chunked = 1, f'type="static" mediaPresentationDuration="PT{title.duration_s:.6f}S"', ""
    edge_s = None
    if live:
        # The stream runs on past the end of the playback, for as far as the player may fetch ahead.
        latency_s = live.target_latency_s or 0
        ahead = math.ceil((latency_s + min(live.max_drift_s or 0, title.duration_s)) / segment_s) + 2
        sizes, edge_s = np.pad(sizes, ((0, ahead), (0, 0)), "wrap"), float(plan.join_s + latency_s)
        kind = 'type="dynamic" availabilityStartTime="{began}" publishTime="{began}" timeShiftBufferDepth="PT24H"'
    if live and live.chunk_s:
        chunks = math.ceil(segment_s / live.chunk_s - 1e-6)
        chunked = f'availabilityTimeOffset="{segment_s - segment_s / chunks:.6f}" availabilityTimeComplete="false"'
    rungs = [(rung, round(kbps * 1000)) for rung, kbps in enumerate(ladder)]
    manifest = MANIFEST.format(
        kind=kind,
        chunked=chunked,
        timescale=TIMESCALE,
        duration=round(segment_s * TIMESCALE),
        rungs="\n".join(RUNG.format(*rung) for rung in rungs),
    )
    if PACKAGES[player.profile].plays_hls:
        manifest = "#EXTM3U\n" + "".join(HLS_RUNG.format(*rung) for rung in rungs)
    entries = [f"#EXTINF:{segment_s:.6f},\n{segment}\n" for segment in range(len(sizes))]
    head = PLAYLIST_HEAD.format(math.ceil(segment_s)).ljust(round(player.init_bytes or 0) - len("".join(entries)), "\n")
    init, *fragments = encode(ffmpeg, segment_s, chunks, len(sizes))
    return {
        "manifest": manifest.ljust(round(player.manifest_bytes or 0), "\n"),
        "playlist": [head, *entries, "" if live else "#EXT-X-ENDLIST\n"],
        "init": init.hex(),
        "init_bytes": 0 if PACKAGES[player.profile].plays_hls else round(player.init_bytes or 0),
        "chunks": [[each.hex() for each in fragments[at : at + chunks]] for at in range(0, len(fragments), chunks)],
        "segment_bytes": sizes.astype(int).tolist(),
        "segment_s": segment_s,
        "live_edge_s": edge_s,
    }


@lru_cache(maxsize=8)
def encode(ffmpeg: Path, segment_s: float, chunks: int, segments: int) -> list[bytes]:
    """The init segment, then a `moof` and its `mdat` for each chunk. Every rung shows these same frames."""
    chunk_frames = max(round(FRAMES_A_SECOND * segment_s / chunks), 1)
    frames = chunk_frames * chunks
    rate = frames / Fraction(segment_s).limit_denominator(30_000)
    options = (
        f"-v error -nostdin -f lavfi -i color=gray:size=64x36:rate={rate} -frames:v {frames * segments} -threads 1 "
        f"-c:v libx264 -profile:v baseline -pix_fmt yuv420p -g {frames} -sc_threshold 0 "
        "-bsf:v filter_units=remove_types=6 -movflags empty_moov+default_base_moof+skip_trailer "
        f"-frag_duration {round(1e6 * (chunk_frames - 0.5) / rate)} -f mp4 -"
    )
    try:
        video = subprocess.run([ffmpeg, *options.split()], capture_output=True, check=False)
    except OSError as error:
        raise TwinError(f"{ffmpeg} does not start ({error.strerror}). Name another with {option('ffmpeg')}.") from None
    pieces, at = [b""], 0
    while size := int.from_bytes(video.stdout[at : at + 4]):
        if video.stdout[at + 4 : at + 8] == b"moof":
            pieces.append(b"")
        pieces[-1] += video.stdout[at : at + size]
        at += size
    if len(pieces) != 1 + chunks * segments:
        said = video.stderr.decode(errors="replace").strip().partition("\n")[0] or "no reason given"
        raise TwinError(f"{ffmpeg} did not make the video ({said}). Name one that has libx264 with {option('ffmpeg')}.")
    return pieces

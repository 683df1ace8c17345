"""A service's catalogue from the objects that were requested: each title's length, ladder and segment sizes."""

import re
from pathlib import Path

import numpy as np
import polars as pl

from simulator.arrays import Floats
from simulator.encoding import BYTES_PER_KBIT, MAX_RUNGS, MAX_SEGMENTS, ROUNDING, Encoding
from simulator.errors import TwinError
from twin.inputs.videos.source import listed
from twin.inputs.videos.titles import COLUMNS
from twin.notes import note
from twin.options import option
from twin.service.views import Downloads

NAMED_RATE = 1.25  # a number in each rung's name is its bitrate if the sizes are within this factor of it
LEAST_OF_PEAK = 0.4
MISSED_VIEWS = 5  # a title lacks a rung that so many of its views would be expected to ask for, and none did
FEWEST_VIEWS = 3  # a title with fewer is numbered, not named, since its path may hold a viewer's token
MOST_SIZES = 100_000_000
Manifests = dict[Path, Encoding]


def manifests_of(names: list[str], manifests: Manifests) -> list[tuple[Encoding | None, bool]]:
    """For each title, a manifest and whether it is its own. One that names no title stands for the others' ladder."""
    words = [set(re.split("[/_.=]", name)) | set(name.split("/")) for name in names]
    own: list[Encoding | None] = [None] * len(names)
    spare = None
    for path, manifest in manifests.items():
        found = [
            [at for at, each in enumerate(words) if word in each] for word in (path.stem, path.resolve().parent.name)
        ]
        if len(names) == 1 or (matches := next((each for each in found if len(each) == 1), None)):
            own[0 if len(names) == 1 else matches[0]] = manifest  # type: ignore[index]
        spare = spare or manifest
    return [(each or spare, each is not None) for each in own]


def lengths(
    video: pl.DataFrame, manifests: list[tuple[Encoding | None, bool]], given_s: float | None, usual_s: float | None
) -> pl.DataFrame:
    """Each title's `segment_s` and `duration_s`. Without its manifest, a title lasts as far as anyone fetched it."""
    titles = video.group_by("title").agg(segments=pl.max("segment") + 1, stated_s=pl.median("segment_s")).sort("title")
    if titles["segments"].to_numpy().max() > MAX_SEGMENTS or MAX_RUNGS * titles["segments"].sum() > 5 * MOST_SIZES:
        raise TwinError(
            "The segments' numbers run too high for video on demand. "
            f"Leave out live streams, or give a {option('pattern')}."
        )
    titles = titles.with_columns(
        listed_s=pl.Series([manifest and manifest.segment_s for manifest, _ in manifests], dtype=pl.Float64),
        whole_s=pl.Series(
            [manifest.duration_s if manifest and is_own else None for manifest, is_own in manifests], dtype=pl.Float64
        ),
    ).with_columns(
        segment_s=pl.coalesce(
            pl.lit(given_s, pl.Float64), "stated_s", "listed_s", pl.median("stated_s"), pl.lit(usual_s, pl.Float64)
        )
    )
    if unknown := titles["whole_s"].null_count():
        note(
            f"{unknown:,} of {len(titles):,} titles have no manifest, so each is taken to end where its furthest "
            "viewer stopped. That makes engagement look higher, in the log and the twin alike."
        )
    fetched_s = pl.col("segments") * pl.col("segment_s")
    is_enough = pl.col("whole_s") > fetched_s - pl.col("segment_s")
    return titles.select("segment_s", duration_s=pl.when(is_enough).then("whole_s").otherwise(fetched_s))


def with_bitrates(
    video: pl.DataFrame, titles: pl.DataFrame, manifests: list[tuple[Encoding | None, bool]]
) -> pl.DataFrame:
    """The video objects with the `kbps` of their rung: as CMCD, a manifest or its name has it, or else as measured."""
    rate = pl.col("bytes") / BYTES_PER_KBIT / titles["segment_s"].gather(video["title"])
    rungs = video.with_columns(rate=rate).group_by("rung").agg(pl.mean("rate"), stated=pl.median("kbps")).sort("rung")
    named = [_named_kbps(rung, rate) for rung, rate in rungs.select("rung", "rate").rows()]
    measured = rungs["rate"].round_sig_figs(2) if None in named else pl.Series(named, dtype=pl.Float64)
    usual = video["rung"].replace_strict(rungs["rung"], rungs["stated"].fill_null(measured), return_dtype=pl.Float64)
    kbps, title = usual.to_numpy(writable=True), video["title"].to_numpy()
    for ladder in {id(manifest): manifest for manifest, _ in manifests if manifest}.values():
        own = np.array([manifest is ladder for manifest, _ in manifests])[title]
        kbps[own] = _listed_kbps(kbps[own], ladder.ladder_kbps)
    if None in named and rungs["stated"].has_nulls() and not manifests[0][0]:
        note(f"Nothing states the bitrates, so they are the rungs' mean sizes. A {option('manifest')} would give them.")
    return video.with_columns(kbps=pl.median("kbps").over("title", "rung").fill_null(pl.Series(kbps)).clip(10))


def _listed_kbps(found_kbps: Floats, listed_kbps: Floats) -> Floats:
    """A manifest's bitrate for each that the log shows. It may list peaks, but never much less than the mean."""
    found, which = np.unique(found_kbps, return_inverse=True)
    nearest = listed_kbps[np.searchsorted(np.sqrt(listed_kbps[1:] * listed_kbps[:-1]), found)]
    matched: Floats = listed_kbps if len(found) == len(listed_kbps) else nearest
    if (found > NAMED_RATE * matched).any() or (found < LEAST_OF_PEAK * matched).any():
        raise TwinError(
            f"The log's rungs come to {listed(found)} kbit/s, but a manifest lists {listed(listed_kbps)}. "
            "Give the manifests of these titles, or none."
        )
    return matched[which]


def _named_kbps(rung: str, rate_kbps: float) -> float | None:
    numbers = [int(digits) / unit for digits in re.findall("[1-9][0-9]+(?![0-9p])", rung) for unit in (1, 1000)]
    return next((kbps for kbps in numbers if 1 / NAMED_RATE < kbps / rate_kbps < NAMED_RATE), None)


def catalogue(
    video: pl.DataFrame,
    downloads: Downloads,
    titles: pl.DataFrame,
    manifests: list[tuple[Encoding | None, bool]],
) -> pl.DataFrame:
    """The table for `video.titles`. A size that nobody fetched follows the same scene at the other rungs.

    `titles` has each one's `name`.
    """
    whole = downloads.video.filter("is_whole")["object"].unique()
    sized = video.filter(pl.col("object").is_in(whole.implode())).sort("title")
    title, segment, rate, size = (sized[name].to_numpy() for name in ("title", "segment", "kbps", "bytes"))
    starts = np.searchsorted(title, np.arange(len(titles) + 1))
    usual_fill = (size / (BYTES_PER_KBIT * rate * titles["segment_s"].to_numpy()[title])).mean() if len(size) else 1.0
    rows = []
    for index, (ladder, (name, segment_s, duration_s)) in enumerate(
        zip(_ladders(video, downloads, manifests), titles.select("name", "segment_s", "duration_s").rows(), strict=True)
    ):
        own, count = slice(starts[index], starts[index + 1]), int(np.ceil(duration_s / segment_s - ROUNDING))
        rung, nominal = np.abs(rate[own, None] - ladder).argmin(axis=1), BYTES_PER_KBIT * segment_s * ladder
        fills, seen = (
            np.bincount(segment[own], size[own] / nominal[rung], count),
            np.bincount(segment[own], minlength=count),
        )
        scenes = np.where(seen > 0, fills / np.maximum(seen, 1), (fills.sum() + usual_fill) / (seen.sum() + 1))
        sizes = np.outer(nominal, scenes)
        sizes[rung, segment[own]] = size[own]
        rows.append((name, ladder, segment_s, duration_s, sizes.round().clip(1).astype(np.uint32)))
    counts = [len(ladder) for _, ladder, *_ in rows]
    table = pl.DataFrame(
        {
            "video": np.repeat([row[0] for row in rows], counts),
            "bitrate_kbps": np.concatenate([row[1] for row in rows]),
            **{
                name: np.repeat([row[at] for row in rows], counts) for at, name in ((2, "segment_s"), (3, "duration_s"))
            },
            "bytes": pl.Series([rung for row in rows for rung in row[4]], dtype=pl.List(pl.UInt32)),
        }
    )
    return table.select(pl.col(name).cast(kind) for name, kind in COLUMNS.items())


def _ladders(video: pl.DataFrame, downloads: Downloads, manifests: list[tuple[Encoding | None, bool]]) -> list[Floats]:
    """Each title's bitrates: its manifest's; or those that were requested, and the usual ones that it may well have."""
    views = np.bincount(downloads.views["title"], minlength=len(manifests))
    asked = downloads.video.head(2_000_000).select("view", "kbps").unique()
    shares = asked.group_by("kbps").agg(share=pl.len() / asked["view"].n_unique())
    seen = video.group_by("title").agg(pl.col("kbps").unique()).sort("title")["kbps"].to_list()
    known = [own for own, count in zip(seen, views, strict=True) if count >= np.quantile(views, 0.9)]
    usual = [(rate, share) for rate, share in shares.rows() if 2 * sum(rate in own for own in known) >= len(known)]
    ladders = []
    for own, count, (manifest, _) in zip(seen, views, manifests, strict=True):
        likely = [rate for rate, share in usual if count * share < MISSED_VIEWS]
        others = manifest.ladder_kbps.tolist() if manifest else likely
        added = [rate for rate in others if all(max(rate / each, each / rate) > 1.1 for each in own)]
        if len(own) > MAX_RUNGS:
            raise TwinError(
                f"A title comes out with {len(own)} rungs. Say where paths name them, with {option('pattern')}."
            )
        ladders.append(np.sort([*own, *added][:MAX_RUNGS]))
    return ladders


def public_names(paths: list[str], views: pl.DataFrame) -> list[str]:
    counts = np.bincount(views.filter(~pl.col("resumes"))["title"], minlength=len(paths))
    return [
        path if count >= FEWEST_VIEWS and path.strip("/") else f"title {index + 1}"
        for index, (path, count) in enumerate(zip(paths, counts, strict=True))
    ]

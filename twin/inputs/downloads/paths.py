"""What the paths of an access log name: a title, a rung and a segment's number; or audio; or something else.

Services lay paths out in many ways, but viewers show which is which. The number that a session counts through is the
segment's, and the part that changes when it switches is the rung.
"""

import re
from collections import Counter

import polars as pl

from simulator.encoding import MAX_RUNGS
from simulator.errors import TwinError
from twin.options import option

MEDIA = r"(?i)(\.(m4[sva]|mp4|cmf[va]|ts|aac|ec3|webm|dash)|/[0-9]+)$"
# A word names a track only if little but a language, a bitrate and a number follow it. Elsewhere it is a title's.
TRACK = r"(?i)(^|[/_.=-])({})([0-9]*|([/_.=-]([a-z]{{2,3}}|mp4a|stereo|seg[a-z]*|chunk|frag[a-z]*)?[0-9]*k?)+)(\.\w+)?$"
NOT_MEDIA = TRACK.format("init[a-z]*|subs?|subtitles?|captions?|text(stream)?|thumb[a-z]*|iframes?|trick[a-z]*")
AUDIO = TRACK.format("audio|aac|ec-?3|ac-?3|opus|a[0-9]+") + r"|\.(m4a|cmfa)$|/audio/"
WITH_VIDEO = r"(?i)video=|[/_-]v[0-9]+[_-]a[0-9]"
SEPARATORS = "/_.=-"
GROUPS = ("title", "rung", "segment")
SWITCH_SHARE = 0.1  # a part that differs in so many of the switches belongs to the rung
SWITCH_S = 60.0
ALONGSIDE = 0.8  # a track whose segments nearly all come with a larger one of the same number is audio
EXAMPLE = "/(?P<title>[^/]+)/(?P<rung>[^/]+)/seg(?P<segment>[0-9]+)"


def checked_pattern(pattern: str) -> str:
    try:
        groups = pl.Series([""]).str.extract_groups(pattern).struct.fields
    except pl.exceptions.PolarsError:
        groups = []
    if not {*GROUPS} <= {*groups}:
        raise TwinError(f"{option('pattern')} takes a regular expression with three named groups, such as {EXAMPLE}")
    return pattern


def named(objects: pl.DataFrame, sample: pl.DataFrame, pattern: str | None) -> pl.DataFrame:
    """The objects with their `kind` (video, audio or other), and for video a `title`, `rung` and `number`.

    `sample` has all the requests of some clients, in order. A `pattern` replaces what they would show.
    """
    path = pl.col("path").str.replace("&.*", "")
    kind = (
        pl.when(~path.str.contains(pattern or MEDIA) & ~path.str.contains(MEDIA) | path.str.contains(NOT_MEDIA))
        .then(pl.lit("other"))
        .when(path.str.contains(AUDIO) & ~path.str.contains(WITH_VIDEO))
        .then(pl.lit("audio"))
        .otherwise(pl.lit("video"))
    )
    protocol = (
        pl.when(path.str.contains(r"\.(m3u8|ts)$"))
        .then(pl.lit("hls"))
        .when(path.str.ends_with(".mpd"))
        .then(pl.lit("dash"))
    )
    objects = objects.with_row_index("object").with_columns(
        pl.col("kind").fill_null(kind), pl.col("protocol").fill_null(protocol), path
    )
    video = objects.filter(pl.col("kind") == "video", ~pl.col("is_live")).select(
        "object", "path", "start", "bytes", "content"
    )
    if pattern:
        video = video.with_columns(pl.col("path").str.extract_groups(pattern).struct.field(*GROUPS))
        video = video.with_columns(number=pl.col("segment").cast(pl.Int64, strict=False))
    elif len(video):
        video = _ranged(video) if (video["start"] >= 0).mean() > 0.5 else _numbered(video, sample)  # type: ignore[operator]
        video = _parted(video.drop_nulls("number"), sample)
    else:
        video = video.with_columns(title=pl.lit(""), rung=pl.lit(""), number=pl.lit(0))
    video = video.drop_nulls(["title", "rung", "number"])
    if video["title"].n_unique() == 1:
        video = video.with_columns(pl.col("content").fill_null(pl.col("title")).alias("title"))
    is_audio = pl.col("rung").is_in(_audio_tracks(video, sample))
    objects = objects.join(video.select("object", "title", "rung", "number"), "object", "left", maintain_order="left")
    unread = (pl.col("kind") == "video") & pl.col("number").is_null()
    return objects.with_columns(
        kind=pl.when(unread).then(pl.lit("other")).when(is_audio).then(pl.lit("audio")).otherwise("kind")
    )


def _numbered(video: pl.DataFrame, sample: pl.DataFrame) -> pl.DataFrame:
    """Add the segment's `number`, and the `track`: the path with a mark in its place."""
    video = video.with_columns(stem=pl.col("path").str.replace(r"\.[A-Za-z][A-Za-z0-9]*$", ""))
    places = [rf"([0-9]+)((?:[^0-9/]+[0-9]+){{{later}}}[^0-9/]*)$" for later in range(4)]
    seen = sample.select("client", "object").join(video.select("object", "stem"), "object")
    counts = [seen.select(pl.struct("client", pl.col("stem").str.extract(each)).n_unique()).item() for each in places]
    place = places[counts.index(max(counts))]
    number = pl.col("stem").str.extract(place).cast(pl.Int64, strict=False)
    return video.with_columns(number=number, track=pl.col("stem").str.replace(place, "#${2}")).drop("stem")


def _ranged(video: pl.DataFrame) -> pl.DataFrame:
    """The same for files that are read in ranges. Segments that nobody asked for are taken to be of the usual size."""
    usual = pl.median("bytes").over("path")
    video = video.filter(pl.col("start") > 0, pl.col("bytes") > usual / 20).sort("path", "start")
    skipped = pl.col("start") - (pl.col("start") + pl.col("bytes")).shift().over("path").fill_null(0)
    number = ((skipped / usual).round().clip(0) + 1).cum_sum().over("path") - 1
    return video.with_columns(number=number.cast(pl.Int64), track=pl.col("path").str.replace(r"\.[A-Za-z0-9]+$", ""))


def _parted(video: pl.DataFrame, sample: pl.DataFrame) -> pl.DataFrame:
    """Add the `title` and the `rung` that each track is parted into."""
    tracks = video.select(pl.col("track").unique())
    seen = sample.select("client", "time_s", "object").join(video, "object", maintain_order="left")
    switches = seen.with_columns(before=pl.col("track").shift()).filter(
        pl.col("client").diff() == 0,
        pl.col("track") != pl.col("before"),
        pl.col("number").diff().abs() <= pl.col("number").diff().filter(pl.col("number").diff() > 0).mode().min(),
        pl.col("number") > pl.min("number"),
        pl.col("time_s").diff() < SWITCH_S,
    )
    places = Counter(_difference(*pair) for pair in switches.select("track", "before").head(5000).rows())
    common = [place for place, count in places.items() if count >= SWITCH_SHARE * places.total()]
    # Without switches, the rung is the first of these that has as few values as a ladder has.
    guesses = [max(common)] if common else [(0, 99), (1, 99), (0, 1)]
    partings = [
        tracks.with_columns(pl.col("track").str.extract_groups(_pattern(*each)).struct.unnest()) for each in guesses
    ]
    parted = next((each for each in partings if 1 < each["rung"].n_unique() <= MAX_RUNGS), partings[0])
    return video.join(parted, "track", maintain_order="left")


def _difference(one: str, other: str) -> tuple[int, int]:
    """Where two tracks first differ: how many folders from the end, and how many words before the end of that part."""
    alike = next((at for at, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1]), len(other))
    shared = re.sub(f"[^{SEPARATORS}]*$", "", one[:alike])
    part, *later = one[len(shared) :].split("/")
    return len(later), 99 if shared.endswith("/") else len(re.findall(f"[{SEPARATORS}]", part))


def _pattern(folders: int, words: int) -> str:
    rung = "[^/]*" if words == 99 else f"(?:[^{SEPARATORS}]*[_.=-]){{0,{words}}}[^{SEPARATORS}]*"
    return f"^(?P<title>.*?)[{SEPARATORS}](?P<rung>{rung})(?:/[^/]*){{{folders}}}$"


def _audio_tracks(video: pl.DataFrame, sample: pl.DataFrame) -> list[str]:
    """The rungs that are audio, though their names do not say so."""
    seen = sample.select("client", "object").unique().join(video, "object")
    is_lesser = pl.col("bytes") < pl.max("bytes").over("client", "title", "number")
    shares = seen.with_columns(share=is_lesser)
    shares = shares.group_by("rung").agg(pl.mean("share"), pl.len())
    return shares.filter(pl.col("share") > ALONGSIDE, pl.col("len") > len(seen) / 10)["rung"].to_list()

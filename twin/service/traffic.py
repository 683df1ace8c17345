"""The requests of a service, from access logs or from tables of downloads, in one form."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from simulator.encoding import BYTES_PER_KBIT, Encoding
from simulator.errors import TwinError
from twin.inputs.downloads import cmcd, paths
from twin.inputs.downloads.access_log import AGENTS, AccessLog
from twin.inputs.downloads.table import read_downloads
from twin.inputs.requests.keys import Key
from twin.inputs.requests.log import MOST_UNKNOWN
from twin.inputs.sheets import Sheet
from twin.notes import note
from twin.options import option

SAMPLED_REQUESTS = 200_000
MOST_REQUESTS = 50_000_000
HEADER_SHARE = 0.05  # of the usual size at its bitrate: a smaller download is no segment
MOST_DEVICES = 12
SLOWEST_MEDIAN_S = 60.0
NO_SEGMENT = -1


@dataclass(frozen=True)
class Traffic:
    """`requests` are sorted by client and time, with the columns of `AccessLog` and perhaps `rtt_s`.

    `objects` have a row for each number: `kind`, `bytes` and `protocol`; and for video `title`, `rung`, `segment`
    (from 0), and `kbps` and `segment_s` where they are stated.
    """

    requests: pl.DataFrame
    objects: pl.DataFrame
    sites: list[str]
    agents: Sequence[tuple[str, str]]  # by number: the device, and the player if the log names it
    is_timed_at_start: bool  # if not, its times may be those at which downloads ended
    synthetic: bool = False


def from_access_logs(
    files: list[Path],
    sheet: Callable[[Path], Sheet],
    key: str | None,
    pattern: str | None,
    report: Callable[[float], None],
) -> Traffic:
    log, pattern = AccessLog(Key.parse(key)), pattern and paths.checked_pattern(pattern)
    for done, file in enumerate(files):
        for share in log.read(sheet(file)):
            report(read := (done + share) / len(files))
            if sum(map(len, log.requests)) > MOST_REQUESTS * min(2 * read, 1) > 0:
                raise TwinError(f"The logs hold over {MOST_REQUESTS:,} requests. Give fewer days, or fewer sites.")
    note(*log.notes)
    if not log.requests:
        raise TwinError(f"{files[0]}: no request of a viewer is left. Check its statuses and methods.")
    requests = _by_client(log.requests)
    if "hit" in requests and requests["hit"].null_count() > MOST_UNKNOWN * len(requests):
        note(f"{requests['hit'].null_count():,} requests have a cache status that is neither hit nor miss.")
        requests = requests.drop("hit")
    objects = pl.concat([cmcd.about_objects(pl.Series([], dtype=pl.String)), *log.objects], how="diagonal")
    objects = objects.with_columns(pl.col("is_live").fill_null(False), bytes=_largest(requests))
    objects = paths.named(objects, requests.head(SAMPLED_REQUESTS), pattern)
    if live := objects["is_live"].sum():
        note(f"CMCD marks {live:,} objects as live. They are left out, since the twin is of video on demand.")
    video = objects.filter(kind="video")
    if video.is_empty():
        raise TwinError(
            f"{files[0]}: no path names a numbered segment of video on demand. Say where its title, rung and "
            f"number are, as in {option('pattern', paths.EXAMPLE)}."
        )
    example = video.filter(title=video["title"].mode().min()).row(0, named=True)
    note(
        f"Sessions are told apart by {' and '.join(sorted(log.told_by))}. "
        f"Paths are read as {video['title'].n_unique():,} "
        f"title{'s' * (video['title'].n_unique() > 1)}, with rungs such as `{example['rung'].replace('#', 'N')}`. "
        f"If that is wrong, give a {option('pattern')}."
    )
    objects = objects.with_columns(segment=_from_zero(objects))
    synthetic = any("synthetic requests" in each for each in log.notes)
    return _checked(
        Traffic(requests, objects.drop("path", "content", "start"), list(log.sites), AGENTS, False, synthetic)
    )


def from_tables(sheets: list[Sheet], manifest: Encoding | None) -> Traffic:
    pieces = []
    for index, sheet in enumerate(sheets):
        rows, notes = read_downloads(sheet)
        note(*(f"{sheet.path.name}: {each}" for each in notes))
        pieces.append(rows.with_columns(file=index))
    rows = pl.concat(pieces).with_row_index().with_columns(client=pl.min("index").over("file", "session").rank("dense"))
    rows = _with_bitrates(rows.sort("client", "request_s", maintain_order=True), manifest, sheets[0])
    is_video = pl.col("kbps").is_not_null() & (
        pl.col("bytes") > HEADER_SHARE * pl.col("bytes").quantile(0.9).over("kbps")
    )
    if rows["segment"].count():
        is_video, number = pl.col("kbps").is_not_null() & pl.col("segment").is_not_null(), pl.col("segment")
    else:
        number = is_video.cum_sum().over("client")
    rows = rows.with_columns(is_video=is_video).with_columns(number=pl.when("is_video").then(number).cast(pl.Int64))
    rows = rows.with_columns(object=pl.struct("video", "kbps", "number").rank("dense") - 1)
    objects = (
        rows.group_by("object").agg(pl.first("is_video", "video", "kbps", "number"), pl.max("bytes")).sort("object")
    )
    objects = objects.with_columns(
        kind=pl.when("is_video").then(pl.lit("video")).otherwise(pl.lit("other")),
        title=pl.col("video").fill_null("video"),
        rung=pl.col("kbps").cast(pl.String),
        segment_s=pl.lit(None, pl.Float64),
        protocol=pl.lit(None, pl.String),
    )
    devices = rows["device"].fill_null("other")
    names = devices.value_counts().sort("count", "device", descending=True)["device"].head(MOST_DEVICES).to_list()
    requests = rows.select(
        "client",
        "object",
        "rtt_s",
        site=pl.lit(0, pl.UInt16),
        agent=devices.replace_strict(names, range(len(names)), default=len(names), return_dtype=pl.UInt8),
        time_s="request_s",
        bytes="bytes",
        took_s=pl.col("end_s") - pl.col("request_s"),
        wait_s=pl.col("first_byte_s") - pl.col("request_s"),
    )
    agents = [(name, "") for name in (*names, "other")]
    return _checked(Traffic(requests, objects.with_columns(segment=_from_zero(objects)), [""], agents, True))


def _by_client(pieces: list[pl.DataFrame]) -> pl.DataFrame:
    """The pieces as one sorted frame. They are given up a column at a time, so that memory holds the log only once."""
    columns = pl.concat(pieces, how="diagonal", rechunk=False).to_dict()
    pieces.clear()
    order = pl.Series(np.lexsort([columns[name].to_numpy() for name in ("time_s", "client")]), dtype=pl.UInt32)
    return pl.DataFrame({name: columns.pop(name).rechunk().gather(order) for name in list(columns)})


def _largest(requests: pl.DataFrame) -> pl.Series:
    """The size of each object. Its other responses were cut short."""
    sizes = np.zeros(requests["object"].to_numpy().max() + 1, np.float32)
    np.maximum.at(sizes, requests["object"].to_numpy(), requests["bytes"].to_numpy())
    return pl.Series(sizes, dtype=pl.Float64)


def _from_zero(objects: pl.DataFrame) -> pl.Series:
    """Each object's segment, counted from 0. Numbers may start at 1, or be times that rise by a segment's length."""
    video = objects.with_row_index("row").filter(kind="video").select("row", "title", "number")
    numbers = video.select("title", "number").unique().sort("title", "number")
    steps = numbers.select(pl.col("number").diff().over("title").drop_nulls().median()).item() or 1
    first = pl.min("number") if video["number"].to_numpy().min() <= steps else pl.min("number").over("title")
    segments = np.full(len(objects), NO_SEGMENT, np.int32)
    segments[video["row"]] = video.select(((pl.col("number") - first) / steps).round().clip(0, 2**30)).to_series()
    return pl.Series(segments)


def _with_bitrates(rows: pl.DataFrame, manifest: Encoding | None, sheet: Sheet) -> pl.DataFrame:
    if rows["kbps"].count():
        return rows
    if not manifest:
        fix = sheet.stated.option("bitrate_kbps", "THEIRS")
        raise TwinError(
            f"{sheet.path}: no column `bitrate_kbps` says which rung each download was. Add one, name it with {fix}, "
            f"or give the ladder with {option('manifest')}."
        )
    note("The downloads have no bitrates, so each is taken to be of the manifest's rung nearest to its size.")
    sizes, ladder = BYTES_PER_KBIT * manifest.segment_s * manifest.ladder_kbps, manifest.ladder_kbps
    nearest = ladder[np.searchsorted(np.sqrt(sizes[1:] * sizes[:-1]), rows["bytes"])]
    return rows.with_columns(kbps=pl.when(pl.col("bytes") > HEADER_SHARE * sizes[0]).then(pl.Series(nearest)))


def _checked(traffic: Traffic) -> Traffic:
    if (
        "took_s" in traffic.requests
        and (took_s := traffic.requests.select(pl.median("took_s")).item() or 0) > SLOWEST_MEDIAN_S
    ):
        raise TwinError(
            f"Half of the downloads take over {took_s:,.0f} s. If their times are in milliseconds, say so with "
            f"{option('columns', {'transfer_ms': 'THEIRS'})}."
        )
    return traffic

"""Three passes, each in bounded pieces: files to rows, rows to views, and views to batches of whole viewers."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs

from simulator.arrays import Ints
from simulator.errors import TwinError
from twin.inputs.dialect import Stated
from twin.inputs.logs.assemble import assemble
from twin.inputs.logs.cleaning import NO_VIEW, PAST_END, RULES, clean_each, clean_viewers, video_lengths
from twin.inputs.logs.files import detect_format, find_files
from twin.inputs.logs.formats import FORMATS
from twin.inputs.logs.log import EVENTS, VIEWS, Batch, PlayerLog, conform, in_memory
from twin.inputs.logs.source import ABOUT_VIEW, Format, Source, feature_columns
from twin.inputs.logs.spill import Scratch, Spill, bucket, bucket_ranges
from twin.inputs.names import column_key
from twin.inputs.sheets import open_sheet
from twin.inputs.table import NoRowsError
from twin.options import option

ASSEMBLED_ROWS = 500_000
BATCH_ROWS = 1_000_000
STEPS = 1000
MOST_OVERRUN_SHARE, FEW_OVERRUNS = 0.1, 20  # to drop more would leave a log of those who quit early
FILES_SHARE, VIEWS_SHARE = 0.6, 0.9  # of the time, at the end of the first two passes
OUTCOMES = (
    "view|ending|(view_)?(playing_time|max_playhead_position|end)|watch_(time|share)|played(_s)?|play_s|videotime_end"
)
KEPT = (*ABOUT_VIEW, "time", "throughput_kbps", "error", "last_s")

Report = Callable[[float], None]


@dataclass(frozen=True)
class ByViewer:
    views: Spill
    events: Spill | None
    lengths: pl.DataFrame  # from `video_lengths`
    ranks: Ints  # by a view's provisional number, its place in time


def read_log(
    path: str | Path,
    *,
    format: str | None = None,
    columns: Mapping[str, str | int] | None = None,
    dialect: Mapping[str, str | int] | None = None,
    features: Sequence[str] = (),
    progress: Callable[[int, int], None] | None = None,
) -> PlayerLog:
    """The cleaned log in a file, a folder or a pattern.

    `columns` maps our names to the file's, and `features` names further columns of the file to keep.
    """
    if format is not None and format not in FORMATS:
        raise TwinError(f"There is no log format {format!r}. Choose from {', '.join(FORMATS)}.")
    stated, source = Stated.of(columns, dialect), Source(_checked(features))
    files = find_files(Path(path).expanduser(), source.notes)
    format = format or detect_format(files, stated)

    def between(start: float, end: float) -> Report:
        return lambda share: progress(round(STEPS * (start + share * (end - start))), STEPS) if progress else None

    scratch, known = Scratch(), FORMATS[format]
    rows, has_events = _read_files(files, stated, known, source, scratch, between(0, FILES_SHARE))
    by_viewer = _read_views(rows, has_events, known, source, scratch, between(FILES_SHARE, VIEWS_SHARE))
    log = _stored(format, _batches(by_viewer, known, source, between(VIEWS_SHARE, 1)), scratch) if by_viewer else None
    dropped = {rule: source.dropped[rule] for rule in RULES}
    if log is None:
        reasons = "; ".join(f"{rule}: {count}" for rule, count in dropped.items() if count) or "there are no rows"
        raise TwinError(
            f"{path}: no view is left ({reasons}). Check the units, or name columns with {option('columns')}."
        )
    kept = log.views.select(pl.len()).collect().item()
    if (overruns := dropped[PAST_END]) > max(MOST_OVERRUN_SHARE * (kept + overruns), FEW_OVERRUNS):
        raise TwinError(
            f"{path}: {overruns:,} of {kept + overruns:,} views go well past the end of their video. Check the units "
            "of lengths and positions, and put them in the headers. If videos loop, cap the shares at 1."
        )
    notes = [f"the feature {name!r} is not all numbers, so it is read as categories" for name in source.categories]
    return replace(
        log,
        features=tuple(source.features),
        dropped=dropped,
        notes=(*source.notes, *sorted(notes)),
        synthetic=source.synthetic,
    )


def _checked(features: Sequence[str]) -> tuple[str, ...]:
    names = tuple(dict.fromkeys([features] if isinstance(features, str) else features))
    for name in names:
        if re.fullmatch(OUTCOMES, column_key(name)):
            raise TwinError(f"{name!r} cannot be a feature, since it is not known before the view. Leave it out.")
    return names


def _read_files(
    files: list[Path], stated: Stated, format: Format, source: Source, scratch: Scratch, report: Report
) -> tuple[Spill, bool]:
    rows, has_events, count = Spill(scratch), False, 0
    sizes = np.array([file.stat().st_size + 1 for file in files])
    for file, size, before in zip(files, sizes, sizes.cumsum() - sizes, strict=True):
        if size == 1 and len(files) > 1:  # an empty file among others
            continue
        source.settled.clear()
        try:
            for frame, share in format.rows(open_sheet(file, stated, whole=False), source):
                has_events |= "state" in frame
                source.dropped[NO_VIEW] += frame["key"].null_count()
                if "state" not in frame and not format.simulated:  # the last word on the order of views
                    frame = frame.with_row_index("row", count)
                count += len(frame)
                rows.add(frame.drop_nulls("key").with_columns(bucket("key")))
                report((before + share * size) / sizes.sum())
        except NoRowsError:
            if len(files) == 1:
                raise
            source.notes.append(f"{file.name}: no rows")
    return rows, has_events


def _read_views(
    rows: Spill, has_events: bool, format: Format, source: Source, scratch: Scratch, report: Report
) -> ByViewer | None:
    by_viewer, timelines = Spill(scratch), Spill(scratch) if has_events else None
    places, lengths, count = [], [], 0
    for buckets in bucket_ranges(rows.counts, ASSEMBLED_ROWS):
        views, events = assemble(rows.take(buckets), has_events, format, source.dropped)
        views = clean_each(views, format, source.dropped)
        views = views.with_columns(bucket("viewer"), view=count + pl.int_range(pl.len()))
        count += len(views)
        last = pl.col("row" if "row" in views else "key").cast(pl.UInt64).alias("last")
        places.append(views.select("time", "clock", "order", last))
        lengths.append(views.drop_nulls("length_s").group_by("video", "length_s").len())
        by_viewer.add(views.select("bucket", "view", *KEPT, cs.starts_with("feature ")))
        if timelines and events is not None:
            owners = views.select("key", "view", "bucket")
            timelines.add(events.join(owners, on="key", maintain_order="left").drop("key"))
        report(rows.counts[: buckets.stop].sum() / rows.counts.sum())
    rows.delete()
    if not count:
        return None
    in_time = np.lexsort([column.to_numpy() for column in pl.concat(places) if column.count()][::-1])
    ranks = np.empty(count, np.int64)
    ranks[in_time] = np.arange(count)
    return ByViewer(by_viewer, timelines, video_lengths(pl.concat(lengths)), ranks)


def _batches(by_viewer: ByViewer, format: Format, source: Source, report: Report) -> Iterator[Batch]:
    def in_order(frame: pl.DataFrame) -> pl.DataFrame:
        ranked = frame.with_columns(view=by_viewer.ranks[frame["view"].to_numpy()])
        return ranked.sort("view", maintain_order=True)

    counts = by_viewer.views.counts + (by_viewer.events.counts if by_viewer.events else 0)
    for buckets in bucket_ranges(counts, BATCH_ROWS):
        views = in_order(clean_viewers(by_viewer.views.take(buckets), by_viewer.lengths, format, source.dropped))
        views = _with_features(conform(views, VIEWS), source)
        events = None
        if by_viewer.events:
            kept = in_order(by_viewer.events.take(buckets)).join(views, on="view", how="semi", maintain_order="left")
            events = conform(kept, EVENTS)
        if len(views):
            yield Batch(views, events)
        report(counts[: buckets.stop].sum() / counts.sum())
    for spill in filter(None, (by_viewer.views, by_viewer.events)):
        spill.delete()


def _with_features(views: pl.DataFrame, source: Source) -> pl.DataFrame:
    """The columns of `VIEWS`, and then the features. A feature with the name of one of ours is that column."""
    features = []
    for index, name in enumerate(source.features):
        as_number, as_text = feature_columns(index)
        column, kind = (as_text, pl.String) if name in source.categories else (as_number, pl.Float64)
        if name not in VIEWS:
            features.append((pl.col(column) if column in views else pl.lit(None, kind)).alias(name))
    return views.select(*VIEWS, *features)


def _stored(format: str, batches: Iterator[Batch], scratch: Scratch) -> PlayerLog | None:
    head = list(islice(batches, 2))
    if len(head) < 2:
        return in_memory(format, head[0]) if head else None
    paths = [
        (scratch.write(views), None if events is None else scratch.write(events))
        for views, events in chain(head, batches)
    ]

    def read_back() -> Iterator[Batch]:
        for views, events in paths:
            yield Batch(scratch.scan([views]).collect(), None if events is None else scratch.scan([events]).collect())

    views = scratch.scan([views for views, _ in paths])
    return PlayerLog(format, read_back, len(paths), views, paths[0][1] is not None)

"""From a player log to twins, in two passes, so that memory does not follow the size of the log."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import polars as pl

from simulator import viewer
from simulator.arrays import Floats, Record, Records
from simulator.errors import TwinError
from twin.engagement.blocks import AVERAGE, BLOCKS, TERMS, block_scores, by_bin, stacked
from twin.engagement.calibration import calibrate
from twin.engagement.model import Twins
from twin.engagement.personal import Evidence, boost_twins, rough_departures, shrink
from twin.engagement.timelines import Sliced, joined, slice_batch
from twin.engagement.unified import Unified, fit_unified
from twin.inputs.logs.log import Batch, PlayerLog

UNIFIED_VIEWS = 100_000  # the unified model learns from whole viewers, up to about this many views
FOLDS = 10
FEWEST_QUITS = 50
FEWEST_INFORMATIVE = 30  # views that show an effect, for it to count as seen


def fit_twins(log: PlayerLog, progress: Callable[[int, int], None] = lambda done, total: None) -> Twins:
    steps = iter(range(1, (total := 2 * log.batch_count + 4) + 1))

    def stepping(items: Iterator[Batch]) -> Iterator[Batch]:
        for item in items:
            yield item
            progress(next(steps), total)

    share = UNIFIED_VIEWS / max(log.views.select(pl.len()).collect().item(), 1)
    sample = slice_batch(joined(_some_viewers(batch, share) for batch in stepping(log.batches())))
    slices, early = sample.slices, ~sample.late
    if slices["quit"][~slices["starting"] & early].sum() < FEWEST_QUITS:
        raise TwinError(
            f"Fewer than {FEWEST_QUITS} views were given up while playing, too few to learn from. Bring a longer log."
        )

    # Impatient viewers leave first, which flattens every effect. So the unified model is fitted again
    # as each viewer's departure from it becomes known. The latest views are held out until the last fit.
    offset = np.zeros(len(slices))
    for _ in range(2):
        unified = fit_unified(slices[early], offset[early])
        departures = rough_departures(slices[early], unified.behaviour, len(sample.viewers))
        offset = (block_scores(slices, unified.behaviour)[1] * departures[slices["viewer"]]).sum(axis=1)
        progress(next(steps), total)
    checks = calibrate(sample, unified.behaviour, departures)
    unified = fit_unified(slices, offset)
    progress(next(steps), total)
    errors = _fold_errors(sample, offset)
    progress(next(steps), total)

    everyone = [sample] if share >= 1 else map(slice_batch, stepping(log.batches()))
    viewers = _twins(everyone, unified)
    progress(total, total)
    behaviour = unified.behaviour
    viewers = _relative_to_average(viewers, behaviour)
    if sample.views["duration_s"].is_null().all():  # then shares are all that it knows, whatever the length
        lengths_s = viewer.bin_values()[viewer.LENGTH]
        behaviour.watching[viewer.LENGTH] -= np.log(lengths_s / sample.views["length_s"][0])
    about = {"blind": _blind(slices), "synthetic": log.synthetic, "checks": checks}
    return Twins(behaviour, viewers, errors, by_bin(slices, slices["exposure_s"]), about, unified.boosters)


def _some_viewers(batch: Batch, share: float) -> Batch:
    if share >= 1:
        return batch
    views = batch.views.filter(pl.col("viewer").rank("dense").cast(pl.Float64).sub(1).mul(share).mod(1) < share)
    return Batch(
        views, None if batch.events is None else batch.events.join(views, on="view", how="semi", maintain_order="left")
    )


def _fold_errors(sample: Sliced, offset: Floats) -> Floats:
    """Draws of the tables' error, whose squares sum to its variance: fits to disjoint parts, scaled to the whole."""
    fold = sample.slices["of_view"] % FOLDS
    parts = (fold == index for index in range(FOLDS))
    tables = np.array([stacked(fit_unified(sample.slices[part], offset[part], 1 / FOLDS).behaviour) for part in parts])
    errors: Floats = (tables - tables.mean(axis=0)) / np.sqrt(FOLDS * (FOLDS - 1))
    return errors


def _twins(batches: Iterable[Sliced], unified: Unified) -> pl.DataFrame:
    counts, evidence = [], []
    for viewers, slices, _, views in batches:
        evidence.append(boost_twins(slices, unified.behaviour, len(viewers)))
        counts.append(views.group_by("viewer", maintain_order=True).agg(views=pl.len().cast(pl.Int64)))
    departures = shrink(Evidence(*map(np.concatenate, zip(*evidence, strict=True))))
    return pl.concat(counts).hstack(pl.from_numpy(departures + AVERAGE, list(TERMS))).sort("viewer")


def _relative_to_average(viewers: pl.DataFrame, behaviour: Record) -> pl.DataFrame:
    """Move the average into the tables, so that it is what a viewer without a twin gets."""
    average = viewers.select(pl.col(TERMS).mean()).row(0, named=True)
    behaviour.watching[viewer.LENGTH] += average["impatience"]
    behaviour.start_level += average["impatience"]
    behaviour.starting *= average["startup"]
    for term, features in BLOCKS.items():
        behaviour.watching[features] *= average[term]
    return viewers.with_columns(
        pl.col("impatience") - average["impatience"], *(pl.col(term) / average[term] for term in TERMS[1:])
    )


def _blind(slices: Records) -> list[str]:
    """The effects of which the log holds too few cases to say anything."""
    bins, starting, views = slices["bins"], slices["starting"], slices["of_view"]
    usual = np.median(bins[~starting, viewer.QUALITY])
    cases = {
        "startup": starting & (bins[:, viewer.STALLED] > 0),
        "stalls": ~starting & (bins[:, viewer.STALLED] > 0),
        "quality": ~starting & (bins[:, viewer.QUALITY] != usual),
        "switches": ~starting & (bins[:, viewer.SWITCHING] > 0),
    }
    return [effect for effect, seen in cases.items() if len(np.unique(views[seen])) < FEWEST_INFORMATIVE]

"""From a player log to twins, in two passes, so that memory does not follow the size of the log."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from simulator import viewer
from simulator.arrays import Floats
from simulator.errors import TwinError
from twin.engagement.blocks import AVERAGE, BLOCKS, LEVELS, TERMS
from twin.engagement.calibration import calibrate
from twin.engagement.circumstances import NETWORK_CELL
from twin.engagement.discrepancy import effects_of_change
from twin.engagement.doubts import blind_effects, doubts_of
from twin.engagement.model import Twins
from twin.engagement.personal import Evidence, boost_twins, shrink
from twin.engagement.steady import steady_errors
from twin.engagement.timelines import Sliced, blank_behaviour, joined, slice_batch
from twin.engagement.unified import Unified
from twin.inputs.logs.log import Batch, PlayerLog

UNIFIED_VIEWS = 100_000  # the unified model learns from whole viewers, up to about this many views
FEWEST_QUITS = 50


def fit_twins(log: PlayerLog, progress: Callable[[int, int], None] = lambda done, total: None) -> Twins:
    with threadpool_limits(1):  # the matrices are too small to repay more
        return _fit(log, progress)


def _fit(log: PlayerLog, progress: Callable[[int, int], None]) -> Twins:
    steps = iter(range(1, (total := 2 * log.batch_count + 3) + 1))

    def stepping(items: Iterator[Batch]) -> Iterator[Batch]:
        for item in items:
            yield item
            progress(next(steps), total)

    share = UNIFIED_VIEWS / max(log.views.select(pl.len()).collect().item(), 1)
    batch = joined(_some_viewers(batch, share) for batch in stepping(log.batches()))
    sample = slice_batch(batch)
    early = sample.part(~sample.views["late"])
    if early.slices["quit"][~early.slices["starting"]].sum() < FEWEST_QUITS:
        raise TwinError(
            f"Fewer than {FEWEST_QUITS} views were given up while playing, too few to learn from. Bring a longer log."
        )

    # The latest views are held out until the last fit.
    unified = Unified(sample)
    unified.fit(early)
    late = sample.part(sample.views["late"])
    checks = calibrate(late, unified.curves, unified.in_circumstances(late.views, unified.departures_of(late.views)))
    progress(next(steps), total)
    unified.refit(sample)
    effects = effects_of_change(unified)
    progress(next(steps), total)

    viewers = _twins([sample] if share >= 1 else map(slice_batch, stepping(log.batches())), unified)
    progress(total, total)
    behaviour = blank_behaviour()
    behaviour.curves, behaviour.per_network_level = effects.curves, unified.heights[NETWORK_CELL]
    behaviour.per_whim = unified.circumstances.effects(sample.views, unified.heights)[1].std()
    viewers = _relative_to_average(viewers, behaviour.curves)
    if sample.views["duration_s"].is_null().all():  # then shares are all that it knows, whatever the length
        lengths_s = viewer.bin_values()[viewer.LENGTH]
        behaviour.curves[viewer.LENGTH] -= np.log(lengths_s / sample.views["length_s"][0])
    unidentified = blind_effects(sample.slices, unified.circumstances)
    about = {
        "blind": unidentified,
        "doubts": doubts_of(log, unified.circumstances, unidentified),
        "knows_pictures": batch.events is not None and batch.events["picture_kbps"].is_not_null().any(),
        "synthetic": log.synthetic,
        "checks": checks,
    }
    steady = steady_errors(sample.slices, behaviour.curves)
    return Twins(behaviour, viewers, effects.errors, steady, unified.logged_s, about, unified.booster)


def _some_viewers(batch: Batch, share: float) -> Batch:
    if share >= 1:
        return batch
    views = batch.views.filter(pl.col("viewer").rank("dense").cast(pl.Float64).sub(1).mul(share).mod(1) < share)
    return Batch(
        views, None if batch.events is None else batch.events.join(views, on="view", how="semi", maintain_order="left")
    )


def _twins(batches: Iterable[Sliced], unified: Unified) -> pl.DataFrame:
    counts, evidence = [], []
    for batch in batches:
        evidence.append(boost_twins(batch, unified.curves, unified.offsets(batch.views)))
        counts.append(batch.views.group_by("viewer", maintain_order=True).agg(views=pl.len().cast(pl.Int64)))
    departures = shrink(Evidence(*map(np.concatenate, zip(*evidence, strict=True))))
    return pl.concat(counts).hstack(pl.from_numpy(departures + AVERAGE, list(TERMS))).sort("viewer")


def _relative_to_average(viewers: pl.DataFrame, curves: Floats) -> pl.DataFrame:
    """Move the average into the curves, so that it is what a viewer without a twin gets."""
    average = viewers.select(pl.col(TERMS).mean()).row(0, named=True)
    curves[LEVELS] += average["impatience"]
    for term, features in BLOCKS.items():
        curves[features] *= average[term]
    return viewers.with_columns(
        pl.col("impatience") - average["impatience"], *(pl.col(term) / average[term] for term in TERMS[1:])
    )

"""Runs the variants of a study that are not finished yet, and keeps each one as it finishes."""

import logging
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice

from simulator.errors import TwinError
from twin.experiment.judging.assumptions import assumptions_of
from twin.experiment.judging.measure import Metadata, VariantResult
from twin.experiment.judging.metrics import metrics_of
from twin.experiment.judging.percentiles import settle_percentile
from twin.experiment.judging.statistics import FITTED
from twin.experiment.judging.tally import Tally, add_up, for_device, of_device
from twin.experiment.judging.trust import EFFECT_METRICS, judge
from twin.experiment.results.checkpoints import Checkpoints
from twin.experiment.results.result import Result
from twin.experiment.running.examples import Example, best_examples, kept
from twin.experiment.running.gather import gather
from twin.experiment.running.identity import draws
from twin.experiment.running.scoring import Scored, score
from twin.experiment.running.study import Study
from twin.experiment.running.workers import Job, workers_for
from twin.experiment.world.audience import Audience
from twin.experiment.world.setup import Setup
from twin.experiment.world.simulate import Piece, pieces, simulate_into
from twin.options import option

log = logging.getLogger("twin")

Progress = Callable[[int, int], None]  # pieces done, and in all


def run_study(
    study: Study,
    jobs: int | None,
    progress: Progress | None,
    checkpoints: Checkpoints | None = None,
    scheduler: str | None = None,
) -> Result:
    checkpoints = checkpoints or Checkpoints()
    variants = dict(zip(study.keys, zip(study.setups, study.audiences, strict=True), strict=True))
    # An interpreted rule may read anything, so its old results prove nothing.
    due = {key: job for key, job in variants.items() if key not in checkpoints.finished or job[0].is_interpreted}
    if len(due) < len(variants):
        log.info("Reusing %d of %d variants from an earlier run.", len(variants) - len(due), len(variants))

    work = [pieces(setup) for setup, _ in due.values()]
    tasks = [(index, piece) for index, own in enumerate(work) for piece in own]
    done = 0

    def counted(piece: Scored) -> Scored:
        nonlocal done
        done += 1
        if progress:
            progress(done, len(tasks))
        return piece

    with (
        workers_for(list(due.values()), jobs, scheduler) as workers,
        closing(workers.map(play_piece, tasks)) as scored,
    ):
        for (key, (setup, audience)), own in zip(due.items(), work, strict=True):
            keep_variant(checkpoints, key, setup, audience, map(counted, islice(scored, len(own))))
        next(scored, None)  # lets joblib finish
    return gather(study, checkpoints)


def play_piece(job: Job, piece: Piece) -> Scored:
    setup, audience = job
    world, reduce = setup.world(audience.behaviour, audience.sensitivities), partial(score, setup, audience, piece)
    try:
        return simulate_into(reduce, setup, world, audience.activity, piece)[0]
    except MemoryError:
        raise TwinError(f"Memory ran out. Give {option('jobs', 1)}, or make the scenario smaller.") from None


def keep_variant(
    checkpoints: Checkpoints, key: str, setup: Setup, audience: Audience, scored: Iterable[Scored]
) -> None:
    checkpoints.start(key)
    metadata = Metadata(key, metrics_of(setup), draws(setup, audience), qoe=setup.scenario.qoe.model_dump())
    tally: Tally = {}
    examples: dict[str, Example] = {}
    for piece in scored:
        checkpoints.add_rows(key, piece.tables)
        tally, examples = add_up([tally, piece.tally]), best_examples(examples, piece.examples)
        metadata = replace(
            metadata,
            segments=metadata.segments + piece.segments,
            fill_after_warmup=min(metadata.fill_after_warmup, piece.fill_after_warmup),
            columns={name: rows.columns for name, rows in piece.tables.items()},
        )
    whole, unidentified, notes = _finished(setup, audience, {name: tally[name] for name in tally if "/" not in name})
    devices = {}
    for index, name in enumerate(setup.tallied_devices):
        own, devices[name], _ = _finished(setup, audience, of_device(tally, index))
        whole |= for_device(own, index)
    logged_views = int(audience.twins.viewers["views"].sum()) if audience.twins else 0
    metadata = replace(metadata, unidentified=unidentified, notes=notes, logged_views=logged_views, devices=devices)
    metadata = replace(metadata, assumptions=assumptions_of(setup, audience, metadata))
    checkpoints.finish(VariantResult(setup.variant.name, setup.variant.labels, metadata, whole | kept(examples)))


def _finished(setup: Setup, audience: Audience, tally: Tally) -> tuple[Tally, list[str], list[str]]:
    """The tally with what can be worked out only from all of it; the effects that the twins cannot judge; and notes."""
    tally = settle_percentile(tally)
    if not audience.twins:
        return tally, sorted(EFFECT_METRICS.values()) * setup.viewer_model.replays, []
    errors, unidentified, notes = judge(setup, audience.twins, tally)
    return tally | dict(zip(FITTED, errors, strict=True)), sorted(unidentified), notes

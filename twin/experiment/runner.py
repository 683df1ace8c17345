"""Runs a study's pieces in parallel."""

from collections.abc import Callable
from itertools import islice

from joblib import Parallel, delayed

from simulator.session import World
from twin.experiment.audience import Audience
from twin.experiment.gather import gather
from twin.experiment.plugins import explaining
from twin.experiment.result import Result
from twin.experiment.scoring import Scored, score
from twin.experiment.setup import Setup
from twin.experiment.simulate import Piece, pieces, simulate
from twin.experiment.study import Study

Progress = Callable[[int, int], None]  # pieces done, and in all


def run_study(study: Study, jobs: int | None, progress: Progress | None) -> Result:
    setups = study.setups
    worlds = [
        setup.world(each.behaviour, each.sensitivities) for setup, each in zip(setups, study.audiences, strict=True)
    ]
    for setup in setups:
        if setup.policy:
            setup.policy.link()
    work = [pieces(setup) for setup in setups]
    if any(setup.rule.interpreted for setup in setups):
        jobs = 1  # Python would take turns anyway, and the rule may keep state of its own
    # Threads, since the engine runs without the GIL.
    finished = Parallel(jobs or -1, backend="threading", return_as="generator", batch_size=1)(
        delayed(_play)(setup, audience, world, piece)
        for setup, audience, world, own in zip(setups, study.audiences, worlds, work, strict=True)
        for piece in own
    )
    scored, total = [], sum(map(len, work))
    for done, piece in enumerate(finished, 1):
        scored.append(piece)
        if progress:
            progress(done, total)
    in_order = iter(scored)
    return gather(study, [list(islice(in_order, len(own))) for own in work])


def _play(setup: Setup, audience: Audience, world: World, piece: Piece) -> Scored:
    with explaining(setup.rule, setup.policy):
        played, journal = simulate(setup, world, audience.activity, piece)
    return score(setup, audience, piece, played, journal)

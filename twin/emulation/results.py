"""Real playbacks, turned into the result of a run with the simulator's error beside it."""

from dataclasses import replace

import polars as pl

from twin.emulation import fidelity
from twin.emulation.recording import Recording
from twin.emulation.replay import replay
from twin.emulation.sample import Session, Viewing
from twin.experiment.results.checkpoints import Checkpoints
from twin.experiment.results.result import Result
from twin.experiment.running.examples import rate_steps, request_rows
from twin.experiment.running.gather import gather
from twin.experiment.running.runner import keep_variant
from twin.experiment.running.scoring import Scored, score
from twin.experiment.running.study import Study
from twin.experiment.world.simulate import Piece, Played
from twin.players import PLAYERS

MOST_OVERLAID_VARIANTS = 12
Recorded = dict[Session, list[Recording]]


def emulated_result(study: Study, recorded: Recorded) -> Result:
    real, simulated = Checkpoints(), Checkpoints()
    rows: list[fidelity.Row] = []
    errors: list[fidelity.Row] = []
    examples: dict[str, Session] = {}
    for key, setup, audience in zip(study.keys, study.setups, study.audiences, strict=True):
        name, own = setup.variant.name, [session for session in recorded if session.setup is setup]
        watched = (
            _scored(session, replay(session, recording, to_the_end=False), repeat)
            for session in own
            for repeat, recording in enumerate(recorded[session])
        )
        keep_variant(real, key, setup, audience, watched)
        keep_variant(
            simulated, key, setup, audience, (_scored(each, each.simulate(to_the_end=False), 0) for each in own)
        )

        compared = {session: _side_by_side(session, recorded[session]) for session in own}
        rows += compared.values()
        errors += fidelity.errors(name, list(compared.values()))
        if len(examples) < 2 * MOST_OVERLAID_VARIANTS:
            by_error = sorted(own, key=lambda session: _bitrate_error(compared[session]))
            chosen = {by_error[len(own) // 2]: "median error", by_error[-1]: "largest error"}
            examples |= {f"{name}: {which}": session for session, which in chosen.items()}

    result = gather(study, real)
    foreseen = {variant.name: variant for variant in simulated.finished.values()}
    versions = {name: number for each, *_ in recorded.values() for name, number in each.versions.items()}
    result.about["versions"] = result.about["versions"] | versions
    players = " and ".join(f"{PLAYERS[name].title} {versions[name]}" for name in PLAYERS if name in versions)
    result.about["basis"]["player"] = f"real {players} in Chromium {versions['chromium']}"
    result.about["emulation"] = {
        "errors": errors + (fidelity.errors("all variants", rows) if len(study.setups) > 1 else []),
        "ranking": fidelity.ranking(result.variants, foreseen, study.shared.compare),
        "sessions": rows,
    }
    overlays = [_overlay(example, session, recorded[session]) for example, session in examples.items()]
    for table, frames in zip(("examples", "example_traces"), zip(*overlays, strict=True), strict=True):
        result.tables[table] = pl.concat(frames).lazy()
    return result


def _scored(session: Session, viewing: Viewing, repeat: int) -> Scored:
    """Repeats keep their session's number, so that intervals do not take them for independent sessions."""
    piece, played = Piece(0, int(session.plan.session), 1), Played(session.plans, viewing.outcomes)
    scored = score(session.setup, session.audience, piece, [played], viewing.journal)
    return replace(scored, tables={name: rows.with_columns(repeat=repeat) for name, rows in scored.tables.items()})


def _side_by_side(session: Session, recordings: list[Recording]) -> fidelity.Row:
    return {
        "variant": session.setup.variant.name,
        "session": int(session.plan.session),
        "trace": session.setup.networks.names[session.plan.network],
        "simulated": fidelity.measures(session, session.simulate(to_the_end=True)),
        "real": [
            fidelity.measures(session, replay(session, each, to_the_end=True)) | {"late_s": each.late_s}
            for each in recordings
        ],
    }


def _bitrate_error(row: fidelity.Row) -> float:
    return sum(fidelity.gaps(row["simulated"], real)["bitrate"] for real in row["real"])


def _overlay(example: str, session: Session, recordings: list[Recording]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The session's requests in each playback, and its trace, as a run's `examples` have them."""
    setup, plan = session.setup, session.plan
    viewings = {"simulated": session.simulate(to_the_end=True)}
    viewings |= {f"real {count}": replay(session, each, to_the_end=True) for count, each in enumerate(recordings, 1)}
    requests = pl.concat(
        request_rows(example, name, setup, plan, viewing.journal.requests) for name, viewing in viewings.items()
    )
    return requests, rate_steps(example, setup, plan, max(requests["end_s"]))

"""`twin.explain`: one session of a saved run, played again request by request."""

import dataclasses
import logging
from pathlib import Path

from simulator.errors import TwinError
from twin.api.play import Playback, playback_of
from twin.api.reopening import chosen_variant
from twin.experiment.judging.wording import listed
from twin.experiment.results.saving import load
from twin.experiment.running.examples import piece_of
from twin.experiment.running.identity import versions
from twin.experiment.running.study import open_study
from twin.experiment.world.setup import Setup
from twin.experiment.world.simulate import simulate
from twin.options import option
from twin.report.session import session_report
from twin.saved.folders import destination_for
from twin.saved.rows import EXPLANATION, save

log = logging.getLogger("twin")


def explain(
    results: str | Path,
    session: int,
    *,
    variant: str | None = None,
    replication: int = 0,
    out: str | Path | bool = False,
    replace: bool = False,
) -> Playback:
    """Play a session of a results folder again, as numbered in its `sessions`, and return it as `twin.play` would.

    `out` is a folder for its requests and a page with its plot, or True for one under `results/`.
    """
    result = load(results)
    study = open_study(result.scenario, None)
    setup = chosen_variant(study, variant)
    if not 0 <= replication < (replications := setup.scenario.replications or 1):
        raise TwinError(f"{option('replication', replication)}: give one from 0 to {replications - 1}.")
    if session < 0 or not (setup.demand or session < setup.sessions):
        raise TwinError(f"{option('session', session)}: give one from 0 to {setup.sessions - 1:,}.")
    saved = result.about["inputs"]
    if changed := [path for path, digest in study.input_hashes.items() if saved.get(path, digest) != digest]:
        raise TwinError(f"{listed(changed)} changed since the run, so its sessions would differ. Run it again.")
    if "emulation" in result.about:
        log.warning("This is the simulated session. The real playbacks' requests are in segments.parquet.")
    elif result.about["versions"]["source"] != versions()["source"]:
        log.warning("Another version of StreamTwin saved this run, so the session may differ from the saved one.")
    name = f"{result.about['name']}-session-{session}"
    destination = destination_for(EXPLANATION, out, name, replace=replace)

    audience = study.audiences[[each.variant.name for each in study.setups].index(setup.variant.name)]
    piece = piece_of(setup, replication, session)
    setup = _following(setup, session)
    played, journal = simulate(setup, setup.world(audience.behaviour, audience.sensitivities), audience.activity, piece)
    if setup.demand:
        first = int(played.plans["start_s"].searchsorted(setup.demand.warmup_s))
        if not first <= session < len(played.plans):
            last = len(played.plans) - 1
            raise TwinError(f"{option('session', session)}: give one from {first:,} to {last:,}, which were scored.")
    playback = playback_of(setup, audience, piece, played, journal, session, setup.variant.name)
    if destination:
        save(destination, playback.segments, session_report(name, playback.story, playback.table, playback.figure))
    return playback


def _following(setup: Setup, session: int) -> Setup:
    scenario = setup.scenario.model_copy(update={"record": "segments"})
    return dataclasses.replace(
        setup, variant=dataclasses.replace(setup.variant, scenario=scenario), spotlight=(session,)
    )

"""`twin emulate`, as a function."""

import dataclasses
import logging
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl
from joblib import cpu_count

from simulator.errors import TwinError
from twin.api.runs import with_view
from twin.emulation.obstacles import obstacle
from twin.emulation.parts import Place, find_parts
from twin.emulation.results import Recorded, emulated_result
from twin.emulation.sample import sample_sessions
from twin.experiment.results.result import Result
from twin.experiment.results.saving import RUN, save
from twin.experiment.running.study import ScenarioLike, Study, open_study
from twin.options import option
from twin.report.emulation import emulation_report
from twin.saved.folders import destination_for, new_file

if TYPE_CHECKING:
    from twin.emulation.schedule import Schedule

log = logging.getLogger("twin")

PLAYBACKS_A_CORE = 5


def emulate(
    scenario: ScenarioLike,
    overrides: Mapping[str, Any] | None = None,
    *,
    sample: int = 10,
    repeats: int = 2,
    out: str | Path | bool | None = None,
    jobs: int | None = None,
    keep_late: bool = False,
    access_log: str | Path | None = None,
    replace: bool = False,
    chromium: Place = None,
    ffmpeg: Place = None,
    dashjs: Place = None,
    hlsjs: Place = None,
    shaka: Place = None,
    progress: Callable[[int, int], None] | None = None,
) -> Result:
    """Play `sample` of a scenario's sessions `repeats` times each in the real player, for each variant.

    The result is that of `twin.run`, with the simulator's error in `about["emulation"]`. It is saved as `twin.run`
    saves, by default in `results/<name>-emulated`. `jobs` is the most playbacks at once. With `access_log`,
    the players send CMCD, and the server's log is written to that new CSV file.
    """
    for name, count in {"sample": sample, "repeats": repeats, "jobs": jobs}.items():
        if count is not None and count < 1:
            raise TwinError(f"{name} is {count}. Give 1 or more.")
    study, notes = _playable(open_study(scenario, {**(overrides or {}), "record": "segments"}))
    played = {each.scenario.player.profile for setup in study.setups for each in setup.players}
    scripts = {"dashjs": dashjs, "hlsjs": hlsjs, "shaka": shaka}
    parts = find_parts({name: place for name, place in scripts.items() if name in played}, chromium, ffmpeg)

    from twin.emulation.schedule import Schedule  # this needs Playwright

    destination = destination_for(RUN, out, study.source.name, "-emulated", replace=replace)
    sessions = [
        dataclasses.replace(session, sends_cmcd=bool(access_log))
        for setup, audience in zip(study.setups, study.audiences, strict=True)
        for session in sample_sessions(setup, audience, sample)
    ]
    schedule = Schedule(parts, sessions * repeats, jobs or PLAYBACKS_A_CORE * cpu_count(), keep_late, progress)
    log.info(
        "%d real playbacks, up to %d at once, will take about %s. Keep the machine otherwise idle.",
        len(schedule.sessions),
        min(schedule.at_once, len(schedule.sessions)),
        f"{wait_s:.0f} s" if (wait_s := schedule.expected_s) < 120 else f"{wait_s / 60:,.0f} minutes",
    )
    with new_file(Path(access_log)) if access_log else nullcontext() as scratch:
        schedule.run()
        recorded, timing_notes = _on_time(schedule)
        if scratch:
            lines = [line for recordings in recorded.values() for each in recordings for line in each.served]
            pl.DataFrame(lines).sort("time").write_csv(scratch)
    result = emulated_result(study, recorded)
    result.about["inputs"] |= parts.hashes
    result.about["emulation"]["rejected"] = schedule.rejected
    for note in timing_notes + result.notes:
        log.warning("%s", note)
    result.about["notes"] = notes + timing_notes + result.notes
    if destination:
        save(result, destination, emulation_report(result))
    return with_view(result)


def _playable(study: Study) -> tuple[Study, list[str]]:
    """The variants that real players can play, and a note on each of the others."""
    obstacles = {setup.variant.name: found for setup in study.setups for found in map(obstacle, setup.players) if found}
    if len(obstacles) == len(study.setups):
        with study.source.locating():
            raise next(iter(obstacles.values()))
    notes = [f"{name} is left out. {found}" for name, found in obstacles.items()]
    for note in notes:
        log.warning("%s", note)
    setups = [setup for setup in study.setups if setup.variant.name not in obstacles]
    return dataclasses.replace(study, setups=setups, repeatable=False), notes  # no two real playbacks are alike


def _on_time(schedule: "Schedule") -> tuple[Recorded, list[str]]:
    """A session that lacks a playback is left out of every variant, so that they still meet the same ones."""
    numbers = [int(session.plan.session) for session in schedule.sessions]
    lost = {number for index, number in enumerate(numbers) if index not in schedule.recordings}
    recorded: Recorded = {}
    for index, session in enumerate(schedule.sessions):
        if numbers[index] not in lost:
            recorded.setdefault(session, []).append(schedule.recordings[index])
    if {each.setup.variant.name for each in recorded} != {each.setup.variant.name for each in schedule.sessions}:
        raise TwinError(
            f"{schedule.rejected} playbacks ran late or hung, which leaves no whole session. "
            f"Close other programs, lower {option('jobs')}, or add {option('keep_late', True)}."
        )
    late = sum(recording.is_late for recordings in recorded.values() for recording in recordings)
    notes = {
        f"Playbacks that ran late and were rejected: {schedule.rejected}.": schedule.rejected,
        f"{len(lost)} of {len(set(numbers))} sessions are left out, as one of their playbacks was never on time.": lost,
        f"Playbacks that ran late and were kept: {late}. Their stalls may be the machine's.": late,
    }
    return recorded, [note for note, applies in notes.items() if applies]

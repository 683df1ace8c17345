"""Real players against a server that fails on purpose, beside simulated ones in an incident. Run it for the table."""

import asyncio
import logging
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import twin
from twin.emulation.parts import PACKAGES, find_parts
from twin.emulation.sample import Fault, sample_sessions
from twin.experiment.running.study import open_study

DURATION_S = 8
PLAYBACK = {
    "record": "segments",
    "viewers": {"model": "none"},
    "video": {"duration_s": DURATION_S, "ladder_kbps": [200, 800, 2000], "variation": 0},
    "network": {"traces": "3g", "min_kbps": 5000, "max_kbps": 5000, "rtt_ms": 40},
}
FAULTS = [Fault(2, 2.5), Fault(2, 12), Fault(2, 60), Fault(2, 8, is_silent=True), Fault(2, 35, is_silent=True)]


class Outcome(NamedTuple):
    attempts: int  # at the segment
    stall_s: float
    has_failed: bool


def simulated(profile, fault):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "view.csv").write_text("time,video\n0,a\n1000,a\n")
        service = PLAYBACK | {
            "replications": 1,
            "player": {"profile": profile},
            "demand": {"log": Path(folder, "view.csv"), "warmup_days": 0},
            "cdn": {"edges": 1, "miss_rtt_ms": 0, "miss_mbps": 1e9},
        }
        start_s = twin.run(service).segments.filter(session=0, segment=fault.segment)["request_s"][0] - 1e-3
        kind = "timeout_share" if fault.is_silent else "error_share"
        result = twin.run(
            service, {"cdn.incidents": [{"day": start_s / 86400, "hours": fault.seconds / 3600, kind: 1}]}
        )
    session = result.sessions.row(0, named=True)
    return Outcome(len(result.segments.filter(session=0, segment=fault.segment)), session["stall_s"], session["failed"])


def retry_both_ways(parts, cases):
    """The real and the simulated Outcome of each profile and Fault."""
    from playwright.async_api import async_playwright

    from twin.emulation.browser import play

    async def real(playwright, launching, profile, fault):
        study = open_study(PLAYBACK | {"sessions": 1, "player": {"profile": profile}}, None)
        session = replace(sample_sessions(study.setups[0], study.audiences[0], 1)[0], fault=fault)
        recording = await play(playwright, parts, session, launching, keep_late=True)
        attempts = sum(request.segment == fault.segment for request in recording.requests)
        has_failed = not recording.runs or recording.runs[-1].to_s < DURATION_S - 1
        return Outcome(attempts, sum(run.wait_s for run in recording.runs[1:]), has_failed)

    async def all_real():
        async with async_playwright() as playwright:
            launching = asyncio.Lock()
            return await asyncio.gather(*(real(playwright, launching, *case) for case in cases))

    return list(zip(asyncio.run(all_real()), (simulated(*case) for case in cases), strict=True))


if __name__ == "__main__":
    logging.getLogger("twin").setLevel(logging.ERROR)
    for name in PACKAGES:
        outcomes = retry_both_ways(find_parts({name: None}), [(name, fault) for fault in FAULTS])
        for fault, (in_browser, in_simulator) in zip(FAULTS, outcomes, strict=True):
            print(name, fault, "\n  real     ", in_browser, "\n  simulated", in_simulator, flush=True)

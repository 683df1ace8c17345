import os

import numpy as np
import pytest

from simulator.journal import OUTCOMES
from simulator.screen import PLAYING
from twin import TwinError
from twin.emulation.parts import PACKAGES, find_parts
from twin.emulation.recording import MOST_LATE_S, Recording, Request, Run
from twin.emulation.sample import sample_sessions
from twin.experiment.running.study import open_study


@pytest.fixture(scope="session")
def parts():
    """Chromium, ffmpeg, the players and Playwright. CI may not go without them."""
    try:
        return find_parts(dict.fromkeys(PACKAGES))
    except TwinError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(" ".join(str(error).split()))


@pytest.fixture
def sessions_of():
    def sessions(scenario, count=1):
        study = open_study({"viewers": {"model": "none"}} | scenario, {"record": "segments"})
        return sample_sessions(study.setups[0], study.audiences[0], count)

    return sessions


@pytest.fixture
def as_recorded():
    """What a real player would leave if it did just as the simulator does."""

    def recording(session, late_s=0.0):
        journal, runs, wait_s = session.simulate(to_the_end=True).journal, [], 0.0
        for stretch in journal.stretches:
            end_s = stretch.position_s + stretch.duration_s
            if stretch.state != PLAYING:
                wait_s += stretch.duration_s
            elif wait_s:
                runs.append(Run(wait_s, stretch.duration_s, stretch.position_s, end_s))
                wait_s = 0.0
            else:
                runs[-1] = runs[-1]._replace(play_s=runs[-1].play_s + stretch.duration_s, to_s=end_s)
        requests = [
            Request(row.segment, row.rung, row.bytes, row.request_s, row.request_s, row.end_s, 0, OUTCOMES[row.outcome])
            for row in journal.requests
        ]
        versions = {"dashjs": "mock", "chromium": "mock"}
        return Recording(runs, requests, np.zeros((0, 2)), dict.fromkeys(MOST_LATE_S, late_s), versions)

    return recording

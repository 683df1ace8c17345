"""Services unlike the scenario's. A rule spends some of its training on them, so that it plays any title sensibly."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from simulator.errors import TwinError
from twin.experiment.scenario.schema import Video
from twin.experiment.world.setup import Setup
from twin.tuning.candidates import Candidates, Values

# Rungs, the top one over the lowest, the lengths of a segment and of the video, the sizes' variation, and the buffer
STRANGERS = (
    (10, 25, 3, 600, 0.4, 60),
    (7, 15, 2, 300, 0.3, 12),
    (4, 8, 6, 900, 0.15, 30),
    (8, 20, 4, 600, 0.3, 25),
    (5, 12, 2, 40, 0.3, 30),
)


def strangers(candidates: Candidates, pupil: Setup, values: Values) -> Iterator[Setup]:
    """The pupil, whose keys are `values`, with other videos and buffers. Their top rung is the same, as QoE's is."""
    top_kbps = max(ladder[-1].bitrate_kbps for ladder in pupil.catalogue.ladders)
    for rungs, span, segment_s, duration_s, variation, buffer_s in STRANGERS:
        ladder_kbps = np.geomspace(top_kbps / span, top_kbps, rungs).round().tolist()
        video = {"ladder_kbps": ladder_kbps, "segment_s": segment_s, "duration_s": duration_s, "variation": variation}
        changes = {"video": Video(**video), "player.buffer_s": buffer_s, "demand": None, "cdn": None}
        with suppress(TwinError):  # such as a buffer that is too short for this player
            yield candidates.setup(f"stranger of {rungs} rungs", values | changes)

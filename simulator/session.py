"""The parts of one playback, and the world that it plays in. Only the player sees them all."""

from typing import NamedTuple

import numpy as np

from simulator.arrays import Floats, Record, Records, record_type
from simulator.download import DOWNLOAD
from simulator.estimators import ESTIMATE
from simulator.network import LINK
from simulator.request import SOURCES
from simulator.retries import RETRY
from simulator.screen import SCREEN
from simulator.settings import switches
from simulator.stream import STREAM
from simulator.tailoring import tailored

# What the player does when it next wakes. They are bits, so that a caller can name those to pause at.
CHOOSE, FETCH_HEADER, FETCH_MEDIA, RECEIVE, PLAY_OUT, DONE = (1 << bit for bit in range(6))

# Everything that chance decides about a session, so that all variants meet the same one.
PLAN = record_type(
    session=np.int64,
    start_s=np.float64,
    network=np.int64,  # which trace
    offset_s=np.float64,
    video=np.int64,
    title=np.int64,
    viewer=np.int64,
    device=np.int64,  # read as `plan["device"]`, since numpy has an attribute of that name
    player=np.int64,  # which of the world's settings
    max_kbps=np.float64,
    edge=np.int64,
    # A session of a sampled run stands for this many viewers, who watch this many videos like its own
    viewers=np.float64,
    videos=np.float64,
    patience=np.float64,
    tolerance=np.float64,
    network_level=np.float64,  # ln of its trace's mean rate, less the mean of that over the scenario's sessions
    whim=np.float64,  # how little this view interests its viewer: mean 0, standard deviation 1
    join_s=np.float64,  # the position at which it starts
    lag_s=np.float64,  # by which its live playlist is behind the encoder
    watch_s=np.float64,  # the viewer leaves after this much content at the latest; 0 is no limit
    seek_seed=np.int64,
    logged=np.bool_,  # in the journal of stretches
)
OUTCOME = record_type(
    session=np.int64,
    wall_s=np.float64,
    startup_s=np.float64,
    stall_s=np.float64,
    stall_count=np.int64,
    seek_wait_s=np.float64,
    played_s=np.float64,
    furthest_s=np.float64,  # the furthest position that was played
    # Sums over the content played
    played_kbit=np.float64,
    picture_kbit=np.float64,
    log_picture_s=np.float64,
    vmaf_s=np.float64,
    switches=np.int64,
    switch_picture_kbps=np.float64,
    switch_log_picture=np.float64,
    latency_area=np.float64,  # live latency, summed over wall time
    segments=np.int64,
    abandoned=np.int64,
    errors=np.int64,  # requests that failed
    bytes=np.float64,
    transfer_s=np.float64,
    source_bytes=(np.float64, len(SOURCES)),  # requested from each
    quit=np.bool_,
    failed=np.bool_,  # the player gave up after failed requests, or the viewer did while waiting for them
)
SESSION = record_type(
    phase=np.int64,
    now_s=np.float64,
    wake_s=np.float64,
    plan=PLAN,
    link=LINK,
    download=DOWNLOAD,
    retry=RETRY,
    screen=SCREEN,
    outcome=OUTCOME,
    estimate=ESTIMATE,
    stream=STREAM,  # last, since most of it is seldom read
)


class World(NamedTuple):
    """What all the sessions of a variant share, and none changes."""

    settings: Records  # for each device; and again for live events, if there is a catalogue too
    behaviour: Record
    sensitivities: Records
    trace_rows: Records
    trace_starts: Records
    titles: Records
    videos: Floats
    blank_memory: Records  # for each of the settings: its rule's own record, as bytes

    def tailored(self) -> "World":
        settings = tailored(self.settings, switches(self.settings), "rule")
        return self._replace(settings=settings, behaviour=tailored(np.asarray(self.behaviour).reshape(1), ["quits"])[0])

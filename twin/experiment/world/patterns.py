"""What a view requests, from a sample of sessions that are really played."""

import math
from dataclasses import dataclass

import numpy as np

from simulator import engine
from simulator.arrays import Floats, Ints
from simulator.cdn.warming import Patterns
from simulator.encoding import BYTES_PER_KBIT
from simulator.journal import with_journal
from simulator.session import World
from twin.experiment.world.arrivals import Arrivals
from twin.experiment.world.plans import draw_plans

FIRST_SESSION = 2**40  # beyond any that is scored, so the sample shares no draw with them
SHARE_OF_RUN, FEWEST_SESSIONS, MOST_SESSIONS = 0.02, 300, 3000
FEWEST_OF_A_SHAPE = 8
STEPS_A_DOUBLING = 8
VIEW_COUNTS = 2 ** (np.arange(16 * STEPS_A_DOUBLING) / STEPS_A_DOUBLING) - 1


@dataclass(frozen=True)
class Sample:
    """Patterns in order of shape. Videos of one shape (length and ladder) share theirs."""

    patterns: Patterns
    firsts: Ints  # [shape]: its first pattern; and then the number of patterns
    reached_bytes: Floats  # [shape, VIEW_COUNTS]: of the distinct objects that so many views are expected to request

    @property
    def requests_per_view(self) -> float:
        return max(len(self.patterns.segment) / int(self.firsts[-1]), 1.0)

    def pick(self, shapes: Ints, uniform: Floats) -> Ints:
        return self.firsts[shapes] + (uniform * np.diff(self.firsts)[shapes]).astype(np.int64)

    def distinct_bytes(self, shapes: Ints, views: Floats) -> Floats:
        """Expected from this many views of one video of each shape."""
        steps = np.rint(STEPS_A_DOUBLING * np.log2(1 + np.minimum(views, VIEW_COUNTS[-1])))
        reached: Floats = self.reached_bytes[shapes, steps.astype(np.int64)]
        return reached


def sample_patterns(arrivals: Arrivals, world: World, shapes: Ints, watched: Ints) -> Sample:
    """Play videos of these `shapes` without a CDN, each shape about as often as it is among the `watched` videos."""
    setup, titles = arrivals.setup, arrivals.setup.catalogue.titles
    size = np.clip(SHARE_OF_RUN * setup.sessions, FEWEST_SESSIONS, MOST_SESSIONS)
    present, examples = np.unique(shapes, return_index=True)
    counts = np.bincount(shapes[watched], minlength=present[-1] + 1) * size // max(len(watched), 1)
    counts = counts.astype(np.int64)
    counts[present] = np.maximum(counts[present], FEWEST_OF_A_SHAPE)

    plans = draw_plans(setup, arrivals.activity, arrivals.replication, FIRST_SESSION, int(counts.sum()))
    plans["title"], plans["logged"] = np.repeat(arrivals.titles[examples], counts[present]), True
    room = math.ceil(1.5 * titles["segments"][plans["title"]].sum())
    requests = with_journal(lambda journal: engine.play(world, plans, journal), room, 0)[1].requests

    pattern = requests["session"] - FIRST_SESSION
    segment, rung = requests["segment"].astype(np.int64), requests["rung"].astype(np.int64)
    segment_s, duration_s, bytes_row = (
        titles[name][plans["title"]][pattern] for name in ("segment_s", "duration_s", "bytes_row")
    )
    lengths_s = np.minimum(duration_s - segment_s * segment, segment_s)
    audio_bytes = np.rint(BYTES_PER_KBIT * setup.catalogue.audio_kbps * lengths_s)
    patterns = Patterns(np.searchsorted(pattern, np.arange(len(plans) + 1)), segment, rung, audio_bytes)

    firsts, sizes = np.append(0, counts.cumsum()), world.videos[bytes_row + segment, rung]
    objects, reached_bytes = segment * world.videos.shape[1] + rung, np.zeros((len(counts), len(VIEW_COUNTS)))
    for shape in present:
        own = slice(*patterns.starts[firsts[shape : shape + 2]])
        reached_bytes[shape] = _reached_bytes(objects[own], sizes[own], counts[shape])
        reached_bytes[shape] += _reached_bytes(segment[own], audio_bytes[own], counts[shape])
    return Sample(patterns, firsts, reached_bytes)


def _reached_bytes(objects: Ints, sizes: Floats, sessions: int) -> Floats:
    """The distinct bytes that each of `VIEW_COUNTS` requests, if it wants each object as often as these did."""
    requests = np.bincount(objects)[objects]
    bytes_by_requests = np.bincount(requests, sizes / requests)
    occurring = np.flatnonzero(bytes_by_requests)
    missed = (1 - np.minimum(occurring / sessions, 1)) ** VIEW_COUNTS[:, None]
    reached: Floats = (1 - missed) @ bytes_by_requests[occurring]
    return reached

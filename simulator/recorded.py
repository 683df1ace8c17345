"""A playback that really happened, shown on the engine's screen, so that its viewer leaves as a simulated one would."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from simulator import engine, player
from simulator.arrays import Record
from simulator.journal import Journal
from simulator.screen import ENDED, INSTANT_S, place_playhead, start_playing, watch
from simulator.session import World
from simulator.stream import add_to_buffer
from simulator.titles import segment_at, segment_end_s

JUMP_S = 0.3  # the playhead moves less than this in a wait, unless it jumps


class Run(NamedTuple):
    """A wait, and the unbroken playing that follows it."""

    wait_s: float
    play_s: float
    from_s: float
    to_s: float


def follows(position_s: float, run: Run) -> bool:
    """Whether the run starts at this position, without a jump."""
    return abs(run.from_s - position_s) < JUMP_S


def show(
    world: World, plan: Record, runs: Sequence[Run], rung_at: Callable[[int, float], int | None], journal: Journal
) -> Record:
    """The outcome, but for its downloads. `rung_at` gives a segment's rung at a time, or None for the one before."""
    (session,), (memory,) = engine.new_slots(world, 1)
    player.begin(session, memory, plan, world)
    screen, stream, outcome, title = session.screen, session.stream, session.outcome, session.stream.title

    stream.reserve_s = 0.0  # the runs already tell when it stalled

    def watch_until(time_s: float) -> None:
        outcome.wall_s = watch(screen, stream, outcome, world.behaviour, world.videos, journal, outcome.wall_s, time_s)

    clock_s, rung = 0.0, stream.rung
    for index, run in enumerate(runs):
        start_s, clock_s = clock_s + run.wait_s, clock_s + run.wait_s + run.play_s
        watch_until(start_s)
        if screen.state == ENDED:
            break
        # A live player starts a moment after the planned point. That is no jump, and no loss of viewing.
        if not follows(screen.position_s, run) and (index or run.from_s > plan.join_s + title.segment_s):
            place_playhead(screen, title, min(run.from_s, title.duration_s))
        from_s = screen.position_s
        to_s = title.duration_s if index == len(runs) - 1 else min(run.to_s, title.duration_s)
        if to_s <= from_s:
            continue
        stream.buffered_s, screen.rate = to_s, (to_s - from_s) / max(run.play_s, INSTANT_S)
        start_playing(screen)
        for segment in range(segment_at(title, from_s), segment_at(title, to_s) + 1):
            rung = rung if (found := rung_at(segment, outcome.wall_s)) is None else found
            add_to_buffer(stream, segment, rung, to_s)
            watch_until(start_s + (min(segment_end_s(title, segment), to_s) - from_s) / screen.rate - INSTANT_S)
        watch_until(clock_s + INSTANT_S)
    outcome.quit = screen.viewer.patience_left <= 0
    return outcome
